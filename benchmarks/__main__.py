"""The one way to run a benchmark: `python -m benchmarks NAME ...`, from the root of a checkout.

A benchmark is a function that takes an empty argument parser. Its docstring is its help, or the
module's where it has none.
"""

import argparse
import ast
import os
import sys
from importlib import import_module
from pathlib import Path

from signtext.system.process import own_process
from signtext.system.threads import usable_cores

SPEED = {
    "peers": "speed.peers:main",
    "regressions": "speed.regressions:main",
    "interfaces": "speed.interfaces:main",
    "live-captions": "speed.live_captions:main",
    "preparing": "speed.corpora:preparing",
    "large-corpus": "speed.corpora:large_corpus",
    "corpus-growth": "speed.corpora:growth",
    "teaching-speed": "speed.teaching:main",
}
ACCURACY = {
    "engines": "accuracy.engines:main",
    "asl": "accuracy.asl:main",
    "few-shot": "accuracy.teaching:few_shot",
    "added-signs": "accuracy.teaching:added_signs",
    "fit-matching": "accuracy.teaching:fit_matching",
    "sign-search": "accuracy.sign_search:main",
    "alignment": "accuracy.alignment:main",
    "long-recording": "accuracy.long_recording:main",
    "techniques": "accuracy.dgs_weather:techniques",
    "negations": "accuracy.dgs_weather:negations",
    "camgoz2018": "accuracy.camgoz2018:tables",
    "set-ups": "accuracy.camgoz2018:set_ups",
    "copycat-set-ups": "accuracy.set_ups:main",
    "drawn-videos": "accuracy.drawn:main",
    "without-glosses": "accuracy.composed:without_glosses",
    "with-paraphrases": "accuracy.composed:with_paraphrases",
    "own-data": "accuracy.composed:own_data",
    "transfer": "accuracy.transfer:transfer",
    "several-corpora": "accuracy.transfer:several_corpora",
    "unseen-signers": "accuracy.unseen_signers:main",
    "truecasing": "accuracy.truecasing:main",
    "rephrasing": "accuracy.rephrasing:main",
}
BENCHMARKS = SPEED | ACCURACY


def description(name: str) -> str:
    """It is read from the source, since importing every benchmark would take many seconds."""
    module, function = BENCHMARKS[name].split(":")
    tree = ast.parse((Path(__file__).parent / f"{module.replace('.', '/')}.py").read_text("utf-8"))
    [node] = [node for node in tree.body if getattr(node, "name", None) == function]
    return ast.get_docstring(node) or ast.get_docstring(tree) or ""


def listing() -> str:
    lines = ["usage: python -m benchmarks NAME [--help] ..."]
    for title, names in (("Speed", SPEED), ("Accuracy", ACCURACY)):
        lines += [f"\n{title}:", *(f"  {n:<17}{description(n).splitlines()[0]}" for n in names)]
    return "\n".join(lines)


class _Parser(argparse.ArgumentParser):
    """Parses the arguments that follow the benchmark's name."""

    def __init__(self, name: str, arguments: list[str]) -> None:
        super().__init__(
            f"python -m benchmarks {name}",
            description=description(name),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        self._arguments = arguments

    def parse_args(self) -> argparse.Namespace:
        return super().parse_args(self._arguments)


def run(name: str, arguments: list[str]) -> None:
    module, function = BENCHMARKS[name].split(":")
    getattr(import_module(f"benchmarks.{module}"), function)(_Parser(name, arguments))


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        print(listing())
        return
    if name not in BENCHMARKS:
        sys.exit(f"There is no benchmark {name!r}.\n{listing()}")
    own_process()
    if name in SPEED:
        # Our own threads fill every usable core, so torch and the peers must have as many.
        os.environ["OMP_NUM_THREADS"] = str(usable_cores())
        # An installed package has bytecode, so no side may be left to compile at each start.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    run(name, arguments)


if __name__ == "__main__":
    main()
