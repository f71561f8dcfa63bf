"""The spans of time that a subtitle or ELAN file marks, whatever it says in them."""

import logging
from pathlib import Path

from signtext.core.accounting import Unused
from signtext.core.clip import Span
from signtext.core.errors import InputError
from signtext.formats.elan import Tier, read_elan, tiers_named
from signtext.formats.subtitles import SUBTITLE_SUFFIXES, read_cues

log = logging.getLogger(__name__)


def read_timings(path: Path, tier: str | None = None) -> list[Span]:
    """In order of time. Of an ELAN file's tiers, the default is the one that covers most time."""
    suffix, unused = path.suffix.lower(), Unused()
    if not path.is_file():
        raise InputError(path, "no such file")
    if suffix == ".eaf":
        spans = _tier_spans(path, tier, unused)
    elif suffix not in SUBTITLE_SUFFIXES:
        raise InputError(
            path, f"timings are read from a {', '.join(SUBTITLE_SUFFIXES)} or .eaf file"
        )
    elif tier is not None:
        raise InputError(path, "subtitles have no tiers; only an ELAN file has")
    else:
        spans = [(cue.start, cue.end) for cue in read_cues(path, unused)]
    lasting: set[Span] = set()
    for start, end in spans:
        if end <= start:
            unused.add("spans left out, which lie before the video starts", f"to {end:g} s")
        elif (start, end) in lasting:
            unused.add("spans that are marked twice, read once", f"{start:g} to {end:g} s")
        else:
            lasting.add((start, end))
    for note in unused.notes():
        log.warning("note: %s", note)
    if not lasting:
        raise InputError(path, "marks no span of time")
    return sorted(lasting)


def _tier_spans(path: Path, name: str | None, unused: Unused) -> list[Span]:
    # Segmenting in ELAN leaves blank annotations, to be filled in later.
    document = read_elan(path, keep_blank=True)
    tiers = [tier for tier in document.tiers if tier.annotations]
    names = ", ".join(repr(tier.name) for tier in tiers) or "none"
    if name is not None:
        tiers = tiers_named(tiers, name)
        if not tiers:
            raise InputError(path, f"has no annotations on a tier {name!r}; it has them on {names}")
    if not tiers:
        return []
    chosen = max(tiers, key=_sentence_likeness)
    for other in document.tiers:
        if other.annotations and other is not chosen:
            what = f"tiers not used, as the timings are those of {chosen.name!r} (see --tier)"
            unused.add(what, repr(other.name))
    chosen.account(path.name, unused)
    origin = document.origin
    return [(max(0.0, each.start + origin), each.end + origin) for each in chosen.annotations]


def _sentence_likeness(tier: Tier) -> tuple[float, int]:
    """Sentences cover all the time that their glosses do, in fewer pieces."""
    covered = sum(each.end - each.start for each in tier.annotations)
    return round(covered, 2), -len(tier.annotations)
