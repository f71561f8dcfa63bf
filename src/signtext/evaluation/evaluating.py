"""`evaluate`: a model's scores on a split, and what a reader must know to judge them."""

import logging
from dataclasses import replace
from pathlib import Path

from signtext.corpora.checking import corpus_warnings
from signtext.corpora.manifest import Corpus
from signtext.evaluation.calibration import right_readings
from signtext.evaluation.inputs import language_clash
from signtext.evaluation.result import Evaluation, Sentence
from signtext.evaluation.running import Run, run_over
from signtext.metrics.caveats import dropped_caveat, period_caveat
from signtext.metrics.protocols import find_protocol
from signtext.translation.confidence import judge
from signtext.translation.model import Model
from signtext.translation.stage import Reading

log = logging.getLogger(__name__)

IGNORES_INPUT = (
    "The model does no better with each clip's own input than with another clip's: "
    "these scores do not show that it reads signing."
)


def evaluate(
    model: Model,
    corpus: Corpus,
    split: str = "dev",
    *,
    protocol: str | None = None,
    resamples: int = 1000,
    store: Path | None = None,
) -> Evaluation:
    info = replace(corpus.info, protocol=protocol or corpus.info.protocol)
    find_protocol(info.protocol)
    if corpus.splits["train"]:
        for warning in corpus_warnings(corpus):
            log.warning("warning: %s", warning)
    run = run_over(model, replace(corpus, info=info), split, store)
    measured = {side: run.measure(side) for side in run.sides}
    if len(run.sides) == 2:
        measured["recognised glosses as text"] = _printed(run, model).measure("text")
    measured |= {f"{side}, inputs swapped": run.measure(side, swapped=True) for side in run.sides}

    notes = [*info.notes, _sureness(run, model), *_unsigned_words(run, model)]
    if "text" in run.sides:
        written = [reading.text or "" for reading in run.readings]
        wanted = [clip.text or "" for clip in run.clips]
        caveats = [
            period_caveat(written, wanted, info.protocol),
            dropped_caveat(written, wanted, info.protocol),
        ]
        notes += filter(None, caveats)
    if clash := language_clash(model.description, info):
        notes.append(f"The languages differ: {clash}.")
    if run.left_out:
        notes.append(f"{len(run.left_out)} clips could not be used and are not in these scores.")
    if not run.uses_input():
        notes.append(IGNORES_INPUT)
    sentences = [
        Sentence(
            id=clip.id,
            signer=clip.signer,
            seconds=None if clip.end is None else clip.end - (clip.start or 0),
            reference=clip.text,
            hypothesis=reading.text,
            reference_glosses=clip.glosses,
            glosses=reading.glosses,
        )
        for clip, reading in zip(run.clips, run.readings, strict=True)
    ]
    return Evaluation(
        model=model.description.name,
        corpus=info.name + " (composed)" * info.composed,
        split=split,
        protocol=info.protocol,
        sentences=sentences,
        scores={name: measurement.scores(resamples) for name, measurement in measured.items()},
        notes=notes,
        twins=info.twins,
        left_out=run.left_out,
        history=[scoring.model_dump() for scoring in model.description.history],
        written_language=info.written_language,
    )


def _printed(run: Run, model: Model) -> Run:
    """The baseline that a decoder must beat, given the capitals and stop that cost no skill."""
    vocabulary = model.vocabulary
    assert vocabulary.writing is not None
    stop = " ." if find_protocol(run.info.protocol).phoenix else "."
    readings = [
        replace(reading, text=vocabulary.bare_words(reading.glosses or ()) + stop)
        for reading in run.readings
    ]
    return replace(run, readings=readings)


def _sureness(run: Run, model: Model) -> str:
    calibration = model.description.calibration
    sure = [
        right
        for reading, right in zip(run.readings, right_readings(run, model), strict=True)
        if judge(reading, calibration)[1] is None
    ]
    share = f"Sure of {len(sure)} of {len(run.clips)} clips ({len(sure) / len(run.clips):.1%})"
    return f"{share}; {sum(sure) / len(sure):.1%} of those are right." if sure else f"{share}."


def _unsigned_words(run: Run, model: Model) -> list[str]:
    """The lexicon also filters the beam, so the count without it is the one that could be high."""
    lexicon = model.vocabulary.lexicon
    if lexicon is None or len(run.sides) < 2:
        return []
    glosses = [reading.glosses or () for reading in run.readings]
    unfiltered = replace(model.stages[-1], vocabulary=replace(model.vocabulary, lexicon=None))

    def count(readings: list[Reading]) -> str:
        texts = [reading.text or "" for reading in readings]
        unsigned = sum(map(len, map(lexicon.unsigned_words, texts, glosses)))
        return f"{unsigned} of {sum(map(len, map(lexicon.content_words, texts)))}"

    return [
        f"Content words that lack a recognised sign: {count(run.readings)} "
        f"({count(unfiltered.run(glosses))} before the beam is filtered)."
    ]
