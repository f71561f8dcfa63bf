"""What a model gains from other data than its own corpus, on CopyCat's real sentences."""

import argparse
import json
import sys
from dataclasses import replace
from statistics import fmean

import signtext
from benchmarks.copycat import copycat_corpus
from benchmarks.inputs import Inputs
from benchmarks.results import print_table
from benchmarks.running import add_data_and_work
from signtext.corpora.manifest import Corpus, read_corpus
from signtext.system.process import keep_freed_memory
from signtext.training.recipe import load_recipe

WAYS = ("scratch", "transfer", "fine-tuned")
_COPYCAT_STEPS = 300
_CASCADE = """
extends = "ctc"
input = "hands"
[subwords]
{}
[cascade]
extends = "gloss-to-text"
"""


def _with_run_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    keep_freed_memory()  # The `train` command does this too.
    add_data_and_work(parser)
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    return parser.parse_args()


def _wer(model: signtext.Translator, corpus: Corpus, split: str) -> float:
    """It also logs all the scores, with their signatures."""
    scores = signtext.evaluate(model, corpus, split).scores
    print(model.folder.name, *scores.values(), sep="\n", file=sys.stderr)
    return scores["glosses"].values["wer"]


def transfer(parser: argparse.ArgumentParser) -> None:
    """WER from one signer's 58 sentences: from scratch, from a model's encoder, and fine-tuned.

    The dev signer also chooses each checkpoint. --set changes the ctc recipe, in both its runs.
    """
    parser.add_argument("--model", default="asl")
    parser.add_argument("--only", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--seeds", type=int, default=1)
    options = _with_run_options(parser)
    corpus = copycat_corpus(options.data, options.work, ["s4"], takes=1)
    ways = {
        "scratch": ("ctc", None, ["input=hands", *options.set]),
        "transfer": ("ctc", options.model, options.set),
        "fine-tuned": (None, options.model, []),
    }

    def row(way: str) -> list[object]:
        (recipe, base, settings), errors = ways[way], []
        for seed in range(1, options.seeds + 1):
            chosen, folder = [*settings, f"seed={seed}"], options.work / f"{way}-{seed}"
            model = signtext.train(
                recipe, corpus, folder, base=base, settings=chosen, overwrite=True
            )
            errors.append(_wer(model, corpus, options.split))
        return [way, fmean(errors), ", ".join(f"{each:.1f}" for each in errors)]

    print_table(["Training", f"WER on {options.split}", "By seed"], map(row, options.only))


def several_corpora(parser: argparse.ArgumentParser) -> None:
    """One model of CopyCat's video and PHOENIX's glosses, against a model of each.

    PHOENIX's own model is dgs-weather, whose recipe all three translators have. The joint one takes
    as many steps as the two others together, and infers which language to write. --set changes the
    two recognisers.
    """
    options = _with_run_options(parser)
    work, copycat = options.work, copycat_corpus(options.data, options.work)
    phoenix = read_corpus(Inputs(options.data, work).phoenix(), options.data)
    typed = {s: [replace(c, media=None) for c in clips] for s, clips in phoenix.splits.items()}
    phoenix = replace(phoenix, splits=typed)
    translator = load_recipe("gloss-to-text")
    subwords = translator.subwords.model_dump()
    table = "\n".join(f"{key} = {json.dumps(value)}" for key, value in subwords.items())
    (cascade := work / "cascade.toml").write_text(_CASCADE.format(table))

    def trained(name: str, corpora: list, steps: int) -> signtext.Translator:
        settings = [*options.set, f"cascade.training.steps={steps}"]
        return signtext.train(cascade, corpora, work / name, settings=settings, overwrite=True)

    def rows():
        steps = translator.training.steps
        joint = trained("joint", [copycat, phoenix], steps + _COPYCAT_STEPS)
        separate = trained("alone", [copycat], _COPYCAT_STEPS), "dgs-weather"
        for corpus, own in zip((copycat, phoenix), separate, strict=True):
            alone, together = (
                signtext.evaluate(m, corpus, options.split, written_language="auto", resamples=0)
                for m in (own, joint)
            )
            [chosen] = (note for note in together.notes if "inferred which language" in note)
            bleu = [each.scores["text"].values["bleu4"] for each in (alone, together)]
            yield [corpus.info.name, *bleu, chosen.partition(": ")[2]]

    print_table([f"BLEU-4 on {options.split}", "Alone", "Together", "Language written"], rows())
