"""signtext beside its peers, on the same cores and the same work, as a table of ratios.

DATA holds phoenix14t/, wlasl/ and how2sign/. Each peer is installed under WORK on first use. Rows
are printed as they come, and written to WORK/peers.json. Every side has all the cores that this
process may use; `taskset` narrows them. The row `clips` needs --baseline.

One epoch on a GPU needs neither DATA nor a network:

    python -m benchmarks peers - WORK --only features --device cuda --epoch-of 31086 \\
        --joeynmt-python PYTHON
"""

import json
import math
import sys
import traceback
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.results import print_table
from benchmarks.running import ROOT, add_baseline, add_data_and_work
from signtext.system.atomic import write_text
from signtext.system.threads import usable_cores

# Each name's function in benchmarks/peers, which takes the options and yields rows.
MAIN = {
    "install": "processes:install",
    "start-up": "processes:start_up",
    "clips": "processes:clips",
    "search": "search:ctranslate2",
    "video": "video:video",
    "glosses": "training:glosses",
}
ROWS = MAIN | {
    "scoring": "processes:scoring",
    "joeynmt-search": "search:joeynmt",
    "backbones": "backbones:backbones",
    "sockeye": "training:sockeye",
    "recurrent": "training:recurrent",
    "features": "training:features",
    "time-to-bleu": "time_to_bleu:time_to_bleu",
}
HEADER = ("Work", "Peer", "Theirs", "Ours", "Unit", "Ratio", "Target", "Met", "Accuracy")


def main(parser):
    options, failed = _parse(parser), []
    options.work.mkdir(parents=True, exist_ok=True)
    report = {"threads": options.cores, "reused_peers": options.reuse_peers, "rows": []}

    def lines():
        for name in options.only:
            try:
                for row in measurer(name)(options):
                    never = {"ours": None} if math.isinf(row.ours) else {}
                    report["rows"].append(asdict(row) | never | {"name": name, "met": row.met})
                    write_text(options.work / "peers.json", json.dumps(report, indent=1))
                    yield _cells(row)
            except Exception:  # The other rows take minutes, and can still be measured.
                traceback.print_exc()
                failed.append(name)

    reused = " The peers' figures may be an earlier run's." * options.reuse_peers
    print(f"Threads: {options.cores}.{reused}\n")
    print_table(HEADER, lines())
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


def measurer(name):
    module, function = ROWS[name].split(":")
    return getattr(import_module(f"benchmarks.peers.{module}"), function)


def _parse(parser):
    add_data_and_work(parser)
    add_baseline(parser)
    add, rows = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    about = f"{', '.join(ROWS)}; by default the first {len(MAIN)}"
    rows("--only", nargs="+", choices=ROWS, default=[*MAIN], metavar="ROW", help=about)
    rows("--all", dest="only", action="store_const", const=[*ROWS], help="every row")
    add("--rounds", type=int, help="of start-up, clips, video and scoring, for every side")
    add("--clips", type=int, default=10_000, help="for the row of that name")
    add("--videos", type=int, help="track only this many")
    add("--sentences", type=int, help="search only this many")
    add("--steps", type=int, help="of training, for every side; time-to-bleu: between validations")
    add("--limit", type=float, default=3600, help="seconds after which JoeyNMT's try for BLEU ends")
    add("--recipe", default=ROOT / "benchmarks/peers/quick.toml", help="for time-to-bleu")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="for features")
    add("--epoch-of", type=int, metavar="CLIPS", help="features: time one whole epoch instead")
    add("--joeynmt-python", type=lambda path: Path(path).absolute(), help="one that imports it")
    add("--joeynmt-workers", type=int, default=4, help="processes that read its features on a GPU")
    add("--reuse-peers", action="store_true", help="while tuning: keep their last figures")
    options = parser.parse_args()
    options.cores = usable_cores()
    return options


def _figure(value):
    if value is None:
        return ""
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _cells(row):
    over = "over " * row.lower_bound
    ratio = "" if row.ratio is None else f"{over}{row.ratio:.2f}x"
    met = {True: "yes", False: "**no**", None: ""}[row.met]
    figures = over + _figure(row.theirs), _figure(row.ours), row.unit, ratio
    return row.work, row.peer, *figures, row.target, met, row.accuracy
