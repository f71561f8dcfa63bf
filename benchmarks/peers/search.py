"""Beam 5 from glosses to text. Every side searches the weights of `dgs-weather`.

A peer only cuts its input into subwords, searches, and joins the best hypothesis, so that is what
our search is timed on. A row of its own has the whole of `translate_glosses` at the same beam,
which adds the meaning guard, truecasing and confidence.

Test is only timed, and its outputs compared; BLEU is dev's. The sides end their beams by different
rules, so a few outputs differ.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

import signtext
from benchmarks.peers.comparing import Row, peer_result
from benchmarks.peers.sides.timing import one_at_a_time, time_search
from benchmarks.peers.tasks import bleu, phoenix
from benchmarks.running import in_new_process
from signtext.bundle.finding import find_model
from signtext.bundle.loading import Stored
from signtext.models.layers import sinusoids
from signtext.models.settings import SearchSettings

MODEL, BEAM, ALONE, LONGEST = "dgs-weather", 5, 100, 100
WAYS = {"together": "the test set", "alone": "one sentence at a time"}
_POSITIONS = 512


def ctranslate2(options):
    race = _Race(options)
    theirs = race.theirs("ctranslate2", "float32")
    compared = partial(race.rows, "CTranslate2, float32", theirs)
    yield from compared("Beam 5, float32", _search_alone, "onnx", together=1.2, alone=0.8)
    yield from compared("All of `translate_glosses`, beam 5, float32", _whole, "onnx")
    theirs = race.theirs("ctranslate2", "int8")
    compared = partial(race.rows, "CTranslate2, int8", theirs)
    yield from compared("Beam 5, int8", _search_alone, "onnx-int8", together=1)


def joeynmt(options):
    race = _Race(options)
    compared = partial(race.rows, "JoeyNMT, float32", race.theirs("joeynmt", "float32"))
    yield from compared("Beam 5, float32", _search_alone, "onnx", together=10, alone=10)


class _Race:
    """The sentences and weights that every side is given."""

    def __init__(self, options):
        self._options, self._corpus = options, phoenix(options)
        stored = Stored.read(find_model(MODEL))
        network, writing = stored.network(0), stored.vocabulary.writing
        self._job = {
            "weights": options.work / "weights.npz",
            "subwords": stored.folder / "subwords.model",
            "network": network.settings.model_dump(),
            "epsilon": network.decoder.norm.eps,
            "beam": BEAM,
            "longest": LONGEST,
            "cores": options.cores,
            **self._sentences(lambda glosses: writing.spell(glosses).lower()),
        }
        _save_weights(network, self._job["weights"])

    def theirs(self, peer, precision):
        job = self._job | {"precision": precision}
        return peer_result(self._options, f"{peer}_search", job, MODEL)

    def rows(self, peer, theirs, work, measure, engine, **targets):
        ours = in_new_process(measure, engine, self._sentences(tuple))
        for way, title in WAYS.items():
            sides = theirs[way], ours[way]
            rates = [len(side["test"]) / side["seconds"] for side in sides]
            figures = *rates, "sentences/s", rates[1] / rates[0]
            yield Row(f"{work}: {title}", peer, *figures, self._accuracy(sides), targets.get(way))

    def _sentences(self, written):
        most, splits = self._options.sentences, self._corpus.splits
        counts = {"together": most, "alone": min(ALONE, most or ALONE)}
        return {
            way: {s: [written(clip.glosses) for clip in splits[s][:count]] for s in ("dev", "test")}
            for way, count in counts.items()
        }

    def _accuracy(self, sides):
        clips = self._corpus.splits["dev"][: len(sides[0]["dev"])]
        scores = [bleu(side["dev"], clips, self._corpus) for side in sides]
        theirs, ours = ([text.lower() for text in side["test"]] for side in sides)
        same = sum(one == other for one, other in zip(theirs, ours, strict=True)) / len(ours)
        about = f"dev BLEU-4 on {len(clips)}: {scores[0]:.2f}; ours {scores[1]:.2f}"
        return f"{about}; {same:.0%} of outputs identical"


def _translator(engine):
    """It has a plain beam search, without the reranking that the model does by default."""
    translator = signtext.load(MODEL, "cpu", raw=True, engine=engine)
    [stage] = translator.model.stages
    stage = replace(stage, search=SearchSettings(beam=BEAM))
    translator.model = replace(translator.model, stages=(stage,))
    return translator


def _search_alone(engine, sentences):
    return _timed(_translator(engine).model.stages[0].search_texts, sentences)


def _whole(engine, sentences):
    translate = _translator(engine).translate_glosses
    return _timed(lambda lines: [segment.text for segment in translate(lines)], sentences)


def _timed(translate, sentences):
    return {
        "together": time_search(translate, sentences["together"]),
        "alone": time_search(one_at_a_time(translate), sentences["alone"]),
    }


def _save_weights(network, path):
    """A Transformer's weights under plain names, for the peers to load."""
    state = network.state_dict()
    embedding = state["decoder.embedding.weight"]
    positions = sinusoids(torch.arange(_POSITIONS)[:, None], embedding.shape[1])
    plain = {"embedding": embedding, "positions": positions}

    def take(ours, *names):
        """Several names share a matrix's rows equally."""
        for kind in ("weight", "bias"):
            parts = state[f"{ours}.{kind}"].chunk(len(names))
            plain.update({f"{name}.{kind}": part for name, part in zip(names, parts, strict=True)})

    attentions = {
        "encoder": {"self": ""},
        "decoder": {"self": "self_", "source": "source_"},
    }
    for side, prefixes in attentions.items():
        take(f"{side}.norm", f"{side}.norm")
        for index in range(getattr(network.settings, f"{side}_layers")):
            layer, name = f"{side}.layers.{index}", f"{side}.{index}"
            for kind, prefix in prefixes.items():
                take(f"{layer}.{prefix}norm", f"{name}.{kind}.norm")
                for parts in (["query"], ["key", "value"], ["output"]):
                    names = [f"{name}.{kind}.{part}" for part in parts]
                    take(f"{layer}.{prefix}attention.{'_'.join(parts)}", *names)
            for place, part in ((0, "norm"), (1, "in"), (3, "out")):
                take(f"{layer}.feed_forward.{place}", f"{name}.feed_forward.{part}")
    np.savez(path, **{name: tensor.numpy() for name, tensor in plain.items()})
