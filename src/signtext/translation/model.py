"""A trained model in memory: one network, or a recogniser followed by a gloss translator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING

from signtext.core.features import FrontEndSettings
from signtext.features.front_ends import FrontEnd, front_end
from signtext.models.settings import SearchSettings
from signtext.translation.description import Description
from signtext.translation.stage import Reading, Stage
from signtext.translation.vocabulary import Input, Vocabulary

if TYPE_CHECKING:
    from signtext.models.backbones.backbone import Backbone


def front_end_for(reads: FrontEndSettings, backbone: "Backbone | None") -> FrontEnd:
    if backbone is None:
        return front_end(reads.kind)
    from signtext.features.pictures import backbone_front_end

    return backbone_front_end(backbone)


@dataclass(frozen=True, slots=True)
class Model:
    description: Description
    stages: tuple[Stage, ...]
    backbone: "Backbone | None" = None

    @property
    def vocabulary(self) -> Vocabulary:
        return self.stages[0].vocabulary

    def searching(self, **changes: object) -> "Model":
        """The same model with other search settings for its text, such as `beam`."""
        *others, last = self.stages
        search = SearchSettings.model_validate(last.search.model_dump() | changes)
        return replace(self, stages=(*others, replace(last, search=search)))

    def read(self, inputs: Sequence[Input], rivals: bool = False) -> list[Reading]:
        """A decoder's alternatives are its beam. With `rivals`, a recogniser has some too."""
        readings = self.stages[0].run(inputs)
        rivals = rivals and not self.stages[0].engine.settings.decoder_layers
        others = [self._read_otherwise(seen) if rivals else [] for seen in readings]
        if len(self.stages) == 1:
            return [
                replace(seen, alternatives=tuple(map(" ".join, lines))) if lines else seen
                for seen, lines in zip(readings, others, strict=True)
            ]
        # In one batch, the rivals cost little more than the best alone.
        lines = [*(seen.glosses or () for seen in readings), *chain.from_iterable(others)]
        written = iter(self.stages[1].run(lines))
        results = []
        for seen, said, own in zip(
            readings, [*islice(written, len(readings))], others, strict=True
        ):
            texts = dict.fromkeys(rival.text for rival in islice(written, len(own)))
            alternatives = tuple(text for text in texts if text and text != said.text)
            results.append(
                replace(
                    seen,
                    text=said.text,
                    tokens=said.tokens,
                    text_probability=said.text_probability,
                    bare=said.bare,
                    doubt=said.doubt,
                    alternatives=alternatives or seen.alternatives,
                )
            )
        return results

    def _read_otherwise(self, reading: Reading) -> list[tuple[str, ...]]:
        """The glosses, with each runner-up in place of the least certain sign."""
        if not reading.signs:
            return []
        glosses = reading.glosses or ()
        at = min(range(len(glosses)), key=[sign.probability for sign in reading.signs].__getitem__)
        return [
            (*glosses[:at], self.vocabulary.glosses[other], *glosses[at + 1 :])
            for other in reading.signs[at].runners_up
        ]
