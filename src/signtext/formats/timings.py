"""The spans of time that a subtitle or ELAN file marks, whatever it says in them."""

import logging
from pathlib import Path

from signtext.core.clip import Span
from signtext.core.errors import InputError
from signtext.formats.elan import Tier, read_elan, tiers_named
from signtext.formats.subtitles import SUBTITLE_SUFFIXES, read_cues

log = logging.getLogger(__name__)


def read_timings(path: Path, tier: str | None = None) -> list[Span]:
    """In order of time. Of an ELAN file's tiers, the default is the one that covers most time."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(path, "no such file")
    if suffix == ".eaf":
        spans = _tier_spans(path, tier)
    elif suffix not in SUBTITLE_SUFFIXES:
        raise InputError(path, "timings are read from a .srt, .vtt or .eaf file")
    elif tier is not None:
        raise InputError(path, "subtitles have no tiers; only an ELAN file has")
    else:
        spans = [(cue.start, cue.end) for cue in read_cues(path)]
    lasting = sorted({(start, end) for start, end in spans if start < end})
    if not lasting:
        raise InputError(path, "marks no span of time")
    return lasting


def _tier_spans(path: Path, name: str | None) -> list[Span]:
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
    if len(tiers) > 1:
        log.info("%s: timings from tier %r, of %s; --tier names another", path, chosen.name, names)
    origin = document.origin
    return [(max(0.0, each.start + origin), each.end + origin) for each in chosen.annotations]


def _sentence_likeness(tier: Tier) -> tuple[float, int]:
    """Sentences cover all the time that their glosses do, in fewer pieces."""
    covered = sum(each.end - each.start for each in tier.annotations)
    return round(covered, 2), -len(tier.annotations)
