"""Writing an ELAN file: a tier of sentences and a tier of glosses, linked to the video."""

import itertools
import mimetypes
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from signtext.core.segment import Segment
from signtext.formats.elan import Annotation

SENTENCE_TIER = "Translation"
GLOSS_TIER = "Glosses"

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
_TYPE = "default-lt"
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def elan_document(
    segments: Sequence[Segment], video: Path, saved_in: Path | None, translated: bool = True
) -> str:
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="signtext", DATE=date)
    root.attrib |= {"FORMAT": "2.8", "VERSION": "2.8"}
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if link := _link(video, saved_in):
        SubElement(header, "MEDIA_DESCRIPTOR", link)
    order = SubElement(root, "TIME_ORDER")
    tiers = {
        SENTENCE_TIER: [Annotation(s.start, s.end, s.text) for s in segments],
        GLOSS_TIER: [Annotation(g.start, g.end, g.gloss) for s in segments for g in s.glosses],
    }
    if not translated:
        del tiers[SENTENCE_TIER]
    slots: list[tuple[int, str]] = []
    for name, annotations in tiers.items():
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
        for start, end, value in _apart(annotations):
            first, last = f"ts{len(slots) + 1}", f"ts{len(slots) + 2}"
            slots += [(start, first), (end, last)]
            aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            aligned.set("ANNOTATION_ID", f"a{len(slots) // 2}")
            aligned.attrib |= {"TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}
            SubElement(aligned, "ANNOTATION_VALUE").text = value
    for time, slot in sorted(slots):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(slots) // 2)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true")
    indent(root, "    ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _apart(annotations: list[Annotation]) -> Iterator[tuple[int, int, str]]:
    """In milliseconds. A tier's annotations must last some time and may not overlap."""
    reached = 0
    for annotation, following in itertools.pairwise([*sorted(annotations), None]):
        assert annotation
        start = max(reached, round(annotation.start * 1000))
        end = min(annotation.end, following.start) if following else annotation.end
        reached = max(start + 1, round(end * 1000))
        yield start, reached, annotation.value


def _link(video: Path, saved_in: Path | None) -> dict[str, str] | None:
    """None for an input that ELAN cannot play, such as landmarks or a camera."""
    if video.suffix.lower() in ("", ".npy", ".pose") or (saved_in and video.is_dir()):
        return None
    absolute = relative = video.name
    if saved_in:
        absolute = video.resolve().as_posix().lstrip("/")
        # Windows has no relative path from one drive to another.
        with suppress(ValueError):
            relative = Path(os.path.relpath(video.resolve(), saved_in.resolve())).as_posix()
    link = {
        "MEDIA_URL": f"file:///{absolute}",
        "MIME_TYPE": mimetypes.guess_type(f"video{video.suffix}")[0] or "video/*",
        "RELATIVE_MEDIA_URL": relative if relative.startswith("../") else f"./{relative}",
    }
    # ELAN reads a path as it stands, so only what XML cannot hold is percent-encoded.
    return {
        key: _NOT_XML.sub(lambda match: quote(match[0], errors="surrogatepass"), value)
        for key, value in link.items()
    }
