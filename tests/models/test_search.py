import itertools
import random

import pytest
import torch

from signtext.models.network import Network, Sizes
from signtext.models.search import beam_search
from signtext.models.settings import NetworkSettings, SearchSettings
from signtext.text.subwords import END, START

WORDS = range(END + 1, END + 4)


class Toy:
    """Each prefix of each sentence has its own random logits, so any mix-up shows."""

    def logits(self, sentence, prefix):
        rng = random.Random(repr((sentence, prefix)))
        return torch.tensor([rng.gauss(0, 2) for _ in range(WORDS.stop)])

    def start(self, memory, mask):
        return [(sentence, ()) for sentence in memory.tolist()]

    def step(self, tokens, state):
        last = tokens.flatten().tolist()
        state = [(s, (*prefix, token)) for (s, prefix), token in zip(state, last, strict=True)]
        return torch.stack([self.logits(*item) for item in state]).view(*tokens.shape, -1), state

    def reorder(self, state, sentences, hypotheses):
        return [state[index] for index in hypotheses]

    def score(self, sentence, tokens, penalty):
        steps = enumerate((*tokens, END))
        total = sum(self.logits(sentence, (START, *tokens[:i])).log_softmax(0)[t] for i, t in steps)
        return float(total) / (len(tokens) + 1) ** penalty


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_equals_exhaustive_search(penalty):
    toy, limits = Toy(), [3, 1, 2, 3, 3]
    settings = SearchSettings(beam=100, length_penalty=penalty)
    found = beam_search(toy, torch.arange(len(limits)), None, limits, settings)
    for sentence, (limit, beam) in enumerate(zip(limits, found, strict=True)):
        every = [t for n in range(limit + 1) for t in itertools.product(WORDS, repeat=n)]
        every.sort(key=lambda tokens: -toy.score(sentence, tokens, penalty))
        assert [hypothesis.tokens for hypothesis in beam] == every
        assert beam[0].score == pytest.approx(toy.score(sentence, every[0], penalty), abs=1e-4)


@pytest.mark.parametrize("beam", [1, 2, 5])
def test_a_narrow_beam_finds_the_same_alone_as_in_a_batch(beam):
    toy, limits, settings = Toy(), [6, 2, 9, 4, 7, 7], SearchSettings(beam=beam)
    together = beam_search(toy, torch.arange(len(limits)), None, limits, settings)
    for sentence, limit in enumerate(limits):
        assert beam_search(toy, torch.tensor([sentence]), None, [limit], settings) == [
            together[sentence]
        ]


def test_cached_search_scores_equal_an_uncached_pass():
    torch.manual_seed(0)
    network = Network(NetworkSettings(width=16, feed_forward=16), Sizes(tokens=12)).eval()
    source = torch.randint(4, 12, (3, 5))
    mask = torch.arange(5) < torch.tensor([[5], [2], [3]])
    with torch.no_grad():
        memory = network.encode(source, mask)
        found = beam_search(network.decoder, memory, mask, [7, 3, 5], SearchSettings(beam=4))
        assert max(len(hypothesis.tokens) for hypothesis in found[0]) > 3
        for row, beam in enumerate(found):
            for hypothesis in beam:
                tokens = torch.tensor([[START, *hypothesis.tokens, END]])
                logits = network.decoder(tokens[:, :-1], memory[[row]], mask[[row]])
                total = logits.log_softmax(-1).gather(2, tokens[:, 1:, None]).sum()
                assert hypothesis.log_probability == pytest.approx(float(total), abs=1e-4)
