"""Whether a network reads its input, or has only learnt what sentences are like."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from signtext.core.clip import Clip
from signtext.evaluation.inputs import ClipReader
from signtext.models.network import Network
from signtext.text.subwords import PAD
from signtext.training.examples import Example
from signtext.training.losses import encode, predictions
from signtext.translation.stage import encoder_source
from signtext.translation.vocabulary import Vocabulary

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
        examples = [Example("", encoder_source(item, vocabulary), next(targets)) for item in inputs]
        examples.sort(key=lambda example: len(example.source))
        paired = examples[: len(examples) // 2 * 2]
        for first in range(0, len(paired), _BATCH):
            batch = paired[first : first + _BATCH]
            memory, mask = encode(network, batch)
            own = torch.arange(len(batch), device=memory.device)
            both = []
            for order in (own, own ^ 1):
                logits, right = predictions(network, batch, memory[order], mask[order])
                each = functional.cross_entropy(
                    logits.flatten(0, 1), right.flatten(), ignore_index=PAD, reduction="none"
                )
                both.append(each.view(len(batch) // 2, -1).sum(1))
            losses.append(torch.stack(both))
            tokens += int((right != PAD).sum())
    own, swapped = torch.cat(losses, 1)
    gains = swapped - own
    chance = _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
    better = bool(gains.mean() > max(chance, _LEAST_GAIN * own.mean()))
    return float(own.sum()) / tokens, float(swapped.sum()) / tokens, better
