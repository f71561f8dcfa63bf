"""The experiments of Camgoz et al. (2018), on their corpus and on a composed one."""

import argparse
import shutil
from pathlib import Path

from benchmarks.accuracy.experiments import (
    scored,
    trained,
    with_interval,
    with_source_and_work,
    within,
)
from benchmarks.results import print_table
from benchmarks.running import command
from signtext.corpora.manifest import read_corpus

LSTM = within("network", encoder="lstm", decoder="lstm")
# Each row: its recipe, what it changes, its batch, and the paper's dev BLEU-4, test BLEU-4 and
# test ROUGE-L.
GLOSS_ROWS = {
    "g2t": ("g2t", {}, 128, (18.78, 18.75, 43.73)),
    "g2t-lstm": ("g2t", LSTM, 128, (16.40, 16.58, 41.92)),
    "g2t-no-attention": ("g2t", {"network.attention": "none"}, 128, (16.29, 16.34, 40.71)),
    "g2t-bahdanau": ("g2t", {"network.attention": "bahdanau"}, 128, (17.99, 17.40, 42.61)),
    "g2t-batch-64": ("g2t", {}, 64, (18.95, 19.06, 44.36)),
    "g2t-batch-32": ("g2t", {}, 32, (19.58, 19.14, 44.52)),
    "g2t-batch-16": ("g2t", {}, 16, (19.52, 19.01, 44.37)),
    "g2t-batch-1": ("g2t", {}, 1, (20.16, 19.26, 45.45)),
}
S2G_G2T, S2G2T = (17.86, 17.79, 43.45), (18.40, 18.13, 43.80)
VIDEO_ROWS = {
    "s2t-no-attention": ("s2t", {"network.attention": "none"}, 1, (9.12, 8.35, 29.70)),
    "s2t-bahdanau": ("s2t", {}, 1, (9.94, 9.58, 31.80)),
    "s2t-luong": ("s2t", {"network.attention": "luong"}, 1, (10.00, 9.00, 30.70)),
    "s2g-g2t": ("s2g-g2t", {}, 1, S2G_G2T),
    "s2g2t": ("s2g2t", {}, 1, S2G2T),
}
SENTENCES, EPOCHS = 7096, 10

HANDS = {"input": "hands"} | within("network", row_embedding="parts")
END_TO_END = HANDS | {"network.attention": "luong"}
END_TO_END |= within("network", rows_per_step=4, convolutions=1, dropout=0.05)
RECOGNISER = HANDS | within("network", width=256, dropout=0.1, gloss_head="spans", convolutions=1)
RECOGNISER |= within("network", feed_forward=512) | {"search.prior_weight": 0.8}
RECOGNISER |= within("training", sentences=64, steps=1600, drills=0.8, dev_every=800, warmup=50)
RECOGNISER |= within("training", optimizer="muon", learning_rate=6e-3, averaging=0.99)
# A row starts from the very network that an earlier one trained.
SHARED = {"s2g-g2t": ("g2t", "translator"), "s2g2t": ("s2g-g2t", "recogniser")}


