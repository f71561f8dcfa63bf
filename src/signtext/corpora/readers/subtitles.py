"""Videos with subtitles beside them."""

from collections import Counter
from pathlib import Path

from signtext.core.accounting import Unused
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import folder_of, media_and_features
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.overruns import fit_to_recordings
from signtext.corpora.pairing import paired, split_by_folders
from signtext.corpora.reading import FEATURE_OPTIONS, Entry, Options, Reader, Reading
from signtext.corpora.sentences import Sentence, is_punctuated, merged, spoken
from signtext.formats.subtitles import read_cues


def read(source: Path, output: Path, options: Options) -> Reading:
    reading = Reading(CorpusInfo(source.resolve().stem))
    unused, languages = Unused(), Counter[str]()
    for pair in paired(source, options, reading):
        name = pair.subtitles.relative_to(folder_of(source)).as_posix()
        try:
            pieces = spoken(read_cues(pair.subtitles, unused, name), unused)
        except InputError as error:
            reading.failures.append(error)
            continue
        languages[pair.language] += 1
        media, features = media_and_features(pair.video, options.landmark_order)
        recording = str(pair.video or pair.name)
        for number, sentence in enumerate(_sentences(pieces, name, options, unused), 1):
            start, end = (round(time + options.shift, 3) for time in (sentence.start, sentence.end))
            clip = Clip(
                id=f"{pair.name}-{number}",
                media=media,
                features=features,
                start=max(start, 0.0),
                end=end,
                text=sentence.text,
                crop=options.crop,
                fps=options.fps,
                landmark_order=options.landmark_order if media else None,
            )
            if sentence.cues > 1:
                unused.add("sentences joined from several cues (see --keep-cues)", clip.id)
            if end > 0:
                reading.entries.append(Entry(clip, recording=recording, video=recording))
            else:
                unused.add("sentences that --shift moves before the video starts", clip.id)
    if len(languages) == 1 and (language := next(iter(languages))):
        reading.info = CorpusInfo(reading.info.name, written_language=language)
    elif len(languages) > 1 and not options.written_language:
        mix = ", ".join(f"{n:,} {tag or 'untagged'}" for tag, n in languages.most_common())
        reading.notes.append(
            f"the subtitles' names mix languages ({mix}), and all are used; "
            "choose one with --written-language"
        )
    reading.notes += unused.notes()
    split_by_folders(reading, source, options)
    fit_to_recordings(reading, source, options)
    return reading


def _sentences(
    pieces: list[Sentence], name: str, options: Options, unused: Unused
) -> list[Sentence]:
    if not pieces:
        unused.add("files left out, which hold no words to sign", name)
    if options.keep_cues:
        return pieces
    if not is_punctuated(pieces):
        unused.add(
            "files without punctuation to end statements, where each cue is a sentence", name
        )
    return merged(pieces)


READER = Reader(
    read,
    ("media", "fps", "crop", "landmark_order", "seed", "shift", "keep_cues", *FEATURE_OPTIONS),
    preview=True,
)
