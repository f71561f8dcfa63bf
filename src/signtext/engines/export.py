"""Tracing a torch network into the ONNX graphs that `OnnxEngine` runs."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from signtext.engines.engine import INT8_GRAPHS
from signtext.engines.onnx_engine import GRAPHS_VERSION
from signtext.models.batching import DecoderState
from signtext.models.network import Network
from signtext.system.plugins import require

onnx = require("onnx", "train")

_OPSET = 17
# The example's sizes differ from each other and from 1, so that none is mistaken for a constant.
_SENTENCES, _HYPOTHESES, _STEPS = 2, 3, 5
# With 7-bit weights, the sums of a processor that lacks VNNI cannot overflow.
_WEIGHT_LEVELS, _INPUT_LEVELS = 63, 127


@torch.no_grad()
def export_graphs(network: Network) -> Iterator[tuple[str, bytes]]:
    """Each graph's name and content. The network is on the CPU."""
    for name, function, inputs, outputs in _functions(network):
        model = _traced(network, function, inputs, outputs)
        yield name, model.SerializeToString()
        if name in INT8_GRAPHS:
            _quantise(model.graph)
            model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
            yield f"{name}.int8", model.SerializeToString()


def _functions(network: Network) -> Iterator[tuple[str, Any, Sequence[Tensor], list[str]]]:
    """Each graph's name, its function, example inputs and the names of its outputs."""
    source = torch.ones(_SENTENCES, _STEPS, dtype=torch.long)
    if width := network.sizes.row_width:
        source = torch.ones(_SENTENCES, _STEPS * network.settings.rows_per_step, width)
    mask = torch.ones(_SENTENCES, _STEPS, dtype=torch.bool)
    yield "encode", network.encode, [source, mask], ["memory"]
    memory = network.encode(source, mask)
    if head := network.gloss_head:
        yield "signing", head.signing, [memory[0]], ["signing"]
        yield "glosses", head.glosses, [memory[0]], ["glosses"]
    else:
        yield "familiarity", network.familiarity, [memory[0]], ["familiarity"]
    if (decoder := network.decoder) is None:
        return

    def start(memory: Tensor, mask: Tensor) -> list[Tensor]:
        return _flat(decoder.start(memory, mask))

    first: Any = decoder.start(memory, mask)
    names = [f"{part}.{n}" for part in first._fields for n in range(len(getattr(first, part)))]
    yield "start", start, [memory, mask], names

    def step(tokens: Tensor, *tensors: Tensor) -> list[Tensor]:
        given = iter(tensors)
        state = DecoderState(*([next(given) for _ in part] for part in first))
        scores, state, attention = network.step(tokens, state, attend=True)
        return [scores, *state.past, *state.own, *([] if attention is None else [attention])]

    tokens = torch.ones(_SENTENCES, _HYPOTHESES, dtype=torch.long)
    second = network.step(tokens[:, :1], first)[1]
    second = second.reordered(None, torch.arange(_SENTENCES).repeat_interleave(_HYPOTHESES))
    inputs = [tokens, *(tensor.clone() for tensor in _flat(second))]
    yield "step", step, inputs, [f"output.{n}" for n in range(len(step(*inputs)))]


def _flat(state: Any) -> list[Tensor]:
    return [tensor for part in state for tensor in part]


class _Bound(nn.Module):
    def __init__(self, network: Network, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, *inputs: Tensor) -> Any:
        return self._function(*inputs)


def _traced(
    network: Network, function: Callable[..., Any], inputs: Sequence[Tensor], outputs: list[str]
) -> Any:
    """A graph whose weights are references to the tensors of the network's state_dict."""
    names, content = [f"input.{number}" for number in range(len(inputs))], io.BytesIO()
    axes = {
        name: {axis: f"{name}.{axis}" for axis in range(tensor.ndim)}
        for name, tensor in zip(names, inputs, strict=True)
    }
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a tenth of a second a graph, and the newer one several seconds.
        torch.onnx.export(
            _Bound(network, function).eval(),
            tuple(inputs),
            content,  # type: ignore[arg-type]
            input_names=names,
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=_OPSET,
            export_params=False,
            # Otherwise weights that happen to be equal would be merged.
            keep_initializers_as_inputs=True,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(content.getvalue())
    model.model_version, graph = GRAPHS_VERSION, model.graph
    weights = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    for given in [each for each in graph.input if each.name in weights]:
        tensor = graph.initializer.add(
            name=given.name.removeprefix("network."),
            dims=weights[given.name].shape,
            data_type=onnx.TensorProto.FLOAT,
            data_location=onnx.TensorProto.EXTERNAL,
        )
        tensor.external_data.add(key="location", value="weights.safetensors")
        graph.input.remove(given)
    for node in graph.node:
        node.name = ""
        node.input[:] = [name.removeprefix("network.") for name in node.input]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def _quantise(graph: Any) -> None:
    """Turn each product with a weight matrix into an int8 one.

    Each row of the input is scaled by itself, so that a sentence's result does not depend on the
    others in its batch. The weights are rounded by the graph, once, when it is compiled.
    """
    node, weights = onnx.helper.make_node, {tensor.name for tensor in graph.initializer}
    turned = {
        each.output[0]
        for each in graph.node
        if each.op_type == "Transpose" and each.input[0] in weights
    }
    nodes = []
    for old in graph.node:
        if old.op_type != "MatMul" or old.input[1] not in turned:
            nodes.append(old)
            continue
        (x, matrix), [y] = old.input, old.output
        nodes += [
            node("Abs", [matrix], [f"{y}/w1"]),
            node("ReduceMax", [f"{y}/w1"], [f"{y}/w2"], axes=[0], keepdims=0),
            node("Max", [f"{y}/w2", "tiny"], [f"{y}/w3"]),
            node("Div", [f"{y}/w3", "weight levels"], [f"{y}/scales"]),
            node("Div", [matrix, f"{y}/scales"], [f"{y}/w4"]),
            node("Round", [f"{y}/w4"], [f"{y}/w5"]),
            node("Cast", [f"{y}/w5"], [f"{y}/weights"], to=onnx.TensorProto.INT8),
            node("Abs", [x], [f"{y}/x1"]),
            node("ReduceMax", [f"{y}/x1"], [f"{y}/x2"], axes=[-1]),
            node("Max", [f"{y}/x2", "tiny"], [f"{y}/largest"]),
            node("Div", [x, f"{y}/largest"], [f"{y}/x3"]),
            node("QuantizeLinear", [f"{y}/x3", "input step", "zero"], [f"{y}/input"]),
            node(
                "MatMulIntegerToFloat",
                [f"{y}/input", f"{y}/weights", "input step", f"{y}/scales", "zero"],
                [f"{y}/product"],
                domain="com.microsoft",
            ),
            node("Mul", [f"{y}/product", f"{y}/largest"], [y]),
        ]
    constants = {
        "tiny": np.float32(1e-12),
        "weight levels": np.float32(_WEIGHT_LEVELS),
        "input step": np.float32(1 / _INPUT_LEVELS),
        "zero": np.uint8(128),
    }
    graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array(value), name) for name, value in constants.items()
    )
    graph.ClearField("node")
    graph.node.extend(nodes)
