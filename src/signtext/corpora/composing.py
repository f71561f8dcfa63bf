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
from signtext.corpora.holding_out import divide
from signtext.corpora.joining import join
from signtext.corpora.languages import signed_code
from signtext.corpora.manifest import CorpusInfo, refuse_foreign_files
from signtext.corpora.rewriting import rewrite_corpus
from signtext.corpora.signed_text import Coverage, Line, sign_text
from signtext.features.store import FeatureStore
from signtext.formats.lines import read_text
from signtext.runtime.atomic import write_text
from signtext.text.english import is_english
from signtext.text.lexicon import Lexicon
from signtext.text.rules import RULES_FILE, load_rules, rules_path

log = logging.getLogger(__name__)

DICTIONARY_FILE = "dictionary.safetensors"
_HELD_OUT_FOLDER = "held-out"
_COMPOSED_NOTE = "Sentences are composed from isolated signs; they are not fluent signing."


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
    unused: list[str]
    """Notes on the clips that neither train nor score."""


def compose_corpus(
    table: Path,
    texts: Sequence[Path],
    output: Path,
    *,
    train_texts: Sequence[Path] = (),
    rules: str | Path | None = None,
    twins: Path | None = None,
    sign_language: str = "und",
    terms: str = "not stated",
    seed: int = 0,
    held_out: int = 400,
    overwrite: bool = False,
) -> Composed:
    """Write the corpus to `output`. No sentence of `train_texts` is held out.

    `rules` may be left out only where the text is plainly English.
    """
    # Whatever can be refused is, before the slow reading of the clips.
    written = [(path, read_text(path)) for path in (*texts, *train_texts)]
    rules = rules or _inferred_rules(written)
    _refuse_to_overwrite(output, rules_path(rules))
    language = load_rules(rules)
    pairs = read_twins(twins) if twins else ()
    entries = read_entries(table)

    clip_rng, line_rng, join_rng = np.random.default_rng(seed).spawn(3)
    built = build_dictionaries(entries, FeatureStore.of_corpus(output), clip_rng)
    if not built.splits["train"].signs:
        cause = f"; the first failure was {built.failures[0]}" if built.failures else ""
        raise InputError(table, f"has no training clip that shows a hand{cause}")
    lexicon = Lexicon(built.splits["train"].glosses, language)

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

    stated = entries[0].split is not None
    division = divide(lines, built.splits, lexicon, stated=stated, size=held_out, rng=line_rng)
    splits, dictionaries = division.lines, division.dictionaries
    info = CorpusInfo(
        name=output.resolve().name,
        sign_language=signed_code(sign_language),
        written_language=language.language,
        terms=terms,
        composed=True,
        notes=(_COMPOSED_NOTE, *division.notes),
        twins=pairs,
    )

    clips = {"train": list(_training_clips(splits["train"], lexicon, output / DICTIONARY_FILE))}
    arrays = {}
    for split in ("dev", "test"):
        clips[split] = []
        for number, line in enumerate(splits[split], 1):
            path = output / _HELD_OUT_FOLDER / f"{split}-{number:04}.npy"
            clip, arrays[path] = _render(line, dictionaries[split], path, join_rng)
            clips[split].append(clip)

    def save_signs() -> None:
        dictionaries["train"].save(output / DICTIONARY_FILE)
        write_text(output / RULES_FILE, read_text(rules_path(rules)))

    corpus = rewrite_corpus(
        output, info, clips, arrays=arrays, also_write=save_signs, overwrite=overwrite
    )
    return Composed(
        corpus.info,
        lines={split: len(kept) for split, kept in corpus.splits.items()},
        clips=division.clips,
        signs=len(lexicon.glosses),
        handless=built.handless,
        failures=built.failures,
        coverage=coverage,
        unused=division.unused.notes(),
    )


def _inferred_rules(written: Sequence[tuple[Path, str]]) -> str:
    for path, text in written:
        if text.strip() and not is_english(text):
            raise InputError(
                path,
                "which language is it in? For English, pass --rules en. For another, pass --rules "
                f"a file of its rules, which can start as a copy of {rules_path('en')}",
            )
    return "en"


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


def _render(
    line: Line, dictionary: Dictionary, path: Path, rng: np.random.Generator
) -> tuple[Clip, np.ndarray]:
    glosses = line.signed.glosses
    hands, spans = join(dictionary, glosses, rng)
    clip = Clip(line.id, path, text=line.text, glosses=glosses, gloss_spans=tuple(spans), fps=RATE)
    return clip, hands.astype(np.float16)
