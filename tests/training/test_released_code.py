"""The settings that make the papers' presets behave as the papers' released code does."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional

from signtext.core.clip import Clip
from signtext.corpora.checks.extents import Extent
from signtext.corpora.checks.screening import Needs, input_problems
from signtext.metrics.scoring import measure_text
from signtext.models.initialisation import INITIALISERS
from signtext.models.network import Network, Sizes
from signtext.text.subwords import END, START
from signtext.training.examples import Examples
from signtext.training.learner import batch_loss
from signtext.training.objectives.objective import Example
from signtext.training.objectives.translation import TOKENS
from signtext.training.optimizers import Optimizers
from signtext.training.recipe import load_recipe

WIDTH, TOKEN_COUNT = 64, 200
# Of a standard normal that is cut off at 2, as TensorFlow's documentation gives it.
TRUNCATED = 0.8796


def built(preset, *changes, row_width=0):
    sizes = [f"width={WIDTH}", "encoder_layers=1", "decoder_layers=1", *changes]
    recipe = load_recipe(preset, [f"network.{each}" for each in sizes])
    torch.manual_seed(0)
    network = Network(recipe.network, Sizes(row_width=row_width, tokens=TOKEN_COUNT))
    INITIALISERS[recipe.training.initialise_as](network.untrained_parts())
    return recipe, network


def glorot(*shape):
    return pytest.approx(TRUNCATED * (2 / sum(shape)) ** 0.5, rel=0.04)


def spread(weights):
    return weights.detach().std().item()


@torch.no_grad()
def test_nslts_weights_have_the_spread_of_tensorflows_matrices():
    decoder = built("camgoz2018-g2t")[1].decoder
    [cell], inputs = decoder.layers, 2 * WIDTH
    kernel = torch.cat([cell.weight_ih, cell.weight_hh], 1)
    assert spread(kernel[: 2 * WIDTH]) == glorot(inputs + WIDTH, 2 * WIDTH)
    assert spread(kernel[2 * WIDTH :]) == glorot(inputs + WIDTH, WIDTH)
    words = torch.arange(TOKEN_COUNT)
    for table in (decoder.embedding(words), decoder.embed_source(words), decoder.output.weight):
        assert spread(table) == glorot(TOKEN_COUNT, WIDTH)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
@torch.no_grad()
def test_nslts_cells_begin_by_keeping_their_state(kind):
    """With no weights on the state, a cell keeps sigmoid(1) of what it holds at each step."""
    network = built("camgoz2018-g2t", f"encoder={kind}", f"decoder={kind}")[1]
    [layer], held = network.encoder.layers, torch.ones(1, 1, WIDTH)
    layer.weight_hh_l0.zero_()
    _, after = layer(held * 0, held if kind == "gru" else (held * 0, held))
    torch.testing.assert_close(after if kind == "gru" else after[1], held.sigmoid())


def test_nslts_loss_is_a_sentences_sum_however_the_batch_is_cut():
    recipe, network = built("camgoz2018-g2t")
    texts = [np.array([*range(10, 10 + length), END]) for length in (2, 5, 13)]
    batch = [Example("", np.array([7, END]), {TOKENS: text}) for text in texts]
    network.eval()
    expected = 0
    for text in map(torch.tensor, texts):
        before = torch.cat([torch.tensor([START]), text[:-1]])[None]
        logits = network.decoder(before, *network.read([batch[0].source]))[0]
        expected += functional.cross_entropy(logits, text, reduction="sum") / len(texts)
    torch.testing.assert_close(batch_loss(network, batch, recipe.training), expected)
    parts = (batch_loss(network, part, recipe.training, batch) for part in (batch[:1], batch[1:]))
    torch.testing.assert_close(sum(parts), expected)


@pytest.mark.parametrize(("changes", "dropped"), [((), 0), (("output_dropout=true",), 0.2)])
def test_nslt_has_no_dropout_before_its_output_layer(changes, dropped):
    network = built("camgoz2018-g2t", *changes)[1].train()
    network.decoder.output.logits = lambda vectors: vectors
    vectors = network.decoder(torch.full((1, 40), 9), *network.read([np.array([7, END])]))
    assert (vectors == 0).float().mean().item() == pytest.approx(dropped, abs=0.03)


def test_nslts_attention_vector_is_linear():
    """TensorFlow's AttentionWrapper has no activation, though the paper writes a tanh."""
    network = built("camgoz2018-g2t")[1].eval()
    network.decoder.output.logits = lambda vectors: vectors
    given = torch.full((1, 1), 9), *network.read([np.array([7, END])])
    before = network.decoder(*given)
    network.decoder.source_attention.combine.weight.data *= 1000
    torch.testing.assert_close(network.decoder(*given), 1000 * before, atol=1e-3, rtol=1e-4)


def test_nslt_leaves_out_clips_of_300_frames():
    longest = load_recipe("camgoz2018-s2t").training.longest_seconds
    extents = {str(frames): Extent(seconds=frames / 25) for frames in (299, 300)}
    needs = Needs("media", text=True, glosses=False, longest_seconds=longest)
    assert list(input_problems([*map(Clip, extents)], extents, needs)) == ["300"]


def test_fairseqs_attention_starts_as_torchs_own_fused_one():
    """torch draws queries, keys and values as one matrix, which fairseq's gain imitates."""
    attention = built("tarres2023", row_width=8)[1].encoder.layers[0].attention
    peer = torch.nn.MultiheadAttention(WIDTH, 4)
    for weights in (attention.query.weight, attention.key_value.weight):
        assert spread(weights) == pytest.approx(spread(peer.in_proj_weight), rel=0.04)
    assert spread(attention.output.weight) == pytest.approx(WIDTH**-0.5, rel=0.04)


@pytest.mark.parametrize(("changes", "dropped"), [((), 0.3), (("position_dropout=false",), 0)])
def test_fairseqs_dropout_takes_the_positions_too(changes, dropped):
    network, seen = built("tarres2023", *changes, row_width=8)[1].train(), []
    network.encoder.layers[0].register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    network.read([np.ones((48, 8), np.float32)])
    assert (seen[0] == 0).float().mean().item() == pytest.approx(dropped, abs=0.03)


def test_fairseq_decays_every_weight():
    recipe, network = built("tarres2023", row_width=8)
    before = [weights.detach().clone() for weights in network.parameters()]
    for weights in network.parameters():
        weights.grad = torch.zeros_like(weights)
    Optimizers(network, recipe.training, bfloat16=False).step(recipe.training.warmup)
    for old, new in zip(before, network.parameters(), strict=True):
        torch.testing.assert_close(new, old * (1 - 1e-3 * 0.1), rtol=1e-6, atol=0)


def test_fairseqs_batch_stops_at_32_sentences_or_16000_rows():
    lengths = [100] * 40 + [500] * 24 + [1000] * 20
    examples = SimpleNamespace(_stage=load_recipe("tarres2023"), _steps=int)
    batches = Examples._batched(examples, lengths)
    assert [*map(len, batches)] == [32, 32, 16, 4]


@pytest.mark.parametrize(("protocol", "name"), [("tarres2023", "chrF++"), ("sacrebleu", "chrF")])
def test_chrf_is_printed_under_its_own_name(protocol, name):
    scores = measure_text(["A red cat."], ["A red hat."], protocol, only="chrf").scores()
    assert scores.as_text().split()[0] == name
