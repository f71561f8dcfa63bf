"""The four set-ups of Camgoz et al. (2018) on a composed corpus (SOURCE), from hand landmarks."""

import shutil

from camgoz2018 import small
from experiments import parser_of, print_table, scored, trained, with_interval, within

TRANSLATOR = small(batch=128, steps=700)
HANDS = {"input": "hands"} | within("network", row_embedding="parts")
END_TO_END = small(batch=48, steps=2000) | HANDS | {"network.attention": "luong"}
END_TO_END |= within("network", rows_per_step=4, convolutions=1, dropout=0.05)
RECOGNISER = HANDS | within("network", width=256, dropout=0.1, gloss_head="spans", convolutions=1)
RECOGNISER |= within("network", feed_forward=512) | {"search.prior_weight": 0.8}
RECOGNISER |= within("training", sentences=64, steps=1600, drills=0.8, dev_every=800, warmup=50)
RECOGNISER |= within("training", optimizer="muon", learning_rate=6e-3, averaging=0.99)
CASCADE = RECOGNISER | within("cascade", **TRANSLATOR)
ROWS = {
    "g2t": TRANSLATOR,
    "s2t": END_TO_END | {"network.feed_forward": 384},
    "s2g-g2t": CASCADE,
    "s2g2t": CASCADE,
}
# A row starts from the very network that an earlier one trained.
SHARED = {"s2g-g2t": ("g2t", "translator"), "s2g2t": ("s2g-g2t", "recogniser")}


def main():
    given, lines = parser_of(__doc__).parse_args(), []
    for name in given.only or ROWS:
        folder = given.work / name
        if name in SHARED and not folder.exists():
            donor, network = SHARED[name]
            if (
                checkpoint := given.work / donor / "checkpoints" / f"{network}.safetensors"
            ).exists():
                (folder / "checkpoints").mkdir(parents=True)
                shutil.copy(checkpoint, folder / "checkpoints")
        seconds = trained(folder, f"camgoz2018-{name}", given.source, ROWS[name])
        scores = scored(folder, given.source, "test")["scores"]
        wer = with_interval(scores["glosses"], "wer") if "glosses" in scores else ""
        text, swapped = scores["text"], scores["text, inputs swapped"]["bleu4"]
        bleu, minutes = with_interval(text, "bleu4"), f"{seconds / 60:.0f}"
        lines.append([name, wer, bleu, f"{text['rouge_l']:.1f}", f"{swapped:.1f}", minutes])
    header = ["Composed test", "Gloss WER", "BLEU-4", "ROUGE-L", "Swapped BLEU-4", "Core-minutes"]
    print_table(header, lines)
    print(text["signature"])


if __name__ == "__main__":
    main()
