"""One interface over the back ends: propose, filter, keep."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from signtext.core.errors import SigntextError
from signtext.rephrasing.backend import Backend, UnansweredError
from signtext.rephrasing.files import Journal, open_journal
from signtext.system.workers import progress_bar
from signtext.text.languages import language_code

log = logging.getLogger(__name__)

MOST_PARAPHRASES = 20
MOST_CHARACTERS = 1000


@dataclass(frozen=True)
class Rephraser:
    """Makes paraphrases with a back end, and drops those that copy or change the meaning."""

    backend: Backend
    count: int = 3
    """The most paraphrases of one text."""
    filtered: bool = True
    """Whether copies and changes of meaning are dropped."""
    device: str = "auto"

    @classmethod
    def named(
        cls,
        spec: str,
        *,
        count: int = 3,
        filtered: bool = True,
        seed: int = 1,
        language: str = "en",
        device: str = "auto",
        wordnet: Path | None = None,
        api_url: str | None = None,
        api_timeout: float = 60,
    ) -> Self:
        """Make a rephraser from its `spec`: synonyms, model, model:NAME_OR_DIR, api or api:MODEL.

        `language` is the texts' ISO 639 code; "und" is taken for English.
        """
        kind, model = split_spec(spec)
        if not 1 <= count <= MOST_PARAPHRASES:
            raise SigntextError(f"ask for 1 to {MOST_PARAPHRASES} paraphrases, not {count}")
        _check_language(language, kind, model, filtered)
        backend: Backend
        if kind == "synonyms":
            from signtext.rephrasing.synonyms import Synonyms

            backend = Synonyms(wordnet, seed)
        elif kind == "model":
            from signtext.rephrasing.local_model import LocalModel

            backend = LocalModel(model, seed, device)
        else:
            from signtext.rephrasing.api import Api

            backend = Api(model, api_url, api_timeout)
        return cls(backend, count, filtered, device)

    @property
    def name(self) -> str:
        """Every setting that decides the result."""
        return f"{self.backend.name},n={self.count},{'filtered' if self.filtered else 'unfiltered'}"

    def rephrase(self, texts: Sequence[str], kept_in: Path | None = None) -> list[tuple[str, ...]]:
        """Up to `count` paraphrases of each text. Those in `kept_in` are not made again."""
        distinct = [text for text in dict.fromkeys(texts) if text.strip()]
        with open_journal(kept_in, self.name) as journal:
            if missing := [text for text in distinct if text not in journal.known]:
                if done := len(distinct) - len(missing):
                    log.info("%s already holds %d of %d sentences", kept_in, done, len(distinct))
                try:
                    self._make(missing, journal)
                except UnansweredError as error:
                    error.paraphrases = [journal.known.get(text, ()) for text in texts]
                    raise
            journal.arrange(distinct)
            return [journal.known.get(text, ()) for text in texts]

    def _make(self, texts: list[str], journal: Journal) -> None:
        if long := [text for text in texts if len(text) > MOST_CHARACTERS]:
            log.warning(
                "warning: texts of over %d characters get no paraphrase: %d, the first %.40r",
                *(MOST_CHARACTERS, len(long), long[0]),
            )
            journal.add(dict.fromkeys(long, ()))
            texts = [text for text in texts if len(text) <= MOST_CHARACTERS]
        meaning, asked = None, self.count
        if self.filtered:
            from signtext.rephrasing.filtering import MeaningFilter

            # Loaded before anything is paid for. Spare candidates replace those that it drops.
            meaning, asked = MeaningFilter(self.device), self.count + (self.count + 1) // 2
        with progress_bar() as bar:
            task = bar.add_task("Rephrasing", total=len(texts))
            for proposed in self.backend.propose(texts, asked):
                kept = meaning.keep(proposed, self.count) if meaning else proposed
                journal.add({text: tuple(found) for text, found in kept.items()})
                bar.advance(task, len(proposed))


def split_spec(spec: str) -> tuple[str, str | None]:
    """The kind of back end, and the model if one is named."""
    kind, _, model = spec.strip().partition(":")
    kind = kind.lower()
    if kind not in ("model", "api") and (kind, model) != ("synonyms", ""):
        raise SigntextError(
            f"{spec!r} is no back end; use synonyms, model, model:NAME_OR_DIR or api:MODEL"
        )
    return kind, model or None


def _check_language(language: str, kind: str, model: str | None, filtered: bool) -> None:
    english_only = {
        "the synonyms back end": kind == "synonyms",
        "the default model": kind == "model" and model is None,
        "the filter": filtered,
    }
    parts = " and ".join(part for part, used in english_only.items() if used)
    code = language_code(language)
    if parts and code == "und":
        log.warning(
            "warning: the written language is not stated; %s will take it for English", parts
        )
    elif parts and code not in ("en", "eng"):
        raise SigntextError(
            f"{parts} can read only English, and this text is in {language!r}; use api:MODEL or "
            "model:NAME with a model of that language, and --no-filter"
        )