def small(batch, steps):
    """The paper's network at a size and a rate that a processor trains in minutes."""
    network = within("network", width=192, encoder_layers=2, decoder_layers=2)
    # Muon's rate was chosen with signtext's own decoder, initial weights and loss.
    network |= within("network", attention_tanh=True, scale_embeddings=True, output_dropout=True)
    return (
        network
        | {"search.length_penalty": 1}
        | within(
            "training",
            sentences=batch,
            steps=steps,
            final_share=0,
            initialise_as="own",
            sum_loss=False,
            precision="auto",
            optimizer="muon",
            learning_rate=round(8e-3 * (batch / 128) ** 0.5, 4),
            final_rate=0,
            schedule="cosine",
            warmup=steps // 20,
            weight_decay=0.2,
            label_smoothing=0.1,
            averaging=0.98,
            dev_every=-(-steps // 2),
        )
    )


def settings_of(recipe, changes, batch, exact):
    if exact:
        # The paper's "smaller batch sizes" went on at the lower rate. We take that as under 128.
        steps = 30 * SENTENCES // batch + (slower := 100_000 * (batch < 128))
        longer = {"steps": steps, "final_share": round(slower / steps, 5)}
        training = within("training", sentences=batch, dev_every=SENTENCES // batch // 2, **longer)
        return changes | (training if recipe == "g2t" else {})
    # A step of one sentence costs a fifth of one of 128, so that row gets a single epoch.
    steps = (EPOCHS if batch > 1 else 1) * -(-SENTENCES // batch)
    return small(batch, steps) | changes


def tables(parser: argparse.ArgumentParser) -> None:
    """The tables of Camgoz et al. (2018) on PHOENIX-2014T, beside the paper's figures.

    SOURCE is the release, or a folder of its CSVs. The video rows run where it has every clip.
    """
    with_source_and_work(
        parser, [*GLOSS_ROWS, *VIDEO_ROWS, "given-s2g-g2t", "given-s2g2t", "beams"]
    )
    parser.add_argument("--recognised", type=Path, help="A recogniser's glosses, for the cascades.")
    parser.add_argument("--exact", action="store_true", help="The paper's sizes and rates.")
    given = parser.parse_args()
    work = given.work / ("exact" if given.exact else "small")

    def prepared(name, *options):
        if not (given.work / name).exists():
            command("prepare", "phoenix14t", given.source, "--output", given.work / name, *options)
        return given.work / name

    def wanted(name):
        return not given.only or name in given.only

    def model(name, row, corpus):
        recipe, changes, batch, _ = row
        settings = settings_of(recipe, changes, batch, given.exact or recipe != "g2t")
        return work / name, trained(work / name, f"camgoz2018-{recipe}", corpus, settings)

    def line(name, folder, seconds, corpus, paper):
        dev, test = (scored(folder, corpus, split)["scores"]["text"] for split in ("dev", "test"))
        signatures.add(test["signature"])
        ours = dev["bleu4"], test["bleu4"], test["rouge_l"]
        pairs = [f"{our:.2f} ({their:.2f})" for our, their in zip(ours, paper, strict=True)]
        return [name, *pairs, f"{seconds / 60:.1f}"]

    corpus, lines, signatures = prepared("phoenix"), [], set()
    filmed = all(clip.media for clip in read_corpus(corpus).splits["train"])
    for name, row in (GLOSS_ROWS | (VIDEO_ROWS if filmed else {})).items():
        if wanted(name):
            lines.append(line(name, *model(name, row, corpus), corpus, row[-1]))
    # The paper's best gloss row is batch 1, which only the exact run trains to the end.
    best = "g2t-batch-1" if given.exact else "g2t"
    if given.recognised:
        seen = prepared("recognised", "--recognised-glosses", given.recognised)
        for name, folder, taught_by, paper in [
            ("given-s2g-g2t", best, corpus, S2G_G2T),
            ("given-s2g2t", "given-s2g2t", seen, S2G2T),
        ]:
            if wanted(name):
                lines.append(line(name, *model(folder, GLOSS_ROWS[best], taught_by), seen, paper))
    header = ["Row (paper)", "Dev BLEU-4", "Test BLEU-4", "Test ROUGE-L", "Core-minutes"]
    print_table(header, lines)
    if wanted("beams"):
        folder, _ = model(best, GLOSS_ROWS[best], corpus)
        swept = scored(folder, corpus, "dev", "--beams", "1,2,3,4,5,10", name="beams")["scores"]
        rows = [[name, scores["bleu4"]] for name, scores in swept.items() if "beam" in name]
        print_table(["Width", "Dev BLEU-4"], rows)
    print(*signatures, sep="\n")
    if not filmed:
        print("The video rows were not run: SOURCE lacks some training clips.")


def set_ups(parser: argparse.ArgumentParser) -> None:
    """The four set-ups of Camgoz et al. (2018), from the hands of a composed corpus (SOURCE)."""
    translator = small(batch=128, steps=700)
    cascade = RECOGNISER | within("cascade", **translator)
    rows = {
        "g2t": translator,
        "s2t": small(batch=48, steps=2000) | END_TO_END | {"network.feed_forward": 384},
        "s2g-g2t": cascade,
        "s2g2t": cascade,
    }
    given, lines = with_source_and_work(parser).parse_args(), []
    for name in given.only or rows:
        folder = given.work / name
        if name in SHARED and not folder.exists():
            donor, network = SHARED[name]
            if (
                checkpoint := given.work / donor / "checkpoints" / f"{network}.safetensors"
            ).exists():
                (folder / "checkpoints").mkdir(parents=True)
                shutil.copy(checkpoint, folder / "checkpoints")
        seconds = trained(folder, f"camgoz2018-{name}", given.source, rows[name])
        scores = scored(folder, given.source, "test")["scores"]
        wer = with_interval(scores["glosses"], "wer") if "glosses" in scores else ""
        text, swapped = scores["text"], scores["text, inputs swapped"]["bleu4"]
        bleu, minutes = with_interval(text, "bleu4"), f"{seconds / 60:.0f}"
        lines.append([name, wer, bleu, f"{text['rouge_l']:.1f}", f"{swapped:.1f}", minutes])
    header = ["Composed test", "Gloss WER", "BLEU-4", "ROUGE-L", "Swapped BLEU-4", "Core-minutes"]
    print_table(header, lines)
    print(text["signature"])
