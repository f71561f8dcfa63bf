"""signtext beside its peers, on the same cores and the same work, as a table of ratios.

    python benchmarks/peers.py DATA WORK [--only ROW...]

DATA holds phoenix14t/ and wlasl/videos. Each peer is installed under WORK on first use, and the
rows are also written to WORK/peers.json. Use a quiet machine; OMP_NUM_THREADS and taskset hold for
every side. One epoch on a GPU needs neither DATA nor a network:

    python benchmarks/peers.py - WORK --only features --device cuda --epoch-of 31086 \\
        --joeynmt-python PYTHON
"""

import argparse
import json
import math
import os
import sys
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from experiments import print_table

from signtext.system.atomic import write_text
from signtext.system.threads import usable_cores

# A row's name, and the module of beside/ whose function of that name measures it.
HERE = {
    "glosses": "training",
    "features": "training",
    "recurrent": "training",
    "search": "search",
    "time_to_bleu": "time_to_bleu",
}
SCRIPTS = ("video", "backbones", "start_up")
HEADER = ("Work", "Peer", "Theirs", "Ours", "Unit", "Ratio", "Target", "Accuracy")


def parse():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, names = parser.add_argument, [*SCRIPTS, *HERE]
    add("source", metavar="DATA", type=lambda path: Path(path).resolve())
    add("work", metavar="WORK", type=lambda path: Path(path).resolve())
    add("--only", nargs="+", choices=names, default=names, metavar="ROW", help=", ".join(names))
    add("--steps", type=int, help="of training, for every side; time_to_bleu: between validations")
    add("--sentences", type=int, help="search only this many")
    add("--limit", type=float, default=3600, help="seconds after which JoeyNMT's try for BLEU ends")
    add("--recipe", default=Path(__file__).parent / "beside/quick.toml", help="for time_to_bleu")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="for features")
    add("--epoch-of", type=int, metavar="CLIPS", help="features: time one whole epoch instead")
    add("--joeynmt-python", type=lambda path: Path(path).absolute(), help="one that imports it")
    add("--joeynmt-workers", type=int, default=4, help="processes that read its features on a GPU")
    add("--reuse-peers", action="store_true", help="while tuning: keep their last figures")
    options = parser.parse_args()
    options.cores = int(os.environ.get("OMP_NUM_THREADS", usable_cores()))
    return options


def measured(name, options):
    if name in SCRIPTS:
        return import_module(name).rows(options.source, options.work)
    # Left to itself, torch counts the machine's cores and not this process's.
    os.environ["OMP_NUM_THREADS"] = str(options.cores)
    return getattr(import_module(f"beside.{HERE[name]}"), name)(options)


def figure(value):
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def cells(row):
    over = "over " * row.lower_bound
    figures = over + figure(row.theirs), figure(row.ours), row.unit, f"{over}{row.ratio:.2f}x"
    return row.work, row.peer, *figures, row.target, row.accuracy


def main():
    options, rows, failed = parse(), [], []
    options.work.mkdir(parents=True, exist_ok=True)
    for name in sorted(options.only, key=lambda name: name in HERE):
        try:
            for row in measured(name, options):
                rows.append(row)
        except Exception:  # the other rows took minutes, and still stand
            traceback.print_exc()
            failed.append(name)
    reused = " The peers' figures may be an earlier run's." * options.reuse_peers
    print(f"Threads: {options.cores}.{reused}\n")
    print_table(HEADER, map(cells, rows))
    stored = [asdict(row) | ({"ours": None} if math.isinf(row.ours) else {}) for row in rows]
    report = {"threads": options.cores, "reused_peers": options.reuse_peers, "rows": stored}
    write_text(options.work / "peers.json", json.dumps(report, indent=1))
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
