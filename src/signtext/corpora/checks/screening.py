"""Which clips a run can use, why it cannot use the others, and what would mislead it."""

import math
import string
from collections.abc import Container
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from signtext.core.accounting import counted
from signtext.core.clip import Clip
from signtext.corpora.checks.extents import Extent, commonest_width, measure, stride_warnings
from signtext.corpora.checks.footage import leak_warnings
from signtext.corpora.manifest import Corpus
from signtext.decoding.ctc import steps_needed
from signtext.text.languages import text_words

ENOUGH_SENTENCES = 1000
FEWEST_DEV_CLIPS = 50
"""That a model's confidence can be calibrated on."""
_PUNCTUATION = string.punctuation + "¿¡«»„“”‘’…–—。、，！？"


@dataclass(frozen=True, slots=True)
class Needs:
    """What a run reads of each clip."""

    source: Literal["media", "features", "glosses"]
    text: bool
    glosses: bool
    """Glosses as a CTC target, which a clip must be long enough for."""
    width: int | None = None
    """Of dense features. By default, the commonest width in the split."""
    steps_per_second: float | None = None
    """Encoder steps in a second of media. Without it, media is never too short."""
    rows_per_step: int = 1
    """Rows of dense features that make one encoder step."""
    rows: tuple[int, float] = (0, math.inf)
    """The fewest and the most rows of dense features."""
    longest_seconds: float = math.inf
    """Of a clip of media."""


@dataclass(frozen=True, slots=True)
class Screened:
    clips: list[Clip]
    left_out: dict[str, str]
    """The reason, by clip id."""


def usable_clips(corpus: Corpus, split: str, needs: Needs) -> Screened:
    clips = corpus.splits[split]
    problems = {clip.id: lack for clip in clips if (lack := _lack(clip, needs))}
    if needs.source != "glosses":
        whole = [clip for clip in clips if clip.id not in problems]
        problems |= input_problems(whole, measure(whole, needs.source == "features"), needs)
    return Screened(
        [clip for clip in clips if clip.id not in problems],
        {clip.id: problems[clip.id] for clip in clips if clip.id in problems},
    )


def _lack(clip: Clip, needs: Needs) -> str | None:
    if needs.text and not (clip.text or "").strip():
        return "no text"
    # A recogniser may have found no sign in a clip: that is an input too, though an empty one.
    if (needs.glosses and not clip.glosses) or (needs.source == "glosses" and clip.glosses is None):
        return "no glosses"
    if needs.source == "features" and clip.features is None:
        return "no features"
    if needs.source == "media" and clip.media is None and not (clip.dictionary and clip.glosses):
        return "no media"
    return None


def input_problems(clips: list[Clip], extents: dict[str, Extent], needs: Needs) -> dict[str, str]:
    """By clip id, what is wrong with the measured input of these clips."""
    dense = needs.source == "features"
    width = needs.width or commonest_width(extents.values())
    dictionaries = {path: path.is_file() for path in {clip.dictionary for clip in clips} if path}
    problems = {}
    for clip in clips:
        if (extent := extents.get(clip.id)) is None:
            if not dense and clip.dictionary and not dictionaries[clip.dictionary]:
                problems[clip.id] = f"{clip.dictionary}: is missing, or not a regular file"
        elif extent.problem:
            problems[clip.id] = extent.problem
        elif dense and extent.width != width:
            problems[clip.id] = f"wrong width: its features are {extent.width} wide, not {width}"
        elif dense and not needs.rows[0] <= extent.rows <= needs.rows[1]:
            problems[clip.id] = f"its rows are not the recipe's {needs.rows[0]} to {needs.rows[1]}"
        elif not dense and extent.seconds > needs.longest_seconds:
            problems[clip.id] = f"longer than the recipe's {needs.longest_seconds:g} s"
        elif needs.glosses and clip.glosses and (dense or needs.steps_per_second):
            length = (
                extent.rows / needs.rows_per_step
                if dense
                else extent.seconds * (needs.steps_per_second or 0)
            )
            steps = math.ceil(length - 1e-6)
            if steps < (least := steps_needed(clip.glosses)):
                problems[clip.id] = (
                    f"too short for its glosses: it has {steps} steps and needs {least}"
                )
    return problems


def words(text: str | None) -> list[str]:
    """Lowercase words without the punctuation around them."""
    tokens = text_words((text or "").lower())
    return [token.strip(_PUNCTUATION) for token in tokens if any(map(str.isalnum, token))]


def seen_in_training(corpus: Corpus, split: str) -> list[Clip]:
    """The clips whose sentence, or glosses where there is no sentence, a training clip has too."""

    def sentence(clip: Clip) -> tuple[str, ...]:
        return tuple(words(clip.text) or clip.glosses or ())

    known = set(map(sentence, corpus.splits["train"])) - {()} if corpus.splits[split] else set()
    return [clip for clip in corpus.splits[split] if sentence(clip) in known]


def score_warnings(corpus: Corpus, split: str | None = None) -> list[str]:
    """What makes any score mislead, and what makes those of `split` do so."""
    warnings = stride_warnings(chain(*corpus.splits.values())) + leak_warnings(corpus.splits)
    if split == "test":
        repeated = [clip.id for clip in seen_in_training(corpus, "test")]
        warnings += counted("test sentences that also occur in train", repeated)
    return warnings


def corpus_warnings(corpus: Corpus, typed: bool = False, split: str | None = None) -> list[str]:
    """Those, and what makes training fail. A model of `typed` glosses needs no media."""
    train, warnings = corpus.splits["train"], score_warnings(corpus, split)
    signed = 0 if typed else sum(map(_is_signed, train))
    if len(train) < ENOUGH_SENTENCES or 0 < signed < ENOUGH_SENTENCES:
        count = (
            f" video: {signed:,} training clip{'s' * (signed != 1)} with media or features"
            if signed
            else f": {len(train):,} training sentence{'s' * (len(train) != 1)}"
        )
        warnings.append(
            f"too little data to learn translation from{count}. Under {ENOUGH_SENTENCES:,}, "
            "expect a model to learn a small set of signs or sentences at best"
        )
    if train and not corpus.splits["dev"]:
        warnings.append(
            "there is no dev split, so training cannot stop early or calibrate a new model"
        )
    return warnings


def calibration_warnings(corpus: Corpus, broken: Container[str]) -> list[str]:
    """`broken` has the ids of dev clips that cannot be used."""
    train = corpus.splits["train"]
    dev = [clip for clip in corpus.splits["dev"] if clip.id not in broken]
    video = any(map(_is_signed, train))
    count = sum(map(_is_signed, dev)) if video else len(dev)
    if not train or count >= FEWEST_DEV_CLIPS:
        return []
    return [
        f"dev has {count} of the {FEWEST_DEV_CLIPS} usable clips that calibration needs, so a new "
        f"model{' that reads video' if video else ''} is never sure: without --guess, every "
        "translation is [unclear]"
    ]


def _is_signed(clip: Clip) -> bool:
    return bool(clip.media or clip.features or clip.dictionary)
