"""Scores are case-sensitive, so what restored a model's capitals is a part of its score."""

from collections.abc import Iterable
from dataclasses import replace

from signtext.bundle.description import TruecaserName
from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.manifest import Corpus
from signtext.metrics.caveats import has_capitals
from signtext.text.truecasing import PackageTruecaser, Truecaser
from signtext.translation.model import Model


def truecaser_name(model: Model, clips: Iterable[Clip]) -> str | None:
    """None where no truecaser bears on the score."""
    writing = model.vocabulary.writing
    if writing is None or not _is_truecased(model) or not has_capitals(_texts(clips)):
        return None
    return writing.truecaser.name


def with_truecaser(model: Model, name: TruecaserName, corpus: Corpus) -> Model:
    """A model that has no learnt truecaser gets one from the corpus's training text."""
    writing = model.vocabulary.writing
    if writing is None or not _is_truecased(model):
        cause = "writes its own capitals" if model.description.writes else "writes no text"
        raise SigntextError(f"{model.description.name} {cause}; leave out --truecaser")
    if not any(has_capitals(_texts(clips)) for clips in corpus.splits.values()):
        raise InputError(corpus.folder, "its text has no capitals; leave out --truecaser")
    if name == model.description.truecaser:
        return model
    if name == "truecase":
        writing = replace(writing, truecaser=PackageTruecaser())
    elif texts := _texts(corpus.splits["train"]):
        writing = replace(writing, truecaser=Truecaser.learn(texts))
    else:
        raise InputError(corpus.folder, "has no training text to learn a truecaser from")
    vocabulary = replace(model.vocabulary, writing=writing)
    return replace(
        model,
        description=model.description.model_copy(update={"truecaser": name}),
        stages=tuple(replace(stage, vocabulary=vocabulary) for stage in model.stages),
    )


def _is_truecased(model: Model) -> bool:
    return not model.description.stages[-1].network.pretrained


def _texts(clips: Iterable[Clip]) -> list[str]:
    return [clip.text for clip in clips if clip.text]
