"""Time `signtext score` beside sacreBLEU's command, whole process, with bootstrap intervals.

Both compute BLEU-4 and chrF. A third row adds signtext's other metrics, as its default does.

    python benchmarks/scoring.py HYP REF
"""

import argparse
import json
import statistics
import subprocess
import sys
import time


def timed(arguments: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", *arguments], stdout=subprocess.PIPE, text=True, check=True
    )
    return time.perf_counter() - start, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("hypotheses")
    parser.add_argument("references")
    parser.add_argument("--resamples", default="1000")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    score = ["signtext", "score", given.hypotheses, given.references]
    score += ["--json", "--resamples", given.resamples]
    commands = {
        "sacrebleu": [
            *("sacrebleu", given.references, "--input", given.hypotheses, "--format", "json"),
            *("--metrics", "bleu", "chrf", "--width", "4", "--quiet"),
            *("--confidence", "--confidence-n", given.resamples),
        ],
        "signtext": [*score, "--only", "bleu4,chrf"],
        "signtext, all metrics": score,
    }

    # The first run fills the file cache, and shows that both did the same work.
    theirs, ours, _ = (json.loads(timed(command)[1]) for command in commands.values())
    for name, peer in zip(("bleu4", "chrf"), theirs, strict=True):
        if abs(ours[name] - peer["score"]) > 1e-4:
            sys.exit(f"{name} differs: {ours[name]} against sacrebleu's {peer['score']}")

    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(given.runs):
        for name, command in commands.items():
            seconds[name].append(timed(command)[0])
    print(f"{ours['lines']} lines, {given.resamples} resamples, median of {given.runs} runs")
    medians = {name: statistics.median(runs) for name, runs in seconds.items()}
    for name, runs in seconds.items():
        spread, speed = f"{min(runs):.2f} to {max(runs):.2f}", medians["sacrebleu"] / medians[name]
        print(f"{name:<22}{medians[name]:6.2f} s  ({spread})  {speed:.1f}x")


if __name__ == "__main__":
    main()
