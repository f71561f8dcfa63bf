import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from signtext.cli.options import Device
from signtext.core.errors import InputError, SigntextError

log = logging.getLogger(__name__)


def rephrase(
    source: Annotated[
        Path,
        Argument(
            metavar="FILE|CORPUS",
            help="A file with one sentence on each line, or a corpus, whose train split is read.",
        ),
    ],
    backend: Annotated[
        str, Option(help="The rephraser: synonyms, model, model:NAME_OR_DIR, api or api:MODEL.")
    ] = "synonyms",
    output: Annotated[
        Path | None,
        Option(
            help="The file to write or resume. By default, it is CORPUS/paraphrases.jsonl for a "
            "corpus, and stdout for a file."
        ),
    ] = None,
    count: Annotated[int, Option(min=1, max=20, help="The most paraphrases of a sentence.")] = 3,
    filtered: Annotated[
        bool,
        Option(
            "--filter/--no-filter",
            help="Drop paraphrases that copy the text or change its meaning.",
        ),
    ] = True,
    seed: Annotated[
        int,
        Option(min=0, help="The seed for choosing synonyms and for sampling from a local model."),
    ] = 1,
    language: Annotated[
        str | None,
        Option(
            help="The text's ISO 639 code. By default, it is the corpus's, or en if the text "
            "reads as English."
        ),
    ] = None,
    wordnet: Annotated[
        Path | None,
        Option(help="WordNet's folder. By default, it is WNSEARCHDIR or /usr/share/wordnet."),
    ] = None,
    api_url: Annotated[
        str | None,
        Option(help="The API that the text is sent to. By default, it is OPENAI_BASE_URL."),
    ] = None,
    api_timeout: Annotated[float, Option(min=0.1, help="Seconds to wait for one reply.")] = 60,
    device: Device = "auto",
) -> None:
    """Write other wordings of each sentence, as JSON lines of text and paraphrases."""
    from signtext.corpora import manifest
    from signtext.formats.lines import read_lines
    from signtext.formats.transcripts.subtitles import SUBTITLE_SUFFIXES
    from signtext.rephrasing.backend import UnansweredError
    from signtext.rephrasing.english import seems_english
    from signtext.rephrasing.files import PARAPHRASES_FILE, Entry
    from signtext.rephrasing.rephraser import Rephraser, split_spec

    try:
        split_spec(backend)
    except SigntextError as error:
        raise BadParameter(str(error), param_hint="--backend") from None
    if source.is_dir():
        # No media is opened, so no consent is needed for what lies outside the folder.
        info = manifest.read_info(source)
        texts = [line.clip.text for line in manifest.read_lines(source, "train") if line.clip.text]
        language = language or info.written_language
        output = output or source / PARAPHRASES_FILE
    elif source.suffix.lower() in (
        ".jsonl",
        ".json",
        ".csv",
        ".tsv",
        ".xlsx",
        ".eaf",
        *SUBTITLE_SUFFIXES,
    ):
        raise InputError(source, "is not one sentence a line; name a text file or a corpus folder")
    else:
        texts = read_lines(source)
    if not any(text.strip() for text in texts):
        raise InputError(source, "has no text to rephrase (of a corpus, only train is read)")

    if language in (None, "und") and not seems_english(texts):
        raise InputError(source, "does not read as English; give its code, as in --language de")

    rephraser = Rephraser.named(
        backend,
        count=count,
        filtered=filtered,
        seed=seed,
        language=language or "en",
        device=device,
        wordnet=wordnet,
        api_url=api_url,
        api_timeout=api_timeout,
    )
    failure = None
    try:
        found = rephraser.rephrase(texts, output)
    except UnansweredError as error:
        found, failure = list(error.paraphrases), error
    if output is None:
        sys.stdout.writelines(Entry(*pair).line() for pair in zip(texts, found, strict=True))
        sys.stdout.flush()
    if failure:
        raise failure
    sizes = {text: len(ones) for text, ones in zip(texts, found, strict=True) if text.strip()}
    log.info(
        f"{sum(sizes.values()):,} paraphrases of {len(sizes):,} distinct sentences; "
        f"{list(sizes.values()).count(0):,} have none" + (f"; in {output}" if output else "")
    )
