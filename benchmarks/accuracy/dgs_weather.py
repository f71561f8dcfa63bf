"""What the parts of `dgs-weather` are worth: its recipe's techniques, and its meaning guard."""

import argparse
import re
import shutil
from pathlib import Path

import signtext
from benchmarks.accuracy.experiments import (
    scored,
    trained,
    with_source_and_work,
    within,
)
from benchmarks.results import print_table
from signtext.corpora.manifest import read_corpus

# Each row undoes one more part than the row below it. All see the corpus about 24 times.
UNDONE = {
    "reranked": {},
    "both-directions": within("search", back_weight=0, beam=5),
    "consistency": within("training", backwards=0, steps=1500, batch=1280, dev_every=1500),
    "token-dropout": {"training.consistency": 0, "network.dropout": 0.25},
    "muon": {"network.token_dropout": 0, "network.dropout": 0.3},
    "adamw": within(
        "training", optimizer="adamw", learning_rate=2e-3, warmup=200, weight_decay=0.1
    ),
}

# Narrower than the guard's own list, so that the guard does not mark its own work.
NEGATION = re.compile(r"\b(nichts?|kein\w*|nie|ohne)\b")


def techniques(parser: argparse.ArgumentParser) -> None:
    """What each part of the gloss-to-text recipe adds on dev, for a prepared corpus (SOURCE)."""
    given, settings, lines = with_source_and_work(parser).parse_args(), {}, []
    for name, undone in UNDONE.items():
        settings = settings | undone
        if given.only and name not in given.only:
            continue
        # The search can change without training again, so those two rows share their weights.
        folder = given.work / name
        if name == "both-directions" and not folder.exists() and (given.work / "reranked").exists():
            shutil.copytree(given.work / "reranked", folder)
        seconds = trained(folder, "gloss-to-text", given.source, settings)
        result = scored(folder, given.source, "dev")
        text, details = result["scores"]["text"], result["details"]["text"]["all"]["share"]
        lines.append([name, text["bleu4"], f"{details:.1f}%", f"{seconds / 60:.1f}"])
    print_table(["With", "Dev BLEU-4", "Details kept", "Core-minutes"], lines[::-1])
    print(text["signature"])


def negations(parser: argparse.ArgumentParser) -> None:
    """Whether a model is sure of a text that lost a negation put into its glosses.

    NICHT and KEIN each go into every position of every dev sentence. Exits with 1 if any is lost.
    """
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="dgs-weather")
    parser.add_argument("--only-sure", action="store_true", help="of the sentences that are sure")
    options = parser.parse_args()
    translator = signtext.load(options.model, raw=True)
    sentences = [clip.glosses for clip in read_corpus(options.corpus).splits["dev"] if clip.glosses]
    plain = translator.translate_glosses(sentences)
    sure = [glosses for glosses, segment in zip(sentences, plain, strict=True) if segment.sure]
    print(f"Sure of {len(sure)} of {len(sentences)} sentences as they are.", flush=True)
    chosen, lost = dict.fromkeys(sure if options.only_sure else sentences), 0
    for negation in ("NICHT", "KEIN"):
        negated = [(*s[:at], negation, *s[at:]) for s in chosen for at in range(len(s) + 1)]
        said = translator.translate_glosses(negated)
        kept = [bool(NEGATION.search(segment.text)) for segment in said]
        wrong = [
            f"  {' '.join(glosses)}: {segment.text}"
            for glosses, segment, has in zip(negated, said, kept, strict=True)
            if segment.sure and not has
        ]
        print(
            f"{negation}: {len(negated)} inputs, {sum(kept)} texts with a negation, "
            f"{sum(segment.sure for segment in said)} sure, {len(wrong)} sure without one.",
            *wrong,
            sep="\n",
            flush=True,
        )
        lost += len(wrong)
    raise SystemExit(1 if lost else 0)
