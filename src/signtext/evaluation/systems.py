"""What is evaluated: one model, or a folder of seeds and their ensemble."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from signtext.bundle.description import members_of, unfinished
from signtext.bundle.finding import find_model
from signtext.translation.model import Model, ensemble_of, load_model


@dataclass(frozen=True, slots=True)
class System:
    model: Model
    """Where there are seeds, their ensemble; or the first, if each trained its own backbone."""
    seeds: Mapping[str, Model] = field(default_factory=dict)
    """By their folders' names."""
    folder: Path | None = None

    @property
    def name(self) -> str:
        if self.seeds and self.folder:
            return self.folder.resolve().name
        return self.model.description.name

    @property
    def notes(self) -> list[str]:
        if not self.seeds:
            return []
        alone = [name for name, seed in self.seeds.items() if seed is self.model]
        notes = [
            f"Rows and notes that name no seed and no mean are {[*alone, 'the ensemble'][0]}'s."
        ]
        described = [seed.description for seed in self.seeds.values()]
        recipes = {repr(each.recipe | {"seed": 0}) for each in described if each.recipe}
        if len({each.stages for each in described}) > 1 or len(recipes) > 1:
            notes.append(
                "These models differ in more than their seed, so their mean is of no one recipe."
            )
        if self.folder and (begun := unfinished(self.folder)):
            names = ", ".join(each.name for each in begun)
            notes.append(f"Not in the mean, since their training has not finished: {names}.")
        return notes


def load_system(
    name: str | Path, device: str = "auto", change: Callable[[Model], Model] = lambda model: model
) -> System:
    """`change` is applied to each model before any ensemble is made."""
    folder = find_model(name)
    members = members_of(folder)
    models = {member.name: change(load_model(member, device)) for member in members}
    if members == [folder]:
        return System(models[folder.name])
    first, *others = models.values()
    backbones = {model.backbone and model.backbone.digest() for model in models.values()}
    if len(backbones) > 1 and None not in backbones:
        others = []
    return System(ensemble_of([first, *others], folder) if others else first, models, folder)
