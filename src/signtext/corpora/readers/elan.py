"""ELAN files: one tier of sentences, and the glosses that lie inside each."""

import re
from bisect import bisect_left, bisect_right
from pathlib import Path

from signtext.core.accounting import Unused
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import MediaFinder, files_in, folder_of, media_and_features
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.readers.annotations import (
    fit_to_recordings,
    split_by_folders,
    without_own_output,
)
from signtext.corpora.reading import FEATURE_OPTIONS, Entry, Options, Reader, Reading
from signtext.formats.transcripts.elan import Annotation, ElanFile, Tier, read_elan, tiers_named

_TEXT_NAME = re.compile(r"trad(?:u|\b|_)|transl|(?:ü|ue)bersetz|vertal|sentence|\btext\b", re.I)
_GLOSS_NAME = re.compile(r"glos|lexem", re.I)
_SENTENCE_PAUSE = 1.0


def read(source: Path, output: Path, options: Options) -> Reading:
    reading = Reading(CorpusInfo(source.resolve().stem))
    paths = without_own_output(source, files_in(source, (".eaf",)), reading.notes)
    if not paths:
        raise InputError(source, "holds no .eaf file")
    finder = MediaFinder(source, options)
    unused = Unused()
    documents = {}
    for path in paths:
        try:
            documents[path] = read_elan(path)
        except InputError as error:
            reading.failures.append(error)
    finder.expect(
        (location, path)
        for path, document in documents.items()
        for location in [each.locations[0] for each in document.recordings if each.locations]
        or [path.stem]
    )
    for path, document in documents.items():
        name = path.relative_to(folder_of(source)).with_suffix("").as_posix()
        try:
            clips = _clips(path, document, name, finder, options, unused)
        except InputError as error:
            reading.failures.append(error)
            continue
        expected = next(
            (each.locations[-1] for each in document.recordings if each.locations), name
        )
        for clip in clips:
            found = clip.media or clip.features
            reading.entries.append(Entry(clip, None, str(found or name), str(found or expected)))
    reading.notes += unused.notes()
    split_by_folders(reading, source, options)
    fit_to_recordings(reading, source, options)
    return reading


def _clips(
    path: Path,
    document: ElanFile,
    name: str,
    finder: MediaFinder,
    options: Options,
    unused: Unused,
) -> list[Clip]:
    text_tier, gloss_tiers = _choose_tiers(path, document.tiers, options)
    text_name = text_tier.name if text_tier else "pauses"
    gloss_names = " and ".join(tier.name for tier in gloss_tiers) or "no tier"
    unused.add(f"files with sentences from {text_name} and glosses from {gloss_names}", name)
    for tier in document.tiers:
        if tier is text_tier or tier in gloss_tiers:
            tier.account(name, unused)
        elif tier.annotations or tier.left_out:
            what = "tiers not used (see --text-tier and --gloss-tier)"
            if _GLOSS_NAME.search(tier.name):
                what = "tiers not used that seem to hold glosses (name each with --gloss-tier)"
            unused.add(what, f"{tier.name!r} in {name}")
    videos = _videos(path, document, finder)
    video, origin = videos[0] if videos else (None, 0.0)
    if not videos and options.seeks_features:
        origin = document.origin
    if len(videos) != 1:
        what = (
            "files with several videos, of which the first is used"
            if videos
            else "files whose video was not found (see --media)"
        )
        unused.add(what, name)
    media, features = media_and_features(video, options.landmark_order)

    def moved(time: float) -> float:
        return max(0.0, round(time + origin, 3))

    glosses = _one_stream(gloss_tiers)
    starts = [gloss.start for gloss in glosses]
    outside = dict.fromkeys(glosses)
    clips = []
    for number, sentence in enumerate(
        text_tier.annotations if text_tier else _between_pauses(glosses), 1
    ):
        starting = glosses[bisect_left(starts, sentence.start) : bisect_right(starts, sentence.end)]
        inside = [gloss for gloss in starting if gloss.end <= sentence.end]
        for gloss in inside:
            outside.pop(gloss, None)
        clip = Clip(
            id=f"{name}-{number}",
            media=media,
            features=features,
            start=moved(sentence.start),
            end=moved(sentence.end),
            text=sentence.value or None,
            # Glosses are written out with spaces between them, so one may not hold a space.
            glosses=tuple(gloss.value.replace(" ", "_") for gloss in inside) or None,
            gloss_spans=tuple((moved(gloss.start), moved(gloss.end)) for gloss in inside) or None,
            signer=(text_tier or gloss_tiers[0]).participant,
            crop=options.crop,
            fps=options.fps,
            landmark_order=options.landmark_order if media else None,
        )
        clips.append(clip)
    for gloss in outside:
        place = f"{gloss.value!r} in {name} at {gloss.start:g} s"
        unused.add("glosses left out, lying wholly inside no sentence", place)
    if not clips:
        unused.add("files left out, whose chosen tiers are empty", name)
    return clips


