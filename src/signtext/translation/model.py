"""A trained model in memory: one network, or a recogniser followed by a gloss translator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from signtext.core.features import FrontEndSettings
from signtext.features.front_ends import FrontEnd, front_end
from signtext.models.settings import SearchSettings
from signtext.translation.description import Description
from signtext.translation.stage import Input, Reading, Stage
from signtext.translation.vocabulary import Vocabulary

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

    def read(self, inputs: Sequence[Input]) -> list[Reading]:
        readings = self.stages[0].run(inputs)
        if len(self.stages) == 1:
            return readings
        written = self.stages[1].run([reading.glosses or () for reading in readings])
        return [
            replace(
                seen, text=said.text, tokens=said.tokens, text_probability=said.text_probability
            )
            for seen, said in zip(readings, written, strict=True)
        ]

    def alternatives(self, reading: Reading) -> tuple[str, ...]:
        """The next best texts: from the beam, or with the least certain sign read otherwise."""
        if not reading.signs or self.stages[0].network.decoder is not None:
            return reading.alternatives
        glosses = reading.glosses or ()
        at = min(range(len(glosses)), key=[sign.probability for sign in reading.signs].__getitem__)
        others = [
            (*glosses[:at], self.vocabulary.glosses[other], *glosses[at + 1 :])
            for other in reading.signs[at].runners_up
        ]
        if len(self.stages) == 1:
            return tuple(map(" ".join, others))
        texts = dict.fromkeys(said.text for said in self.stages[1].run(others))
        return tuple(text for text in texts if text and text != reading.text)
