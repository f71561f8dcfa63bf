"""The size of an installation, and whole commands from their start to their end."""

import json
import os
import subprocess
import venv
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import signtext
from benchmarks.inputs import Inputs
from benchmarks.peers.comparing import PIP, Row
from benchmarks.results import share
from benchmarks.running import OURS, ROOT, in_turns

ROUNDS = 5
# As many as How2Sign's test set has.
SCORED_LINES = 2349


def install(options):
    """A new environment as `python -m venv` makes it, with pip and bytecode, measured by `du`."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run = partial(subprocess.run, env=variables, capture_output=True, text=True)
    with TemporaryDirectory(dir=options.work) as folder:
        venv.create(folder, symlinks=True, with_pip=True)
        python = Path(folder, "bin/python")
        if (done := run([*PIP, "--python", python, "install", "-q", ROOT])).returncode:
            raise RuntimeError(f"pip failed:\n{done.stderr[-2000:]}")
        megabytes = int(run(["du", "-sk", folder], check=True).stdout.split()[0]) / 1024
        has_torch = not run([python, "-c", "import torch"]).returncode
        example = ROOT / "examples/synthetic-sentence.pose"
        if (done := run([python, "-m", "signtext", "translate", example])).returncode:
            raise RuntimeError(f"the installation cannot translate:\n{done.stderr[-2000:]}")
    about = f'{"HAS" if has_torch else "no"} torch; the example gives "{done.stdout.strip()}"'
    title = "The environment after `pip install .`"
    yield Row(title, "", None, megabytes, "MB", None, about, at_most=750)


def start_up(options):
    """Beside the time that Python takes to import torch and end."""
    # It lasts 3.04 s. The model is unsure of it, so saying why is timed as well.
    clip = options.data / "wlasl/videos/69530.mp4"
    costs = _warm_rounds(
        options,
        torch=partial(OURS.python, "-c", "import torch"),
        help=partial(OURS.command, "--help"),
        clip=partial(OURS.command, "translate", clip, "--format", "json"),
    )

    def row(name, title, most, accuracy=""):
        theirs, ours = _seconds(costs["torch"]), _seconds(costs[name])
        return Row(
            title, "`import torch`", theirs, ours, "s", ours / theirs, accuracy, at_most=most
        )

    said = [segment["text"] for segment in json.loads(costs["clip"][0].printed)["segments"]]
    same = said == [segment.text for segment in signtext.load().translate(clip)]
    agreement = f"{'the same text as' if same else 'OTHER TEXT than'} the Python API's"
    yield row("help", "`signtext --help`, whole process", 0.2)
    yield row("clip", "A 3-second clip, whole process", 0.7, agreement)
    peak = max(cost.megabytes for cost in costs["clip"])
    yield Row("A 3-second clip, peak memory", "", None, peak, "MB", None, at_most=400)


def clips(options):
    """One command over a folder of WLASL's landmarks, beside the same by an earlier release."""
    if not (old := options.baseline):
        raise RuntimeError("the row `clips` needs --baseline CHECKOUT")
    made, outputs = Inputs(options.data, options.work), {}

    def translate(release, count):
        with TemporaryDirectory(dir=options.work) as folder:
            cost = release.command("translate", made.wlasl(count), "--output", f"{folder}/")
            outputs[release] = {file.name: file.read_text() for file in Path(folder).glob("*.txt")}
        return cost

    # Two clips fill the file cache and write the bytecode.
    for count, rounds in ((2, 1), (options.clips, options.rounds or 1)):
        costs = in_turns({side: partial(translate, side, count) for side in (old, OURS)}, rounds)
    theirs, ours = _seconds(costs[old]), _seconds(costs[OURS])
    same = [
        outputs[old].get(name) == outputs[OURS].get(name) for name in outputs[old] | outputs[OURS]
    ]
    title, about = f"{options.clips:,} landmark clips", f"the same output for {share(same)}"
    yield Row(title, old.name, theirs, ours, "s", ours / theirs, about, at_most=0.25)


def scoring(options):
    """BLEU-4 and chrF with bootstrap intervals, beside sacreBLEU's command."""
    made = Inputs(options.data, options.work)
    guesses, text = made.guesses(SCORED_LINES), made.text(SCORED_LINES)
    sacrebleu = ["-m", "sacrebleu", text, "--input", guesses, "--format=json", "--width=4"]
    sacrebleu += ["--metrics", "bleu", "chrf", "--quiet", "--confidence", "--confidence-n=1000"]
    score = ["score", guesses, text, "--json", "--resamples=1000", "--only=bleu4,chrf"]
    costs = _warm_rounds(
        options, theirs=partial(OURS.python, *sacrebleu), ours=partial(OURS.command, *score)
    )
    their_scores, our_scores = (json.loads(each[0].printed) for each in costs.values())
    pairs = zip(("bleu4", "chrf"), their_scores, strict=True)
    gap = max(abs(our_scores[name] - peer["score"]) for name, peer in pairs)
    theirs, ours = map(_seconds, costs.values())
    title = f"BLEU and chrF on {SCORED_LINES:,} lines, 1,000 resamples"
    about = f"the scores differ by {gap:.4f}"
    yield Row(title, "sacreBLEU", theirs, ours, "s", theirs / ours, about, at_least=2)


def _warm_rounds(options, **sides):
    """The sides take turns, after one round that fills the caches and does not count."""
    costs = in_turns(sides, 1 + (options.rounds or ROUNDS))
    return {side: each[1:] for side, each in costs.items()}


def _seconds(costs):
    return median(cost.seconds for cost in costs)
