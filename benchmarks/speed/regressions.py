"""The main commands by an earlier release and by this checkout, in turns, as ratios of time.

DATA holds phoenix14t/, wlasl/ and how2sign/. Both sides run on this environment's libraries, with
their own defaults, and read the same inputs; each prepares its own corpora. Each side's
quickest round counts. A faster start can hide slower work, so the jobs that have a Python call in
both releases are also timed from that call, with the model loaded.

It exits with 1 if any job fails, or is more than 5% slower.
"""

import sys
from functools import partial

from benchmarks.inputs import Inputs
from benchmarks.results import print_table
from benchmarks.running import OURS, add_baseline, add_data_and_work, in_turns
from benchmarks.speed.interfaces import JOBS, by_command, by_python, measured

MOST_RATIO = 1.05
BOTH = {"command": by_command, "Python": by_python}
COMMAND = {"command": by_command}
# A job of `interfaces`, its size, and the interfaces that it is timed through.
CASES = {
    "video": (15, BOTH),
    "glosses": (100, BOTH),
    "align": (50, BOTH),
    "prepare": (10_000, COMMAND),
    "check": (5000, COMMAND),
    "score": (20_000, COMMAND),
    "extract": (10, COMMAND),
    "train": (100, COMMAND),
    "evaluate": (500, COMMAND),
}


def main(parser):
    add_data_and_work(parser)
    add_baseline(parser, required=True)
    add = parser.add_argument
    add("--only", nargs="+", choices=CASES, default=[*CASES], metavar="JOB", help=", ".join(CASES))
    add("--rounds", type=int, default=3)
    add("--scale", type=float, default=1, help="multiplies the sizes")
    options, faults = parser.parse_args(), []
    old = options.baseline
    made = {side: Inputs(options.data, options.work, side) for side in (old, OURS)}

    def compared(title, by, ways):
        sides = {side: partial(measured, by, ways[side], options.work, side) for side in made}
        try:
            costs = in_turns(sides, options.rounds).values()
        except RuntimeError as error:
            print(error, file=sys.stderr)
            faults.append(title)
            return title, "", "", "failed", ""
        times = [sorted(cost.seconds for cost in each) for each in costs]
        if slower := (ratio := times[1][0] / times[0][0]) > MOST_RATIO:
            faults.append(title)
        spans = [f"{each[0]:.2f} s (up to {each[-1]:.2f})" for each in times]
        peaks = " / ".join(f"{max(cost.megabytes for cost in each):,.0f}" for each in costs)
        return title, *spans, f"**{ratio:.2f}**" if slower else ratio, peaks

    def lines():
        for name in options.only:
            size, interfaces = CASES[name]
            size = max(3, round(size * options.scale))
            ways = {side: JOBS[name].ways(inputs, size) for side, inputs in made.items()}
            for interface, by in interfaces.items():
                yield compared(f"{JOBS[name].title.format(size)}: {interface}", by, ways)

    print_table(["Work", old.name, OURS.name, "Ratio of time", "Peak MB, old / new"], lines())
    if faults:
        sys.exit(f"failed, or over {MOST_RATIO - 1:.0%} slower: {'; '.join(faults)}")
