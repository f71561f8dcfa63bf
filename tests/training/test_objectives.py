import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from signtext.decoding.spotting import label_steps
from signtext.models.batching import pack
from signtext.models.network import Network, Sizes
from signtext.models.settings import NetworkSettings
from signtext.text.subwords import END, PAD
from signtext.training.examples import packed
from signtext.training.learner import batch_loss, in_parts
from signtext.training.objectives.ctc import GLOSSES
from signtext.training.objectives.objective import Example
from signtext.training.objectives.spans import STEP_LABELS
from signtext.training.objectives.translation import TOKENS, TextLoss
from signtext.training.optimizers import learning_rate
from signtext.training.recipe import load_recipe
from signtext.training.settings import TrainingSettings


@pytest.mark.parametrize("consistency", [0.0, 1.5])
def test_the_text_loss_has_the_gradient_that_autograd_finds(consistency):
    torch.manual_seed(0)
    logits, tokens = (
        torch.randn(12, 9, requires_grad=True),
        torch.tensor([4, 3, PAD, 8, 5, PAD] * 2),
    )
    plain = functional.cross_entropy(logits, tokens, ignore_index=PAD)
    smoothed = functional.cross_entropy(logits, tokens, ignore_index=PAD, label_smoothing=0.2)
    other = logits.detach().softmax(-1).roll(6, 0)
    agreeing = functional.cross_entropy(logits[tokens != PAD], other[tokens != PAD])
    ours = TextLoss.apply(logits, tokens, 0.2, consistency)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(3 * ours, logits),
        torch.autograd.grad(3 * (smoothed + consistency * agreeing), logits),
    )


@given(st.lists(st.tuples(st.integers(1, 90), st.integers(1, 90)), min_size=1))
def test_every_pair_is_packed_once_and_shared_rows_never_overflow(lengths):
    rows, room = pack(np.array(lengths))
    assert sorted(index for row in rows for index in row) == list(range(len(lengths)))
    assert all(len(row) == 1 or (np.array(lengths)[row].sum(0) <= room).all() for row in rows)


def test_packed_sentences_give_the_loss_and_gradients_of_padded_ones():
    rng = np.random.default_rng(0)
    sentences = [np.append(rng.integers(4, 20, rng.integers(0, 15)), END) for _ in range(60)]
    examples = [Example("", sentences[at], {TOKENS: sentences[at + 1]}) for at in range(0, 60, 2)]
    rows, too_long = packed(examples)
    assert len(rows) < 8 and not too_long
    network = Network(NetworkSettings(width=16, feed_forward=16), Sizes(tokens=20)).eval()
    losses = [batch_loss(network, batch, TrainingSettings()) for batch in (rows, examples)]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(
        *(torch.autograd.grad(loss, network.parameters()) for loss in losses)
    )


@pytest.mark.parametrize(
    ("recipe", "rates"),
    [
        ("camgoz2018-g2t", {1: 1e-5, 212_880: 1e-5, 212_881: 1e-6, 312_880: 1e-6}),
        ("tarres2023", {1000: 5e-4, 2000: 1e-3, 10_500: 5.5e-4, 18_999: 1e-4, 19_000: 1e-3}),
    ],
)
def test_the_papers_learning_rates(recipe, rates):
    settings = load_recipe(recipe).training
    assert {step: learning_rate(settings, step) for step in rates} == pytest.approx(rates, rel=1e-4)


@pytest.mark.slow
def test_a_batch_of_long_clips_in_parts_has_the_loss_of_the_whole():
    rng = np.random.default_rng(0)
    texts = [np.append(rng.integers(4, 20, length), END) for length in (2, 9, 4, 1, 6)]
    batch = [Example("", rng.random((900, 4), np.float32), {TOKENS: text}) for text in texts]
    settings = NetworkSettings(width=8, heads=1, feed_forward=8)
    network = Network(settings, Sizes(row_width=4, tokens=20)).eval()
    parts = in_parts(network, batch)
    assert [len(part) for part in parts] == [2, 2, 1]
    summed = sum(batch_loss(network, part, TrainingSettings(), batch) for part in parts)
    torch.testing.assert_close(summed, batch_loss(network, batch, TrainingSettings()))


@pytest.mark.parametrize("head", ["ctc", "spans"])
@given(st.lists(st.booleans(), min_size=5, max_size=5).filter(lambda sides: len({*sides}) == 2))
@pytest.mark.slow
def test_however_a_batch_is_cut_its_shares_sum_to_its_loss(head, sides):
    rng, batch = np.random.default_rng(0), []
    for steps, signs, words in [(9, 2, 7), (30, 1, 2), (12, 4, 1), (6, 1, 9), (20, 3, 3)]:
        labels = label_steps([(sign * 3, sign * 3 + 2) for sign in range(signs)], steps)
        text, glosses = np.append(rng.integers(4, 20, words), END), rng.integers(5, size=signs)
        targets = {TOKENS: text, GLOSSES: glosses, STEP_LABELS: labels}
        batch.append(Example("", rng.random((steps, 4), np.float32), targets))
    settings = NetworkSettings(width=8, heads=1, feed_forward=8, gloss_head=head)
    network = Network(settings, Sizes(row_width=4, tokens=20, glosses=5)).eval()
    parts = [[each for each, s in zip(batch, sides, strict=True) if s == side] for side in {*sides}]
    summed = sum(batch_loss(network, part, TrainingSettings(), batch) for part in parts)
    torch.testing.assert_close(summed, batch_loss(network, batch, TrainingSettings()))


def test_xavier_weights_begin_near_the_loss_of_an_even_guess():
    torch.manual_seed(0)
    rng, words = np.random.default_rng(0), 2000
    texts = [np.append(rng.integers(4, words, 12), END) for _ in range(4)]
    batch = [Example("", text[::-1].copy(), {TOKENS: text}) for text in texts]
    settings = NetworkSettings(width=256, feed_forward=256, encoder_layers=1)
    network = Network(settings, Sizes(tokens=words)).eval()
    by_default = batch_loss(network, batch, TrainingSettings()).item()
    network.initialise_by_xavier()
    by_xavier = batch_loss(network, batch, TrainingSettings()).item()
    assert abs(by_xavier - np.log(words)) < 0.5 < 2 < by_default - np.log(words)
    # Glorot and Bengio's variance is 2 / (inputs + outputs), here for keys and values alike.
    attention = network.decoder.layers[0].source_attention
    for layer in (attention.query, attention.key_value):
        assert layer.weight.var().item() == pytest.approx(1 / 256, rel=0.03)
