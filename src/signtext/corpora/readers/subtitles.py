"""Videos with SRT or WebVTT subtitles beside them."""

from collections import Counter
from pathlib import Path

from signtext.core.accounting import counted
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.finding import media_and_features
from signtext.corpora.manifest import CorpusInfo
from signtext.corpora.matching import match_features
from signtext.corpora.overruns import cut_overruns
from signtext.corpora.pairing import paired
from signtext.corpora.reading import FEATURE_OPTIONS, Entry, Options, Reader, Reading
from signtext.corpora.sentences import is_punctuated, merged, spoken
from signtext.formats.subtitles import read_cues


def read(source: Path, output: Path, options: Options) -> Reading:
    reading = Reading(CorpusInfo(source.resolve().stem))
    unpunctuated, too_early, languages = [], [], Counter[str]()
    for pair in paired(source, options, reading):
        try:
            pieces = spoken(read_cues(pair.subtitles))
        except InputError as error:
            reading.failures.append(error)
            continue
        languages[pair.language] += 1
        if not is_punctuated(pieces):
            unpunctuated.append(pair.subtitles.name)
        media, features = media_and_features(pair.video)
        recording = str(pair.video or pair.name)
        for number, sentence in enumerate(merged(pieces) if is_punctuated(pieces) else pieces, 1):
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
            )
            if end > 0:
                reading.entries.append(Entry(clip, recording=recording, video=recording))
            else:
                too_early.append(clip.id)
    if len(languages) == 1 and (language := next(iter(languages))):
        reading.info = CorpusInfo(reading.info.name, written_language=language)
    elif len(languages) > 1 and not options.written_language:
        mix = ", ".join(f"{n:,} {tag or 'untagged'}" for tag, n in languages.most_common())
        reading.notes.append(
            f"the subtitles' names mix languages ({mix}), and all are used; "
            "choose one with --written-language"
        )
    reading.notes += counted(
        "files without punctuation, where each cue is a sentence", unpunctuated
    )
    reading.notes += counted("sentences that --shift moves before the video starts", too_early)
    cut_overruns(reading)
    if options.seeks_features:
        match_features(reading, source, options)
    return reading


READER = Reader(read, ("media", "fps", "crop", "seed", "shift", *FEATURE_OPTIONS), preview=True)
