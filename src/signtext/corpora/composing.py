"""A sentence corpus from a dictionary of isolated signs and written text."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from signtext.core.clip import Clip
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.dictionary import RATE, Dictionary
from signtext.corpora.dictionary_table import build_dictionaries, read_entries, read_twins
from signtext.corpora.joining import join
from signtext.corpora.languages import signed_code
from signtext.corpora.manifest import CorpusInfo, refuse_foreign_files, write_corpus
from signtext.corpora.signed_text import Coverage, Line, sign_text, split_lines
from signtext.features.store import FeatureStore
from signtext.formats.arrays import save_array
from signtext.formats.lines import read_text
from signtext.runtime.atomic import write_text
from signtext.text.lexicon import Lexicon
from signtext.text.rules import RULES_FILE, load_rules, rules_path

log = logging.getLogger(__name__)

DICTIONARY_FILE = "dictionary.safetensors"
_HELD_OUT_FOLDER = "held-out"
_COMPOSED_NOTE = "Sentences are composed from isolated signs; they are not fluent signing."
_SHARED_NOTE = "Dev and test have different sentences but share clips, none of them in training."


@dataclass(frozen=True, slots=True)
class Composed:
    """What `compose_corpus` kept, and what it did not."""

    info: CorpusInfo
    lines: dict[str, int]
    clips: dict[str, int]
    signs: int
    handless: int
    failures: list[SigntextError]
    coverage: Coverage


def compose_corpus(
    table: Path,
    texts: Sequence[Path],
    output: Path,
    *,
    train_texts: Sequence[Path] = (),
    rules: str | Path = "en",
    twins: Path | None = None,
    sign_language: str = "und",
    terms: str = "not stated",
    seed: int = 0,
    held_out: int = 400,
) -> Composed:
    """Write the corpus to `output`. No sentence of `train_texts` is held out."""
    # Whatever can be refused is, before the slow reading of the clips.
    _refuse_to_overwrite(output, rules_path(rules))
    language = load_rules(rules)
    pairs = read_twins(twins) if twins else ()
    written = [(path, read_text(path)) for path in (*texts, *train_texts)]
    entries = read_entries(table)

    clip_rng, line_rng, join_rng = np.random.default_rng(seed).spawn(3)
    built = build_dictionaries(entries, FeatureStore.of_corpus(output), clip_rng)
    dictionaries = dict(built.splits)
    if not dictionaries["train"].signs:
        cause = f"; the first failure was {built.failures[0]}" if built.failures else ""
        raise InputError(table, f"has no training clip that shows a hand{cause}")
    lexicon = Lexicon(dictionaries["train"].glosses, language)

    coverage = Coverage()
    lines: list[Line] = []
    for at, (path, text) in enumerate(written):
        alike = sum(earlier.stem == path.stem for earlier, _ in written[:at])
        name = f"{path.stem}({alike + 1})" if alike else path.stem
        lines.extend(sign_text(name, text, lexicon, coverage, train_only=at >= len(texts)))
    if not lines:
        lacking = ", ".join(word for word, _ in coverage.missing.most_common(8))
        cause = f"it most often lacks: {lacking}" if lacking else "write whole sentences"
        raise SigntextError(f"the dictionary can sign no sentence of the text; {cause}")

    shared = not dictionaries["test"].signs
    if shared:
        dictionaries["test"] = dictionaries["dev"]
    signable = {split: dictionaries[split].clips_of for split in ("dev", "test")}
    splits = split_lines(lines, signable, held_out, line_rng)
    notes = (_COMPOSED_NOTE, _SHARED_NOTE) if shared and splits["test"] else (_COMPOSED_NOTE,)
    info = CorpusInfo(
        name=output.resolve().name,
        sign_language=signed_code(sign_language),
        written_language=language.language,
        terms=terms,
        composed=True,
        notes=notes,
        twins=pairs,
    )

    clips = {"train": list(_training_clips(splits["train"], lexicon, output / DICTIONARY_FILE))}
    # A run that is cut short leaves an empty corpus, never old lines over new landmarks.
    write_corpus(output, info, {})
    folder = output / _HELD_OUT_FOLDER
    for split in signable:
        for stale in folder.glob(f"{split}-[0-9][0-9][0-9][0-9]*.npy"):
            stale.unlink()
        clips[split] = [
            _render(line, dictionaries[split], folder / f"{split}-{number:04}.npy", join_rng)
            for number, line in enumerate(splits[split], 1)
        ]
    dictionaries["train"].save(output / DICTIONARY_FILE)
    write_text(output / RULES_FILE, read_text(rules_path(rules)))
    write_corpus(output, info, clips)
    return Composed(
        info,
        lines={split: len(kept) for split, kept in clips.items()},
        clips={split: len(dictionary.signs) for split, dictionary in built.splits.items()},
        signs=len(lexicon.glosses),
        handless=built.handless,
        failures=built.failures,
        coverage=coverage,
    )


def _refuse_to_overwrite(output: Path, rules: Path) -> None:
    refuse_foreign_files(output, also=(DICTIONARY_FILE, RULES_FILE, _HELD_OUT_FOLDER))
    copy = output / RULES_FILE
    if copy.exists() and read_text(copy) != read_text(rules):
        problem = "differs from the rules in use; pass it as --rules, or delete it to start anew"
        raise InputError(copy, problem)


def _training_clips(lines: Sequence[Line], lexicon: Lexicon, dictionary: Path) -> Iterator[Clip]:
    for gloss in sorted(lexicon.glosses):
        text = lexicon.one_sign_sentence(gloss)
        yield Clip(f"sign:{gloss}", text=text, glosses=(gloss,), dictionary=dictionary)
    for line in lines:
        for suffix, glosses in zip(("", ":text-order"), line.orders, strict=False):
            yield Clip(line.id + suffix, text=line.text, glosses=glosses, dictionary=dictionary)


def _render(line: Line, dictionary: Dictionary, path: Path, rng: np.random.Generator) -> Clip:
    glosses = line.signed.glosses
    hands, spans = join(dictionary, glosses, rng)
    save_array(path, hands.astype(np.float16))
    return Clip(line.id, path, text=line.text, glosses=glosses, gloss_spans=tuple(spans), fps=RATE)
