"""Translation without glosses on a composed corpus (SOURCE), at about equal processor time."""

from pathlib import Path

from experiments import parser_of, print_table, scored, trained, with_interval, within

from signtext.bundle.description import read_description

HANDS = {"input": "hands", "training.dev_metric": "bleu4", "training.patience": 100}
# The paper's schedule, shrunk to the steps that there is time for.
TARRES = within(
    "training", steps=1400, warmup=150, cycle=0, dev_every=200, dev_beam=1, precision="auto"
)
TUNED = within("training", steps=2000, dev_every=200)
ROWS = {
    "tarres2023": ("tarres2023", TARRES),
    "gloss-free": ("gloss-free", TUNED),
    "gloss-free-rephrased": ("gloss-free", TUNED),
    "t5-small": ("pretrained-decoder", within("training", steps=650, dev_every=325)),
}


def first_reaching(folder, seconds, score):
    """The processor seconds to a dev score, with a run's time spread evenly over its steps."""
    history = read_description(folder).history
    steps = [scoring.step for scoring in history if scoring.dev_score >= score]
    return seconds * steps[0] / history[-1].step if steps else float("nan")


def main():
    parser = parser_of(__doc__)
    parser.add_argument("--paraphrases", type=Path, help="From `signtext rephrase SOURCE`.")
    parser.add_argument("--oracle", default="synonyms", help="The rephraser at test time.")
    given, lines, seconds = parser.parse_args(), [], {}
    for name in given.only or ROWS:
        recipe, settings = ROWS[name]
        if name.endswith("rephrased"):
            settings = settings | {"paraphrases": given.paraphrases}
        seconds[name] = trained(given.work / name, recipe, given.source, HANDS | settings)
    if given.only:
        return
    for name in ROWS:
        options = ["--protocol", "tarres2023", "--oracle", given.oracle]
        scores = scored(given.work / name, given.source, "test", *options)["scores"]
        [oracle] = [row for label, row in scores.items() if "oracle" in label]
        cells = [
            with_interval(row, m) for row in (scores["text"], oracle) for m in ("bleu4", "rbleu")
        ]
        swapped = scores["text, inputs swapped"]["bleu4"]
        lines.append([name, *cells, f"{swapped:.1f}", f"{seconds[name] / 60:.0f}"])
    header = ["BLEU", "rBLEU", "Oracle BLEU", "Oracle rBLEU", "Swapped BLEU", "Core-minutes"]
    print_table(["Composed test", *header], lines)
    print(scores["text"]["signature"], oracle["signature"], sep="\n")
    best = max(each.dev_score for each in read_description(given.work / "tarres2023").history)
    for name in ("tarres2023", "gloss-free"):
        taken = first_reaching(given.work / name, seconds[name], best)
        print(f"{name} reached dev BLEU {best:.2f} after {taken:.0f} processor seconds")


if __name__ == "__main__":
    main()
