"""Augmentation: a training clip as prepared rows, different each time that it is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from signtext.bundle.vocabulary import Vocabulary
from signtext.core.clip import Clip
from signtext.core.features import Features, Floats, Timebase
from signtext.corpora.composing.dictionary import Dictionary, usable
from signtext.corpora.composing.distortion import varied
from signtext.corpora.composing.joining import NOT_A_SIGN, join
from signtext.corpora.dataset import ClipReader
from signtext.features.hands import without_fingers
from signtext.training.settings import TrainingSettings

_DRILL_LENGTHS = (1, 1, 1, 1, 2, 3, 5, 6)
_BORROWED_FROM_TWINS = 0.25
_HIDDEN_FINGERS = 0.1


@dataclass(frozen=True, slots=True)
class Draw:
    rows: Floats
    glosses: Sequence[str]
    spans: np.ndarray
    """(glosses, 2), in rows; empty where they are not known."""


class Augmenter:
    def __init__(
        self,
        clips: Sequence[Clip],
        reader: ClipReader,
        vocabulary: Vocabulary,
        settings: TrainingSettings,
        dictionaries: Mapping[Path, Dictionary],
    ) -> None:
        assert reader.reads is not None
        self._reader, self._rate = reader, reader.reads.rate
        self._vocabulary, self._settings = vocabulary, settings
        self._dictionaries = dictionaries
        self._timed_signs = [
            (clip, index) for clip in clips for index in range(len(clip.gloss_spans or ()))
        ]

    def draw(self, clip: Clip, rng: np.random.Generator) -> Draw:
        drill = 0
        if rng.random() < self._settings.drills:
            drill = _DRILL_LENGTHS[rng.integers(len(_DRILL_LENGTHS))]
        if clip.dictionary is not None:
            dictionary = self._dictionaries[clip.dictionary]
            drawn = rng.integers(len(dictionary.glosses), size=drill)
            spoilt = rng.random(drill) < self._settings.non_signs
            glosses = [
                NOT_A_SIGN if spoils else dictionary.glosses[index]
                for index, spoils in zip(drawn, spoilt, strict=True)
            ]
            return self._composed(dictionary, glosses or clip.glosses or (), rng)
        if drill and self._timed_signs:
            return self._spliced(drill, rng)
        return self._stored(clip, rng)

    def _composed(
        self, dictionary: Dictionary, glosses: Sequence[str], rng: np.random.Generator
    ) -> Draw:
        shown = [self._or_twin(gloss, dictionary, rng) for gloss in glosses]
        points, spans = join(dictionary, shown, rng, self._rate, distort=True)
        front, hidden = self._reader.front_end, rng.random((2, 5)) < _HIDDEN_FINGERS
        assert front.from_hands is not None
        rows = without_fingers(front.prepare(front.from_hands(points)), hidden)
        in_rows = Timebase(0.0, len(rows) / self._rate, self._rate, 1)
        return Draw(rows, glosses, in_rows.steps(spans))

    def _or_twin(self, gloss: str, dictionary: Dictionary, rng: np.random.Generator) -> str:
        """A twin's clips are more examples of a gloss's sign."""
        twins = self._vocabulary.twins_of.get(self._vocabulary.ids.get(gloss, -1))
        if not twins or rng.random() >= _BORROWED_FROM_TWINS:
            return gloss
        twin = self._vocabulary.glosses[twins[rng.integers(len(twins))]]
        return twin if twin in dictionary.clips_of else gloss

    def _spliced(self, signs: int, rng: np.random.Generator) -> Draw:
        """Signs cut from their sentences, each with half of the gaps beside it."""
        pieces: list[Floats] = []
        glosses, spans = [], []
        for drawn in rng.integers(len(self._timed_signs), size=signs):
            clip, index = self._timed_signs[drawn]
            whole = self._stored(clip, rng)
            cuts = [0, *(whole.spans[:-1, 1] + whole.spans[1:, 0]) / 2, len(whole.rows)]
            first = min(max(0, int(cuts[index])), len(whole.rows) - 1)
            spans.append(whole.spans[index] - first + sum(map(len, pieces)))
            pieces.append(whole.rows[first : max(first + 1, round(cuts[index + 1]))])
            glosses.append(whole.glosses[index])
        return Draw(np.concatenate(pieces), glosses, np.array(spans))

    def _stored(self, clip: Clip, rng: np.random.Generator) -> Draw:
        front, raw = self._reader.front_end, self._reader.raw(clip)
        varied = self._varied(raw, rng)
        rows = front.prepare(varied.values)
        if spread := self._settings.input_noise:
            noise = rng.standard_normal((len(rows) + 1, rows.shape[1]), np.float32)
            rows = rows + (noise[0] + noise[1:]) * np.float32(spread / 2**0.5)
        in_rows = replace(front.timebase(raw, 1), rate=varied.rate, rows_per_step=1)
        spans = in_rows.steps(np.reshape(clip.gloss_spans or (), (-1, 2)))
        return Draw(rows, clip.glosses or (), spans)

    def _varied(self, raw: Features, rng: np.random.Generator) -> Features:
        """At another tempo and, if it is hands, as another signer would show it."""
        if not self._settings.vary_clips:
            return raw
        rows = max(1, round(len(raw.values) * rng.uniform(0.85, 1.2)))
        values = raw.values[((np.arange(rows) + rng.random()) * len(raw.values) / rows).astype(int)]
        front = self._reader.front_end
        if front.from_hands and front.hands and usable(hands := front.hands(values)):
            values = front.from_hands(
                varied(hands, front.face(values) if front.face else None, rng)
            )
        return Features(values, raw.rate * rows / len(raw.values), raw.start)
