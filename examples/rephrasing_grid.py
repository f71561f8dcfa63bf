"""Cross rephrasers of the training text with rephrasers of the output, and print one table.

    python examples/rephrasing_grid.py CORPUS tarres2023 --output grid --no-filter --split test \\
        --rephraser model:openai-community/gpt2 --rephraser api:MODEL

It trains one plain model and one for each rephraser, and scores each model as it is and with each
rephraser as an oracle. Run the same command again to resume: no sentence is rephrased twice and no
step is trained twice.
"""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from signtext.metrics.measurement import LABELS


def signtext(*arguments: object) -> str:
    """What the command prints. If it fails, so does this script."""
    words = list(map(str, arguments))
    print("$ signtext", shlex.join(words), file=sys.stderr)
    done = subprocess.run(
        [sys.executable, "-m", "signtext", *words], stdout=subprocess.PIPE, encoding="utf-8"
    )
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def file_name(rephraser: str) -> str:
    digest = hashlib.sha256(rephraser.encode()).hexdigest()[:6]
    return re.sub(r"\W+", "-", rephraser)[:60] + f"-{digest}"


def grid(options: argparse.Namespace) -> dict[str, dict]:
    """Each model's evaluation, by what rephrased its training text."""
    corpus, output = options.corpus, options.output
    device = ["--device", options.device]
    rephrasing = [*device, "--filter" if options.filter else "--no-filter"]
    rephrasers = list(dict.fromkeys(options.rephraser))

    # All rephrasing comes first, so that a wrong name or key shows before hours of training.
    models = {"none": (output / "plain", [])}
    for rephraser in rephrasers:
        name = file_name(rephraser)
        file = output / f"{name}.jsonl"
        signtext("rephrase", corpus, "--backend", rephraser, "--output", file, *rephrasing)
        models[rephraser] = output / name, [f"paraphrases={file}"]

    scoring = [f"--oracle={rephraser}" for rephraser in rephrasers]
    scoring += ["--split", options.split, "--keep-paraphrases", output / "outputs", "--json"]
    results = {}
    for name, (model, own) in models.items():
        settings = [f"--set={setting}" for setting in [*options.set, *own]]
        signtext("train", options.recipe, "--corpus", corpus, "--output", model, *settings, *device)
        results[name] = json.loads(signtext("evaluate", model, corpus, *scoring, *rephrasing))
    return results


def table(results: dict[str, dict]) -> str:
    first, *_ = results.values()
    _, *rephrasers = results
    rows = {"none": "text"} | {
        f"{name} (oracle)": f"text, oracle with {name}" for name in rephrasers
    }
    metrics = [name for name in ("bleu4", "rbleu") if name in first["scores"]["text"]]
    lines = [
        ["Training text rephrased by", "Output rephrased by", *(LABELS[name] for name in metrics)],
        ["---"] * (2 + len(metrics)),
    ]
    for trained, result in results.items():
        for tested, row in rows.items():
            lines.append([trained, tested, *(cell(result["scores"][row], m) for m in metrics)])
    caption = (
        f"{first['corpus']}, {first['split']}, with 95% intervals. An oracle keeps whichever of "
        "an output and its paraphrases best fits the reference: it is no translator's score."
    )
    return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", caption])


def cell(scores: dict, metric: str) -> str:
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.2f} [{low:.2f}, {high:.2f}]"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recipe", help="a preset or a TOML file")
    parser.add_argument("--output", type=Path, required=True, help="for paraphrases and models")
    parser.add_argument(
        "--rephraser", action="append", required=True, help="as for rephrase --backend; repeat it"
    )
    parser.add_argument("--filter", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--device", default="auto")
    print(table(grid(parser.parse_args())))


if __name__ == "__main__":
    main()
