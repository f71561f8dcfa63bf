"""The tiers and linked recordings of an ELAN file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from signtext.core.clip import Span
from signtext.core.errors import InputError
from signtext.formats.refusing import MAX_NUMBER, MB, check_size, parsing

_MAX_BYTES = 200 * MB
_MAX_DEPTH = 32
"""ELAN's own elements go five deep."""


@dataclass(frozen=True, slots=True, order=True)
class Annotation:
    start: float
    end: float
    value: str


@dataclass(frozen=True, slots=True)
class Tier:
    name: str
    participant: str | None
    annotations: list[Annotation]
    """In order of time. Blank ones are left out, unless they were asked for."""


@dataclass(frozen=True, slots=True)
class Recording:
    locations: tuple[str, ...]
    """Paths as the annotator's computer had them, the relative one first."""
    origin: float
    """The second of this recording at which the annotations' clock reads zero."""


@dataclass(frozen=True, slots=True)
class ElanFile:
    tiers: list[Tier]
    recordings: list[Recording]

    @property
    def origin(self) -> float:
        """Of the first recording, if it has one."""
        return self.recordings[0].origin if self.recordings else 0.0


def tiers_named(tiers: list[Tier], name: str) -> list[Tier]:
    """In that very spelling or, failing that, in any letter case."""
    exact = [tier for tier in tiers if tier.name == name]
    return exact or [tier for tier in tiers if tier.name.casefold() == name.casefold()]


def read_elan(path: Path, keep_blank: bool = False) -> ElanFile:
    with parsing(path, "is not an ELAN file: {}"):
        check_size(path, path.stat().st_size, _MAX_BYTES)
        root = _tree(path.read_bytes())
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(path, f"is XML, but not an ELAN file: it opens with <{root.tag}>")
    try:
        spans = _spans(root)
        return ElanFile(
            [_tier(tier, spans, keep_blank) for tier in root.iter("TIER")],
            [
                _recording(link)
                for link in root.iter("MEDIA_DESCRIPTOR")
                if not link.get("MIME_TYPE", "").startswith("audio")
            ],
        )
    except (KeyError, ValueError) as error:
        raise InputError(
            path, f"is damaged ({error!s:.200} is missing or wrong); save it from ELAN again"
        ) from None


def _tree(content: bytes) -> ElementTree.Element:
    """Through expat itself, which stops as soon as a handler objects, as ElementTree does not."""
    builder, parser, depth = ElementTree.TreeBuilder(), expat.ParserCreate(), 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > _MAX_DEPTH:
            raise ValueError(f"its elements are nested past the limit of {_MAX_DEPTH}")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def doctype(*_: object) -> None:
        raise ValueError("it has a DOCTYPE, which may name other files and which ELAN never writes")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
    parser.buffer_text = True
    parser.Parse(content, True)
    return builder.close()


def _seconds(milliseconds: str) -> float:
    if abs(number := int(milliseconds)) > MAX_NUMBER:
        raise ValueError(f"the time {number}")
    return number / 1000


def _spans(root: ElementTree.Element) -> dict[str, Span]:
    """Each annotation's span, by id."""
    times = _times(root)
    spans = {
        aligned.attrib["ANNOTATION_ID"]: (
            times[aligned.attrib["TIME_SLOT_REF1"]],
            times[aligned.attrib["TIME_SLOT_REF2"]],
        )
        for aligned in root.iter("ALIGNABLE_ANNOTATION")
    }
    children: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for tier in root.iter("TIER"):
        for child in tier.iter("REF_ANNOTATION"):
            siblings = children[child.attrib["ANNOTATION_REF"]][tier.attrib["TIER_ID"]]
            siblings.append(child.attrib["ANNOTATION_ID"])
    # Annotations that refer to one parent share its time equally, as ELAN draws them.
    timed = list(spans)
    for parent in timed:
        start, end = spans[parent]
        for siblings in children.pop(parent, {}).values():
            edges = [start + (end - start) * at / len(siblings) for at in range(len(siblings) + 1)]
            spans.update({name: (edges[at], edges[at + 1]) for at, name in enumerate(siblings)})
            timed += siblings
    return spans


def _times(root: ElementTree.Element) -> dict[str, float]:
    """Seconds by time slot. A slot without a time lies evenly between its neighbours."""
    slots = list(root.iter("TIME_SLOT"))
    known = {at: _seconds(ms) for at, slot in enumerate(slots) if (ms := slot.get("TIME_VALUE"))}
    times = (
        np.interp(range(len(slots)), list(known), list(known.values())).tolist() if known else []
    )
    return {slot.attrib["TIME_SLOT_ID"]: time for slot, time in zip(slots, times, strict=False)}


def _tier(tier: ElementTree.Element, spans: dict[str, Span], keep_blank: bool) -> Tier:
    annotations = []
    for element in tier.iterfind("ANNOTATION/*"):
        value = " ".join(element.findtext("ANNOTATION_VALUE", "").split())
        if value or keep_blank:
            start, end = spans[element.attrib["ANNOTATION_ID"]]
            annotations.append(Annotation(round(start, 3), round(end, 3), value))
    return Tier(
        tier.attrib["TIER_ID"], tier.get("PARTICIPANT", "").strip() or None, sorted(annotations)
    )


def _recording(link: ElementTree.Element) -> Recording:
    urls = [url for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if (url := link.get(key))]
    paths = [url.removeprefix("file:").replace("///", "/", 1) for url in urls]
    # ELAN leaves a path as it is; other writers percent-encode it.
    forms = (form for path in paths for form in (path, unquote(path)))
    locations = dict.fromkeys(form for form in forms if "\0" not in form)
    return Recording(tuple(locations), _seconds(link.get("TIME_ORIGIN") or "0"))
