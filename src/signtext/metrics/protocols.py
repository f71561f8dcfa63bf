"""The named ways of scoring. Each is what one paper's code, or sacreBLEU, does."""

from dataclasses import dataclass
from typing import Literal

from signtext.core.errors import SigntextError
from signtext.metrics.chrf import ChrfVariant
from signtext.metrics.rouge import RougeBeta

_COMMON = ("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "chrf")


@dataclass(frozen=True, slots=True)
class Protocol:
    metrics: tuple[str, ...]
    """Its scores of text."""
    tokenizer: Literal["13a", "whitespace", "space"] = "13a"
    """For text with spaces between its words."""
    smooth: bool = True
    rouge_beta: RougeBeta = "1.2"
    chrf: ChrfVariant = "chrF2"
    phoenix: bool = False
    """Glosses get the PHOENIX clean-up, and published scores count a final " ."."""
    drops_pairs: bool = False
    """Pairs that rBLEU's reduction empties count in no score but `rbleu_all`."""


PROTOCOLS = {
    "sacrebleu": Protocol((*_COMMON, "rbleu")),
    "camgoz2018": Protocol(_COMMON, "space", smooth=False, rouge_beta="P/R", phoenix=True),
    "signjoey": Protocol(_COMMON, "whitespace", smooth=False, chrf="chrF2-v1.4", phoenix=True),
    "tarres2023": Protocol(
        (*_COMMON, "rbleu", "rchrf", "rbleu_all"), chrf="chrF2++", drops_pairs=True
    ),
}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise SigntextError(f'there is no protocol "{name}"; choose from {", ".join(PROTOCOLS)}')
    return PROTOCOLS[name]
