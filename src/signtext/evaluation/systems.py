"""What is evaluated: one model, or a folder of seeds and their ensemble."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from signtext.runtime.devices import choose_device
from signtext.translation.builtin import find_model
from signtext.translation.description import members_of
from signtext.translation.ensembles import ensemble_of
from signtext.translation.folder import load_model
from signtext.translation.model import Model


@dataclass(frozen=True, slots=True)
class System:
    model: Model
    """The ensemble, where there are seeds."""
    seeds: Mapping[str, Model] = field(default_factory=dict)
    """By their folders' names."""
    folder: Path | None = None

    @property
    def name(self) -> str:
        if self.seeds and self.folder:
            return self.folder.resolve().name
        return self.model.description.name


def load_system(
    name: str | Path, device: str = "auto", change: Callable[[Model], Model] = lambda model: model
) -> System:
    """`change` is applied to each model before any ensemble is made."""
    folder, chosen = find_model(name), choose_device(device)
    members = members_of(folder)
    models = {member.name: change(load_model(member, chosen)) for member in members}
    if members == [folder]:
        return System(models[folder.name])
    first, *others = models.values()
    return System(ensemble_of([first, *others], folder) if others else first, models, folder)
