"""Whether a network reads its input, or has only learnt what sentences are like."""

from collections.abc import Sequence

import torch

from signtext.bundle.vocabulary import Vocabulary
from signtext.core.clip import Clip
from signtext.corpora.dataset import ClipReader
from signtext.models.network import Network

FEWEST_CLIPS = 16
_MOST_CLIPS = 256
_BATCH = 16
_STANDARD_ERRORS = 2
_LEAST_GAIN = 0.005


@torch.inference_mode()
def swap_test(
    network: Network, clips: Sequence[Clip], reader: ClipReader, vocabulary: Vocabulary
) -> tuple[float, float, bool]:
    """The loss a token with each clip's own input, with another's, and whether its own is better.

    The other clip is of like length, since even misaligned features give a sentence's length away.
    """
    assert vocabulary.writing is not None
    chosen = clips[:: -(-len(clips) // _MOST_CLIPS)]
    targets = iter([vocabulary.writing.subwords.encode(clip.text or "") for clip in chosen])
    losses, tokens = [], 0
    for inputs in reader.inputs(chosen):
        pairs = [(vocabulary.source(item), next(targets)) for item in inputs]
        pairs.sort(key=lambda pair: len(pair[0]))
        del pairs[len(pairs) // 2 * 2 :]
        for first in range(0, len(pairs), _BATCH):
            sources, texts = zip(*pairs[first : first + _BATCH], strict=True)
            memory, mask = network.read(sources)
            own = torch.arange(len(texts), device=memory.device)
            both = [network.log_probabilities(texts, memory[i], mask[i]) for i in (own, own ^ 1)]
            # Two clips that trade inputs are one observation.
            losses.append(-torch.stack(both).view(2, -1, 2).sum(2))
            tokens += sum(map(len, texts))
    own, swapped = torch.cat(losses, 1)
    gains = swapped - own
    chance = _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
    better = bool(gains.mean() > max(chance, _LEAST_GAIN * own.mean()))
    return float(own.sum()) / tokens, float(swapped.sum()) / tokens, better
