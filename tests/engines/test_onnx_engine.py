"""torch is the oracle: the same weights, run by ONNX Runtime, must give the same results."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import signtext
from signtext import SigntextError
from signtext.bundle.finding import find_model
from signtext.bundle.loading import Stored
from signtext.decoding.beam import beam_search, forced_decoding
from signtext.engines.engine import graphs_of
from signtext.engines.export import export_graphs
from signtext.engines.onnx_engine import OnnxEngine
from signtext.engines.torch_engine import TorchEngine
from signtext.models.network import Network
from signtext.models.settings import NetworkSettings, SearchSettings, Sizes

ROWS = 6
KINDS = {
    "transformer": ({}, 0),
    "with a gloss head": ({"convolutions": 1, "gloss_head": "ctc", "rows_per_step": 2}, ROWS),
    "normalised words": ({"normalise_words": True, "row_embedding": "scaled"}, ROWS),
    "luong": ({"encoder": "gru", "decoder": "gru"}, 0),
    "no attention": ({"encoder": "gru", "decoder": "gru", "attention": "none"}, 0),
    "bahdanau": (
        {"encoder": "lstm", "decoder": "lstm", "attention": "bahdanau", "direction": "both"}
        | {"row_embedding": "standardised"},
        ROWS,
    ),
    "recurrent encoder": ({"encoder": "lstm", "row_embedding": "linear"}, ROWS),
    "recogniser": ({"encoder_layers": 0, "decoder_layers": 0, "gloss_head": "spans"}, ROWS),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_network_gives_what_torch_gives(kind, tmp_path):
    parts, width = KINDS[kind]
    torch.manual_seed(0)
    network = Network(NetworkSettings(width=16, feed_forward=16, **parts), Sizes(width, 2, 12, 7))
    # Fresh biases and norms are all alike, which would hide a graph that mixed them up.
    for tensor in network.eval().state_dict().values():
        tensor += 0.1 * torch.randn_like(tensor)
    for name, content in export_graphs(network):
        (tmp_path / name).write_bytes(content)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    graphs = {name: tmp_path / name for name in graphs_of(network.settings)}
    int8 = graphs | {path.stem: path for path in tmp_path.glob("*.int8")}
    rng = np.random.default_rng(0)
    sources = [
        np.float32(rng.normal(size=(length, width))) if width else rng.integers(4, 12, length)
        for length in (23, 1, 7, 4)
    ]

    def results(engine):
        encoded = engine.encode(sources)
        states, found = encoded.memory[0, : engine.steps_of(sources[0])], []
        if network.gloss_head:
            found += [engine.signing(states), engine.glosses(states) / 16]
        else:
            found.append(engine.familiarity(states))
        if network.decoder:
            totals, attention = forced_decoding(engine, encoded, [np.array([5, 7, 3])] * 4, True)
            found += [totals / 3, 0 if attention is None else attention]
        return np.concatenate(
            [encoded.memory[:, : encoded.mask.shape[1]][encoded.mask], *found], None
        )

    ours, theirs = (
        OnnxEngine(network.settings, network.sizes, graphs, weights),
        TorchEngine(network),
    )
    np.testing.assert_allclose(results(ours), results(theirs), atol=1e-4)
    rounded = results(OnnxEngine(network.settings, network.sizes, int8, weights))
    assert 0 < np.abs(rounded - results(theirs)).mean() < 0.03
    if network.decoder:
        beams = (
            beam_search(engine, engine.encode(sources), [9, 3, 5, 2], SearchSettings(beam=4))
            for engine in (ours, theirs)
        )
        one, other = ([[each.tokens for each in beam] for beam in found] for found in beams)
        assert one == other


LINES = ["MORGEN REGEN", "NORD WIND STARK", "SONNE", "HEUTE NACHT MINUS FUENF GRAD ALPEN", "SUED"]


@pytest.mark.parametrize("engine", ["onnx", "onnx-int8"])
@pytest.mark.slow
def test_a_sentences_reading_is_the_same_to_the_last_bit_whatever_its_neighbours(engine):
    stage = signtext.load("dgs-weather", engine=engine).model.stages[0]
    lines = [tuple(line.split()) for line in LINES]
    assert stage.run(lines) == [stage.run([line])[0] for line in lines]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["asl", "dgs-weather"])
def test_the_built_in_graphs_give_what_todays_torch_modules_give(name):
    inputs = {"asl": ["WE WRITE", "MY FAMILY I LOVE", "YES"], "dgs-weather": LINES}[name]
    example = Path(__file__).parents[2] / "examples" / "synthetic-sentence.pose"
    said = []
    for translator in (signtext.load(name, "cpu", engine=each) for each in ("onnx", "torch")):
        said.append(translator.translate_glosses(inputs))
        said[-1] += translator.translate(example) if translator.description.front_end else []
    for ours, theirs in zip(*said, strict=True):
        assert (ours.text, ours.sure, ours.end) == (theirs.text, theirs.sure, theirs.end)
        assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-3)


def outside(tensor):
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="README.md")


def names_a_file(model):
    outside(model.graph.initializer.add(name="stolen", dims=[4], data_type=onnx.TensorProto.UINT8))


def hides_a_file_in_a_constant(model):
    outside(next(n for n in model.graph.node if n.op_type == "Constant").attribute[0].t)


def has_a_custom_operator(model):
    model.graph.node[-1].domain = "ai.onnx.contrib"


def loads_a_compiled_context(model):
    model.graph.node.add(op_type="EPContext", domain="com.microsoft")


def nests_a_graph(model):
    model.graph.node[-1].attribute.add(name="body").g.name = "inner"


def defines_a_function(model):
    model.functions.add(name="Add")


def is_of_a_later_version(model):
    model.model_version += 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (names_a_file, "data that is not in the weights"),
        (hides_a_file_in_a_constant, "names a file"),
        (has_a_custom_operator, "uses the operator ai.onnx.contrib"),
        (loads_a_compiled_context, "uses the operator com.microsoft.EPContext"),
        (nests_a_graph, "holds a graph"),
        (defines_a_function, "operators of its own"),
        (is_of_a_later_version, "not of a version"),
    ],
)
def test_a_graph_that_could_do_more_than_ours_is_refused(change, cause, tmp_path):
    stored = Stored.read(find_model("dgs-weather"))
    model = onnx.load(stored.graphs(0)["encode"], load_external_data=False)
    change(model)
    (path := tmp_path / "changed.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(SigntextError, match=cause):
        OnnxEngine(
            stored.description.stages[0].network,
            stored.sizes(0),
            {"encode": path},
            stored.weights(0),
        )


def test_the_file_that_a_weight_names_is_never_read(tmp_path, monkeypatch):
    folder = shutil.copytree(find_model("dgs-weather"), tmp_path / "model")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "noise").write_bytes(np.random.default_rng(0).bytes(2_000_000))
    for path in folder.glob("graphs/*.onnx"):
        model = onnx.load(path, load_external_data=False)
        for entry in (each for tensor in model.graph.initializer for each in tensor.external_data):
            entry.value = "noise"
        path.write_bytes(model.SerializeToString())
    said = (signtext.load(each).translate_glosses("SONNE") for each in (folder, "dgs-weather"))
    assert next(said) == next(said)


@pytest.mark.parametrize("content", [b"", b"not a graph", "half"])
def test_a_damaged_graph_is_named(content, tmp_path):
    folder = shutil.copytree(find_model("dgs-weather"), tmp_path / "model")
    path = folder / "graphs" / "0.step.onnx"
    path.write_bytes(path.read_bytes()[:20_000] if content == "half" else content)
    with pytest.raises(SigntextError, match=r"0\.step\.onnx: cannot be run.*signtext export"):
        signtext.load(folder).translate_glosses("SONNE")


@pytest.mark.parametrize("cause", ["glosses do not fit", "subwords do not fit", "a larger network"])
def test_a_description_that_does_not_fit_the_weights_is_refused(cause, tmp_path):
    folder = shutil.copytree(find_model("asl"), tmp_path / "model")
    described = json.loads((folder / "model.json").read_bytes())
    if "glosses" in cause:
        described["glosses"].append("NEW")
    elif "subwords" in cause:
        shutil.copy(find_model("dgs-weather") / "subwords.model", folder)
    else:
        described["stages"][0]["network"]["rows_per_step"] = 10**9
    (folder / "model.json").write_text(json.dumps(described))
    with pytest.raises(SigntextError, match=cause):
        signtext.load(folder, engine="onnx")


def test_a_graph_is_never_read_in_the_runtimes_other_format(tmp_path):
    folder = shutil.copytree(find_model("dgs-weather"), tmp_path / "model")
    path = folder / "graphs" / "0.encode.onnx"
    # A harmless doc_string, whose last four bytes are that format's mark.
    path.write_bytes(b"\x32\x06abORTM" + path.read_bytes())
    assert signtext.load(folder).translate_glosses("SONNE")[0].text
