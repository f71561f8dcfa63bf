"""Beam 5 from glosses to text. Every side searches the weights of `dgs-weather`.

Test is only timed, and its outputs compared; BLEU is dev's. The sides end their beams by different
rules, so a few outputs differ. Search is in float32 on every side; int8 is for comparison.
"""

from dataclasses import replace

import torch

from beside.common import Row
from beside.running import our_result, peer_result
from beside.sides.timing import one_at_a_time, time_search
from beside.tasks import bleu, phoenix
from beside.weights import save_weights
from signtext.bundle.finding import find_model
from signtext.models.settings import SearchSettings
from signtext.translation.model import load_model

MODEL, BEAM, ALONE, LONGEST = "dgs-weather", 5, 100, 100
WAYS = {"together": "Beam 5 over the test set", "alone": "Beam 5, one sentence at a time"}
# A peer, its precision, and our target.
PEERS = [
    ("JoeyNMT", "float32", "10x"),
    ("CTranslate2", "float32", "1x"),
    ("CTranslate2", "int8", ""),
]


def our_stage():
    stage = load_model(find_model(MODEL), torch.device("cpu")).stages[0]
    return replace(stage, search=SearchSettings(beam=BEAM))


def timed_search(sentences):
    stage = our_stage()

    def translate(glosses):
        return [reading.text for reading in stage.run(glosses)]

    return {
        "together": time_search(translate, sentences["together"]),
        "alone": time_search(one_at_a_time(translate), sentences["alone"]),
    }


def search(options):
    corpus, stage = phoenix(options), our_stage()
    counts = {"together": options.sentences, "alone": min(ALONE, options.sentences or ALONE)}

    def sentences(written):
        return {
            way: {
                split: [written(clip.glosses) for clip in corpus.splits[split][:count]]
                for split in ("dev", "test")
            }
            for way, count in counts.items()
        }

    job = {
        "weights": options.work / "weights.npz",
        "subwords": find_model(MODEL) / "subwords.model",
        "network": stage.network.settings.model_dump(),
        "epsilon": stage.network.decoder.norm.eps,
        "beam": BEAM,
        "longest": LONGEST,
        "cores": options.cores,
        **sentences(lambda glosses: stage.vocabulary.writing.spell(glosses).lower()),
    }
    save_weights(stage.network, job["weights"])
    ours = our_result(timed_search, sentences(tuple))
    for peer, its, target in PEERS:
        theirs = peer_result(options, f"{peer.lower()}_search", job | {"precision": its}, MODEL)
        for way, work in WAYS.items():
            sides = theirs[way], ours[way]
            rates = [len(side["test"]) / side["seconds"] for side in sides]
            figures = *rates, "sentences/s", rates[1] / rates[0], target
            yield Row(f"{work}, float32", f"{peer}, {its}", *figures, _accuracy(sides, corpus))


def _accuracy(sides, corpus):
    clips = corpus.splits["dev"][: len(sides[0]["dev"])]
    scores = [bleu(side["dev"], clips, corpus) for side in sides]
    theirs, ours = ([text.lower() for text in side["test"]] for side in sides)
    same = sum(one == other for one, other in zip(theirs, ours, strict=True)) / len(ours)
    return f"dev BLEU-4 {scores[0]:.1f}; ours {scores[1]:.1f}; {same:.0%} of outputs identical"
