"""What the back ends share: their interface, and finding the sentences in a model's reply."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Protocol

from signtext.core.errors import SigntextError

EXTRA = "rephrase"
PREFIX = "reformulate: "
"""What the study put before each sentence."""


# Models echo the prefix, or rephrase it too: "Re-write:".
_ECHO = re.compile(r"(?i)^(?:re|para)[\w-]* ?:\s+")
_LIST_MARK = re.compile(r"^(?:\d{1,2}[.)]|[-*•])\s+")
_QUOTED = re.compile(r'^["“]([^"“”]*)["”]$')

_TAG = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|reflection|analysis|scratchpad)"
_THINKING_BEGINS = re.compile(
    rf"(?i)<{_TAG}(?:\s[^<>]*)?>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|?>(?:analysis|thought)"
)
_THINKING_ENDS = re.compile(
    rf"(?i)</{_TAG}\s*>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<channel\|>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal"
)
_WRAPPER = re.compile(r"(?i)</?(?:answer|response|output)>|<\|\w+\|>")
_ABOUT_THE_TASK = re.compile(
    r"(?i)\bthe user(?:['’]s)? (?:wants?|ask|is asking|needs?|has|said|says|provided|gave|text|inp)"
    r"|\b(?:I need to|I should|I must|we need to|let me|let['’]s) (?:\w+ )?"
    r"(?:reformulate|rephrase|paraphrase|reword)"
)

_UNABLE = (
    r"\bI(?:['’]m| am)? ?(?:really |just )?"
    r"(?:can(?:['’]t|not| not)|won['’]t|will not|unable to|not able to|not going to)"
    r"(?: be able to)?"
)
_REFUSAL = re.compile(
    rf"(?i){_UNABLE} (?:(?:help|assist)(?: you)?(?: with| in|\W*$)|comply|fulfill?|engage"
    r"|(?:do|answer|continue|complete|process|support) (?:with )?(?:that|this|your)"
    r"|provide|generate|create|produce|write)|\bI (?:must|have to) (?:\w+ )?(?:decline|refuse)"
    r"|\b(?:kann ich|ich kann) [\w ]{0,40}nicht (?:weiter)?(?:helfen|umformulieren|erfüllen)"
    r"|\bno puedo (?:ayudar|cumplir|reformular)"
    r"|\bje ne peux pas (?:vous |t['’])?(?:aider|reformuler)"
    r"|\bnão posso (?:ajudar|reformular)|\bnon posso (?:aiutar|riformulare)"
    r"|我(?:无法|不能)(?:帮|协助|提供|满足)|お手伝いできません"
)
_AS_A_MODEL = re.compile(
    rf"(?i){_UNABLE} (?:help (?:you )?)?(?:re(?:formulat|phras|word|writ)|paraphras)"
    r"|\bas an? (?:AI|(?:large )?language model)\b"
    r"|\b(?:violates?|against) (?:\w+['’]?s? ){1,3}(?:guidelines|content polic|usage polic)"
)
_APOLOGY = re.compile(rf"(?i)\b(?:sorry|I apologi[sz]e)\b.{{0,80}}{_UNABLE}")
_SAYS_NO = re.compile(
    r"(?i)n['’]t\b|\b(?:not?|cannot|unable|impossible|refuse|decline|nicht|kein\w*|pas|não|non)\b"
    r"|不|无法|ません"
)
_OF_HELPING = re.compile(
    r"(?i)\b(?:help|assist|do (?:it|that|this)|give|provide|make|create|write|answer|refuse"
    r"|decline|helfen|ayud|aide|ajud|aiut)|帮|手伝"
)


class Backend(Protocol):
    """Making one checks its settings, and loads nothing large."""

    name: str

    def propose(self, texts: Sequence[str], count: int) -> Iterator[dict[str, list[str]]]:
        """Up to `count` candidates for each text, some texts at a time and in any order."""


class UnansweredError(SigntextError):
    """Some sentences got no answer. They are not stored, so that the next run asks again."""

    paraphrases: Sequence[tuple[str, ...]] = ()
    """What `Rephraser.rephrase` would have returned, with none for those sentences."""


def draws_for(text: str, seed: int) -> Random:
    """Random numbers that depend on neither a sentence's place nor its neighbours."""
    return Random(f"{seed} {text}")


def has_thinking(text: str) -> bool:
    return bool(_THINKING_BEGINS.search(text) or _THINKING_ENDS.search(text))


def without_thinking(reply: str) -> str:
    """What follows the reasoning. A chat template may hold its opener, and a limit cut its end."""
    *thoughts, last = _THINKING_ENDS.split(reply)
    opened = filter(_THINKING_BEGINS.search, thoughts)
    said = [_THINKING_BEGINS.split(part)[0] for part in (*opened, last)]
    # Words before an opener are an answer only where none follows the reasoning.
    return _WRAPPER.sub("", said[-1] if said[-1].strip() else "\n".join(said))


def is_refusal(reply: str, original: str) -> bool:
    """Whether the model declines. "I can't help you" is also a sentence that people sign."""
    answer = "\n".join(_lines(reply, original))
    if _AS_A_MODEL.search(answer) and not _AS_A_MODEL.search(original):
        return True
    if _APOLOGY.search(answer) and not _SAYS_NO.search(original):
        return True
    if not any(map(_REFUSAL.search, answer.split("\n"))):
        return False
    of_a_request = "request" in answer.lower() and "request" not in original.lower()
    alike = _REFUSAL.search(original) or (
        _SAYS_NO.search(original) and _OF_HELPING.search(original)
    )
    return of_a_request or not alike


def sentences_in(reply: str, original: str) -> list[str]:
    """There are none in a refusal, or in reasoning that has lost both of its tags."""
    lines = _lines(reply, original)
    reasons = any(map(_ABOUT_THE_TASK.search, lines)) and not re.search(
        r"(?i)\b(?:user|reformulat|rephras|paraphras|reword)", original
    )
    if reasons or is_refusal(reply, original):
        return []
    return [line for line in lines if not line.endswith(":") or original.rstrip().endswith(":")]


def _lines(reply: str, original: str) -> list[str]:
    found = []
    for line in without_thinking(reply).splitlines():
        line = line.strip()
        # A mark that the original has too is part of the text.
        for mark, kept in ((_LIST_MARK, ""), (_ECHO, ""), (_QUOTED, r"\1")):
            if not mark.match(original):
                line = mark.sub(kept, line)
        if re.search(r"\w", line) and not line.startswith("```"):
            found.append(line.encode(errors="replace").decode())
    return found
