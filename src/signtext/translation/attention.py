"""What a model's decoder looked at, word by word."""

from collections.abc import Sequence

import numpy as np

from signtext.bundle.description import Description
from signtext.bundle.vocabulary import Writing
from signtext.core.errors import SigntextError
from signtext.core.features import Input
from signtext.decoding.beam import forced_decoding
from signtext.formats.attention import AttentionMap
from signtext.translation.inputs import Sentence
from signtext.translation.model import Model

END_MARK = "(end)"


def lacks_attention(model: Description) -> str | None:
    """Why the model has no maps, if it has none."""
    network = model.stages[-1].network
    if not model.writes:
        return f"the model {model.name} only recognises glosses, so it has no attention to show"
    if network.hands_over_state and network.attention == "none":
        return f"the decoder of the model {model.name} is recurrent and has no attention to show"
    return None


def check_attention(model: Description) -> None:
    if why := lacks_attention(model):
        raise SigntextError(why)


def attention_map(model: Model, source: Sentence | tuple[str, ...]) -> AttentionMap | None:
    """None where the decoder wrote no word, as when the text is the glosses' own."""
    item: Input = source if isinstance(source, tuple) else source.rows
    if len(model.stages) > 1 and not isinstance(item, tuple):
        item = model.stages[0].run([item])[0].glosses or ()
    stage, writing = model.stages[-1], model.vocabulary.writing
    engine, [reading] = stage.engine, stage.run([item])
    if not reading.tokens or not (words := tuple((reading.text or "").split())):
        return None
    assert writing is not None
    # The truecase package respaces punctuation, and the rows are the decoder's own words.
    if len(own := writing.subwords.decode(reading.tokens).split()) != len(words):
        words = tuple(own)
    encoded, written = model.vocabulary.source(item), np.array(reading.tokens)
    _, attention = forced_decoding(engine, engine.encode([encoded]), [written], attend=True)
    assert attention is not None
    steps = engine.steps_of(encoded)
    weights = _word_shares(writing, reading.tokens) @ attention[0, :, :steps]
    if isinstance(item, tuple):
        return AttentionMap(words, _by_gloss(weights, writing, item), (*item, END_MARK))
    assert isinstance(source, Sentence)
    times = tuple(map(source.timebase.seconds, range(steps + 1)))
    return AttentionMap(words, weights, times=times)


def _word_shares(writing: Writing, tokens: Sequence[int]) -> np.ndarray:
    """(words, tokens): a word is the mean of its pieces."""
    texts = [writing.subwords.decode(tokens[:count]).split() for count in range(len(tokens) + 1)]
    members = np.zeros((len(texts[-1]), len(tokens)), np.float32)
    word = len(members) - 1
    for index in reversed(range(len(tokens))):
        # A piece that is only a space belongs to the word after it.
        if texts[index + 1] != texts[index]:
            word = len(texts[index + 1]) - 1
        members[max(0, min(word, len(members) - 1)), index] = 1
    return members / members.sum(1, keepdims=True).clip(1)


def _by_gloss(weights: np.ndarray, writing: Writing, glosses: Sequence[str]) -> np.ndarray:
    """A gloss is the sum of its pieces. The last column is END."""
    ends = [len(writing.encode_glosses(glosses[: n + 1])) - 1 for n in range(len(glosses))]
    return np.stack([pieces.sum(1) for pieces in np.split(weights, ends, 1)], 1)
