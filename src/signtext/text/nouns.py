"""Which lower-case words are nouns or names, in a language that gives those a capital."""

from collections.abc import Collection, Iterable

from simplemma.strategies.dictionaries import StreamDictionaryFactory

_SHORTEST_PART = 3
_LONGEST_PART = 30


def find_nouns(
    words: Iterable[str],
    language: str,
    nouns: Collection[str],
    others: Collection[str],
    heads: Collection[str],
) -> tuple[set[str], set[str]]:
    """The words that are nouns, and those that only may be.

    `nouns` and `others` overrule simplemma's list. A word that it lacks follows its longest known
    last part, where `heads` count as nouns.
    """
    lemmas = StreamDictionaryFactory().get_dictionary(language)

    def readings(word: str) -> set[bool]:
        """True for a noun, False for any other word."""
        if word in nouns or word in others:
            return {word in nouns}
        spellings = filter(None, (lemmas.get(word), lemmas.get(word.capitalize())))
        return {lemma[0].isupper() for lemma in spellings}

    def by_last_part(word: str) -> set[bool]:
        longest = min(_LONGEST_PART, len(word) - _SHORTEST_PART)
        for part in (word[-length:] for length in range(longest, _SHORTEST_PART - 1, -1)):
            if kinds := {True} if part in heads else readings(part):
                return kinds
        return set()

    found = {word: readings(word) or by_last_part(word) for word in words}
    return (
        {word for word, kinds in found.items() if kinds == {True}},
        {word for word, kinds in found.items() if kinds == {True, False}},
    )
