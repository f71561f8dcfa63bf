"""A translator that keeps the attention map of each segment that it gives."""

from functools import cached_property

from signtext.core.features import Features
from signtext.core.segment import Segment
from signtext.formats.attention import AttentionMap
from signtext.translation.attention import attention_map
from signtext.translation.inputs import TimedRows
from signtext.translation.translator import Translator


class AttendingTranslator(Translator):
    """Only here are a segment's rows at hand: read again by its times, they would differ."""

    @cached_property
    def maps(self) -> list[AttentionMap | None]:
        return []

    def sentence(self, raw: Features, name: str = "input") -> Segment | None:
        if segment := super().sentence(raw, name):
            rows = TimedRows.of(self.description, raw, self.prepared(raw, name))
            self.maps.append(attention_map(self.model, rows))
        return segment