def _choose_tiers(
    path: Path, tiers: list[Tier], options: Options
) -> tuple[Tier | None, list[Tier]]:
    filled = [tier for tier in tiers if tier.annotations]

    def stop(problem: str) -> InputError:
        listing = ", ".join(
            f"{tier.name!r} ({len(tier.annotations)}, such as {tier.annotations[0].value[:30]!r})"
            if tier.annotations
            else f"{tier.name!r} (only annotations {tier.left_out[0][0]})"
            if tier.left_out
            else f"{tier.name!r} (empty)"
            for tier in tiers
        )
        return InputError(path, f"{problem}; its tiers are {listing or 'none'}")

    if options.text_tier:
        texts = [tier for tier in tiers_named(tiers, options.text_tier) if tier.annotations]
        if not texts:
            raise stop(f"has no sentences on a tier {options.text_tier!r}")
    else:
        texts = [
            tier
            for tier in filled
            if _TEXT_NAME.search(tier.name)
            and not any(tiers_named([tier], name) for name in options.gloss_tier)
        ]
        if len(texts) > 1 or not (texts or options.gloss_tier):
            raise stop(
                "choose the sentences' tier with --text-tier, and the glosses' with --gloss-tier"
            )
    text = texts[0] if texts else None
    if options.gloss_tier:
        glosses = [tier for name in options.gloss_tier for tier in tiers_named(tiers, name)]
        absent = [name for name in options.gloss_tier if not tiers_named(tiers, name)]
        # Any file may lack a tier. Beside another tier of glosses, it is likelier a slip.
        unasked = any(_GLOSS_NAME.search(tier.name) and tier not in glosses for tier in filled)
        if absent and (unasked or not (text or glosses)):
            raise stop(f"has no tier {absent[0]!r}")
        return text, glosses
    glosses = [tier for tier in filled if _GLOSS_NAME.search(tier.name) and tier is not text]
    if len(glosses) > 1 and not options.text_tier:
        raise stop("choose the glosses' tier with --gloss-tier, once for each hand")
    return text, glosses if len(glosses) == 1 else []


def _videos(path: Path, document: ElanFile, finder: MediaFinder) -> list[tuple[Path, float]]:
    """The linked recordings that are at hand, or else one that is named like the file."""
    videos = []
    for recording in document.recordings:
        found = (finder.locate(location, path) for location in recording.locations)
        if video := next(filter(None, found), None):
            videos.append((video, recording.origin))
    if not videos and (video := finder.locate(path.stem, path)):
        videos.append((video, document.origin))
    return videos


def _one_stream(tiers: list[Tier]) -> list[Annotation]:
    """Glosses by start time. A two-handed sign, written on both hands' tiers, counts once."""
    stream: list[Annotation] = []
    latest: dict[str, int] = {}
    for gloss in sorted(gloss for tier in tiers for gloss in tier.annotations):
        at = latest.get(gloss.value)
        if at is not None and gloss.start < stream[at].end:
            stream[at] = Annotation(stream[at].start, max(stream[at].end, gloss.end), gloss.value)
        else:
            latest[gloss.value] = len(stream)
            stream.append(gloss)
    return stream


def _between_pauses(glosses: list[Annotation]) -> list[Annotation]:
    runs: list[Annotation] = []
    for gloss in glosses:
        if runs and gloss.start - runs[-1].end < _SENTENCE_PAUSE:
            runs[-1] = Annotation(runs[-1].start, max(runs[-1].end, gloss.end), "")
        else:
            runs.append(Annotation(gloss.start, gloss.end, ""))
    return runs


READER = Reader(
    read,
    ("media", "fps", "crop", "landmark_order", "seed", "text_tier", "gloss_tier", *FEATURE_OPTIONS),
)
