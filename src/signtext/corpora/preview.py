"""A page of ten pairs, to see at a glance whether the signing and the sentences line up."""

from contextlib import closing
from html import escape
from itertools import islice
from pathlib import Path

from signtext.core.clip import Clip, Source
from signtext.core.errors import InputError
from signtext.corpora.manifest import Corpus
from signtext.formats.media import holds_pictures
from signtext.formats.video import read_pictures
from signtext.formats.video.pictures import Picture, data_url, scaled
from signtext.system.replacing import write_page

PAIRS = 10
_FRAMES = 5
_HEIGHT, _WIDEST = 160, 640
_HEAD = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Corpus preview</title>
<style>
body { font: 16px sans-serif; margin: 2em }
figure { margin: 2em 0 }
img { margin-right: 4px }
small { color: #555 }
</style>
<h1>Corpus preview</h1>
<p>Each row shows a sentence's span from its first frame to its last. If the signing lags behind
the sentence, prepare again with <code>--shift SECONDS</code>. If the signer is small or not alone,
use <code>--crop LEFT,TOP,WIDTH,HEIGHT</code>.</p>
"""


def write_preview(corpus: Corpus, path: Path) -> list[InputError]:
    """Pairs from all over the corpus. Returns the reasons why any of them shows no pictures."""
    clips = [clip for split in corpus.splits.values() for clip in split]
    clips = [clip for clip in clips if clip.media] or clips
    chosen = sorted({at * len(clips) // PAIRS for at in range(PAIRS)})
    figures, errors = [], {}
    for clip in (clips[at] for at in chosen):
        try:
            pictures = _pictures(clip)
        except InputError as error:
            errors[error.path] = error
            pictures = f"<p>{escape(str(error))}</p>"
        place = f"{clip.id}, {clip.start or 0:.2f} to {clip.end or 0:.2f} s"
        caption = (
            f'<span dir="auto">{escape(clip.text or "")}</span><br><small>{escape(place)}</small>'
        )
        figures.append(f"<figure>{pictures}<figcaption>{caption}</figcaption></figure>\n")
    write_page(path, _HEAD + "".join(figures), "<title>Corpus preview</title>", named=False)
    return list(errors.values())


def _pictures(clip: Clip) -> str:
    if clip.media is None or clip.end is None or not holds_pictures(clip.media):
        return "<p>No video.</p>"
    start = clip.start or 0.0
    # The last picture stands just inside the span's end.
    rate = min((_FRAMES - 1) / (0.98 * (clip.end - start)), 100)
    with closing(
        read_pictures(Source(clip.media, start, clip.end, clip.crop, clip.fps), rate)
    ) as pictures:
        return "".join(map(_image, islice(pictures, _FRAMES)))


def _image(picture: Picture) -> str:
    height, width = picture.shape[:2]
    small = scaled(picture, min(_HEIGHT / height, _WIDEST / width))
    return f'<img alt="" src="{data_url(small)}">'
