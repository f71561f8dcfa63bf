"""A page of ten pairs, to see at a glance whether the signing and the sentences line up."""

from contextlib import closing
from html import escape
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.corpora.manifest import Corpus
from signtext.formats.media import holds_pictures
from signtext.formats.video import read_pictures
from signtext.formats.video.pictures import Picture, data_url, scaled
from signtext.system.replacing import write_page

_Item = TypeVar("_Item")

PAIRS = 10
_FRAMES = 5
_HEIGHT, _WIDEST = 160, 640
_TITLE = "<title>Corpus preview</title>"
_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
{_TITLE}
<style>
body {{ font: 16px/1.45 sans-serif; max-width: 75rem; margin: auto; padding: 1rem }}
body {{ overflow-wrap: anywhere }}
figure {{ margin: 2em 0 }}
.frames {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(6.5rem, 1fr)); gap: 4px }}
img {{ width: 100%; max-height: 20rem; object-fit: contain }}
small {{ color: #555 }}
</style>
<h1>Corpus preview</h1>
"""
_ADVICE = f"""<p>Check that the signer begins and ends each sentence within its {_FRAMES} pictures,
which run from its first frame to its last. If the signing lags behind the sentence, run
<code>signtext prepare</code> again with <code>--shift SECONDS</code>. If the signer is small or not
alone, use <code>--crop LEFT,TOP,WIDTH,HEIGHT</code>.</p>
"""


def write_preview(corpus: Corpus, path: Path) -> list[InputError]:
    """Pairs from all over the corpus. Returns the reasons why any of them shows no pictures."""
    clips = [clip for split in corpus.splits.values() for clip in split]
    by_video: dict[Path | None, list[Clip]] = {}
    for clip in [clip for clip in clips if clip.media] or clips:
        by_video.setdefault(clip.media, []).append(clip)
    chosen = _sample(list(by_video.values()))
    figures, errors = [], {}
    for clip in chosen:
        try:
            pictures = _pictures(clip)
        except InputError as error:
            errors[error.path] = error
            pictures = f"<p>{escape(str(error))}</p>"
        video = f" of {clip.media.name}" if clip.media else ""
        place = f"{clip.id}, {clip.start or 0:.2f} to {clip.end or 0:.2f} s{video}"
        caption = (
            f'<span dir="auto">{escape(clip.text or "")}</span><br><small>{escape(place)}</small>'
        )
        figures.append(f"<figure>{pictures}<figcaption>{caption}</figcaption></figure>\n")
    shown = _share(len(chosen), len(clips), "sentence")
    if None not in by_video:
        shown += f", from {_share(min(PAIRS, len(by_video)), len(by_video), 'video')}"
    page = f"{_HEAD}<p><strong>This page shows {shown}.</strong></p>\n{_ADVICE}{''.join(figures)}"
    write_page(path, page, _TITLE, named=False)
    return list(errors.values())


def _sample(videos: list[list[Clip]]) -> list[Clip]:
    """Each video is shown before any is shown twice, since each may be out of step on its own."""
    videos = _spread(videos, PAIRS)
    counts = [1] * len(videos)
    for _ in range(min(PAIRS, sum(map(len, videos))) - len(videos)):
        counts[max(range(len(videos)), key=lambda at: len(videos[at]) / counts[at])] += 1
    in_order = (sorted(clips, key=lambda clip: clip.start or 0) for clips in videos)
    return list(chain.from_iterable(map(_spread, in_order, counts)))


def _spread(items: list[_Item], most: int) -> list[_Item]:
    """The middle item of each of that many equal parts."""
    count = min(most, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def _share(shown: int, total: int, noun: str) -> str:
    return f"{shown} of {total:,} {noun}{'s' * (total != 1)}"


def _pictures(clip: Clip) -> str:
    if clip.media is None or clip.end is None or not holds_pictures(clip.media):
        return "<p>No video.</p>"
    start = clip.start or 0.0
    # The last picture stands just inside the span's end.
    rate = min((_FRAMES - 1) / (0.98 * (clip.end - start)), 100)
    with closing(
        read_pictures(Source(clip.media, start, clip.end, clip.crop, clip.fps), rate)
    ) as pictures:
        images = "".join(map(_image, islice(pictures, _FRAMES)))
    return f'<div class="frames">{images}</div>'


def _image(picture: Picture) -> str:
    height, width = picture.shape[:2]
    small = scaled(picture, min(_HEIGHT / height, _WIDEST / width))
    return f'<img alt="" src="{data_url(small)}">'
