"""Best-of-N BLEU and rBLEU. They choose by looking at the reference, as no translator can."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from signtext.metrics.bleu import sentence_bleu
from signtext.metrics.measurement import Measurement
from signtext.metrics.protocols import find_protocol
from signtext.metrics.scoring import measure_text
from signtext.metrics.tokenizers import choose_tokenizer

_METRICS = ("bleu4", "rbleu")


def measure_oracle(
    hypotheses: Sequence[str],
    paraphrases: Sequence[Sequence[str]],
    references: Sequence[str],
    protocol: str = "sacrebleu",
    tokenize: str | None = None,
) -> Measurement:
    """For each metric, the corpus score of each sentence's best wording; the first wins a tie."""
    names = [name for name in _METRICS if name in find_protocol(protocol).metrics]
    tokenize = choose_tokenizer(references, protocol, asked=tokenize)
    wordings = [(first, *others) for first, others in zip(hypotheses, paraphrases, strict=True)]
    sizes = [len(each) for each in wordings]
    every = measure_text(
        [wording for each in wordings for wording in each],
        [line for line, size in zip(references, sizes, strict=True) for _ in range(size)],
        protocol,
        only=names,
        tokenize=tokenize,
    )
    best = {}
    for name in names:
        scores = np.split(sentence_bleu(every.metrics[name]), np.cumsum(sizes)[:-1])
        chosen = [each[own.argmax()] for each, own in zip(wordings, scores, strict=True)]
        best[name] = measure_text(chosen, references, protocol, only=name, tokenize=tokenize)
    metrics = {name: best[name].metrics[name] for name in names}
    return replace(best["bleu4"], metrics=metrics).signed({"oracle": f"best-of-{max(sizes)}"})
