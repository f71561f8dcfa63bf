"""Checks the wiring from pixels to text and to glosses, by learning eight clips by heart.

SOURCE is PHOENIX-2014T with some of its videos. The scores are on the training clips themselves:
they say nothing of accuracy.
"""

from dataclasses import replace

import torch
from experiments import parser_of, print_table, scored, signtext, trained, within

from signtext import load
from signtext.corpora.manifest import read_corpus, write_corpus
from signtext.models.backbones.backbone import Backbone

CLIPS = 8
SHARED = within("backbone", name="resnet18.a1_in1k", size=64, trained_stages="all")
SHARED |= {"rate": 12.5} | within("network", width=128, dropout=0, row_embedding="standardised")
SHARED |= within("training", sentences=4, warmup=10, learning_rate=3e-3, pretrained_share=0.02)
SHARED |= within(
    "training", final_share=0, precision="auto", averaging=0, vary_clips="false", schedule="cosine"
)
ROWS = {
    "s2t": within("network", encoder_layers=1, decoder_layers=1) | {"training.steps": 120},
    "s2g": {"training.steps": 160},
}
# The recipe as it stands: AlexNet on 227 x 227 pixels, but with no download.
ALEXNET = {"backbone.weights": "untrained"} | within(
    "training", steps=3, final_share=0, precision="auto"
)


def eight_clips(source, work):
    if not (work / "eight").exists():
        signtext("prepare", "phoenix14t", source, "--output", work / "phoenix")
        corpus = read_corpus(work / "phoenix")
        clips = [clip for clip in corpus.splits["train"] if clip.media][:CLIPS]
        write_corpus(work / "eight", replace(corpus.info, name="eight clips"), {"train": clips})
    return work / "eight"


def changed(folder, weights):
    """How many of the CNN's weight tensors differ from those that it began with."""
    learnt = load(folder).model.backbone
    start = Backbone(learnt.settings)
    start.load_published(weights)
    pairs = list(zip(start.parameters(), learnt.parameters(), strict=True))
    return f"{sum(not torch.equal(*pair) for pair in pairs)} of {len(pairs)}"


def main():
    given, lines = parser_of(__doc__).parse_args(), []
    corpus = eight_clips(given.source, given.work)
    for name in given.only or [*ROWS, "alexnet"]:
        folder = given.work / name
        if name == "alexnet":
            seconds = trained(folder, "camgoz2018-s2t", corpus, ALEXNET)
            lines.append([name, "", "", "", changed(folder, "untrained"), f"{seconds / 60:.1f}"])
            continue
        seconds = trained(folder, f"camgoz2018-{name}", corpus, SHARED | ROWS[name])
        scores = scored(folder, corpus, "train")["scores"]
        side, metric = ("text", "bleu4") if name == "s2t" else ("glosses", "wer")
        own, swapped = scores[side][metric], scores[f"{side}, inputs swapped"][metric]
        lines.append([name, metric, own, swapped, changed(folder, None), f"{seconds / 60:.1f}"])
    header = ["Row", "Metric", "Own video", "Swapped", "CNN tensors changed", "Core-minutes"]
    print_table(header, lines)


if __name__ == "__main__":
    main()
