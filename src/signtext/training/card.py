"""What a model says about itself: its description and its card."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from signtext.bundle.description import (
    SEVERAL,
    Calibration,
    Description,
    DevScoring,
    StageDescription,
)
from signtext.core.clip import Layout
from signtext.teaching.folder import sureness_of
from signtext.training.data import TrainingData
from signtext.training.settings import Recipe

_LISTED_NAMES = re.compile(r"(?<=\d) \(.*\)$")


def describe(
    recipe: Recipe, corpora: Sequence[TrainingData], output: Path, history: Sequence[DevScoring]
) -> Description:
    data, names = corpora[0], " and ".join(each.info.name for each in corpora)
    sizes = " and ".join(
        f"{_sentences(each):,} "
        f"{'sentences composed from isolated signs' if each.info.composed else 'clips'} "
        f"of {each.info.name}"
        for each in corpora
    )
    signed = tuple(dict.fromkeys(each.info.sign_language for each in corpora))
    signed = (data.base and data.base.description.sign_languages) or signed
    writings = sorted(data.vocabulary.writings, key=lambda writing: writing.tag or 0)
    written = [each.language for each in writings] or [
        each.info.written_language for each in corpora
    ]
    return Description(
        name=recipe.card.name or output.resolve().name,
        summary=recipe.card.summary or f"Trained on {sizes}.",
        limits=recipe.card.limits or f"knows only signing like {names}'s and can be wrong",
        sign_language=SEVERAL if len(signed) > 1 else signed[0],
        written_language=SEVERAL if len(set(written)) > 1 else written[0],
        sign_languages=signed if len(signed) > 1 else (),
        language_tags={each.language: each.tag for each in writings if each.tag is not None},
        unglossed=tuple(each.language for each in writings if not each.glossed),
        terms=_terms(corpora),
        front_end=data.reader.reads,
        backbone=recipe.backbone_settings,
        layout=_usual_layout(next(each for each in corpora if each.train)),
        truecaser=recipe.truecaser,
        stages=tuple(
            StageDescription(network=stage.network, search=stage.search) for stage in recipe.stages
        ),
        glosses=data.vocabulary.glosses,
        twins=data.vocabulary.twins,
        history=tuple(history),
        recipe=recipe.learnt_with,
    )


def _sentences(data: TrainingData) -> int:
    """A cascade's second network may also learn from sentences that have no video."""
    return len({clip.id for clip in data.train + data.pairs * (data.dev_pairs is not None)})


def _terms(corpora: Sequence[TrainingData]) -> str:
    """The terms of all the data that taught a model bind it, and whatever is built on it."""
    named = "; ".join(f"{data.info.name}: {data.info.terms}" for data in corpora)
    if (encoder := corpora[0].encoder) and not corpora[0].base:
        old = encoder.description
        return f"{old.terms} Trained from the encoder of {old.name} on {named}"
    return named if len(corpora) > 1 else corpora[0].info.terms


def _usual_layout(data: TrainingData) -> Layout | None:
    if data.reader.wanted != "features":
        return None
    layouts = (c.layout and replace(c.layout, seconds=None, key=None) for c in data.train)
    start = data.base or data.encoder
    inherited = start.description.layout if start else None
    return Counter(layouts).most_common(1)[0][0] or inherited


def _base_needed(data: TrainingData) -> str:
    subwords = data.vocabulary.sizes(None).pretrained
    if not (subwords and subwords.base):
        return ""
    return f"Its decoder is a LoRA adapter to {subwords.base}, whose own terms also apply."


def write_card(description: Description, recipe: Recipe, corpora: Sequence[TrainingData]) -> str:
    data, languages = corpora[0], description.written_languages
    stages = dict.fromkeys(scoring.stage for scoring in description.history)
    kept = [
        max((s for s in reversed(description.history) if s.stage == stage), key=lambda s: s.merit)
        for stage in stages
    ]
    protocols = " and ".join(dict.fromkeys(each.info.protocol for each in corpora))
    first, *rest = (line for each in corpora for line in _sources(each, len(corpora) > 1))
    paragraphs = [
        f"# {description.name}",
        description.summary,
        f"**Limits:** {description.limits}. It is no substitute for an interpreter.",
        recipe.card.details.strip(),
        "## Training",
        f"It translates {description.direction}. {first}",
        *rest,
        f"Its encoder started as that of {data.encoder.description.name}." if data.encoder else "",
        f"The weights kept, with their dev scores in training (protocol {protocols}):" * bool(kept),
        "\n".join(f"- {scoring}" for scoring in kept),
        *(
            f"In {code}: " * (len(languages) > 1)
            + _sureness(description.calibration_of(code), data)
            for code in languages
        ),
        sureness_of(description.taught) if description.taught else "",
        _base_needed(data),
        "## Terms",
        description.terms,
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _sources(data: TrainingData, one_of_several: bool) -> list[str]:
    info, dev = data.info, {clip.id for clip in data.dev + (data.dev_pairs or [])}
    about = [f"{info.sign_language} to {info.written_language}"]
    about += [f"no {label}" for label in data.lacks] + ["no video"] * (not data.train)
    about += [f"weight {data.weight:g}"] if data.weight else []
    name = info.name + f" ({', '.join(about)})" * one_of_several
    return [
        f"It learnt from {_sentences(data):,} sentences of {name}, with {len(dev):,} dev clips; "
        f"{data.left_out:,} clips were left out as unusable.",
        # A card is shared, and the files that a note lists may be named after people.
        "\n".join(f"- {_LISTED_NAMES.sub('', note)}" for note in info.notes),
    ]


def _sureness(calibration: Calibration | None, data: TrainingData) -> str:
    if calibration is None or calibration.sure_from is None:
        return "It never calls a translation sure."
    sureness = (
        f"On the {calibration.clips:,} dev clips that set its threshold, it was sure of "
        f"{calibration.sure_share:.0%} and right on {calibration.right_when_sure:.0%} of those."
    )
    if data.base and data.base.description.calibration == calibration:
        name = data.base.description.name
        sureness = f"It keeps the threshold of {name} for calling a translation sure."
    if data.vocabulary.lexicon:
        sureness += " Being sure vouches for the signs; tense and wording remain a guess."
    return sureness
