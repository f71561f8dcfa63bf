"""Against the paper's equations, written out a step at a time."""

import numpy as np
import pytest
import torch

from signtext.decoding.beam import forced_decoding
from signtext.engines.torch_engine import TorchEngine
from signtext.models.network import Network, Sizes
from signtext.models.settings import NetworkSettings


def gru(x, h, weight_ih, weight_hh, bias_ih, bias_hh):
    (xr, xz, xn), (hr, hz, hn) = (
        (weight_ih @ x + bias_ih).chunk(3),
        (weight_hh @ h + bias_hh).chunk(3),
    )
    update = (xz + hz).sigmoid()
    return (1 - update) * (xn + (xr + hr).sigmoid() * hn).tanh() + update * h


def through(layers, x, states):
    for index, layer in enumerate(layers):
        states[index] = gru(x, states[index], *layer.parameters())
        x = x + states[index] if index else states[index]
    return x


@pytest.mark.parametrize(
    ("attention", "tanh"), [("none", True), ("luong", True), ("luong", False), ("bahdanau", True)]
)
@torch.no_grad()
def test_the_network_is_the_papers(attention, tanh):
    torch.manual_seed(0)
    parts = {"encoder": "gru", "decoder": "gru", "encoder_layers": 3, "decoder_layers": 3}
    settings = NetworkSettings(width=8, attention=attention, attention_tanh=tanh, **parts)
    network = Network(settings, Sizes(tokens=12)).eval()
    decoder, attend = network.decoder, network.decoder.source_attention
    source, target = np.array([5, 9, 4, 7, 11]), torch.tensor([2, 6, 8, 5])

    states = [torch.zeros(8)] * 3
    backwards = decoder.source_embedding(torch.tensor(source)).flip(0)
    outputs = torch.stack([through(network.encoder.layers, x, states) for x in backwards]).flip(0)
    vector, logits, maps = torch.zeros(8), [], []
    for word in decoder.embedding(target):
        vector = through(decoder.layers, torch.cat([word, vector]) if attend else word, states)
        if attend:
            keys = outputs @ attend.key.weight.T
            scores = keys @ vector
            if attention == "bahdanau":
                scores = (keys + attend.query.weight @ vector).tanh() @ attend.score.weight[0]
            maps.append(scores.softmax(0))
            vector = attend.combine.weight @ torch.cat([maps[-1] @ outputs, vector])
            vector = vector.tanh() if tanh else vector
        logits.append(decoder.output.weight @ vector)

    # Beside a longer sentence, so that it is padded.
    memory, mask = network.read([source, np.arange(4, 12)])
    tokens = target.expand(2, -1)
    torch.testing.assert_close(decoder(tokens, memory, mask)[0], torch.stack(logits))
    engine = TorchEngine(network)
    encoded, written = engine.encode([source, np.arange(4, 12)]), np.array([6, 8, 5, 3])
    _, attention = forced_decoding(engine, encoded, [written, written], attend=True)
    if attend:
        np.testing.assert_allclose(attention[0, :, :5], torch.stack(maps), atol=1e-6)
    else:
        assert attention is None
