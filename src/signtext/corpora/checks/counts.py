"""The counts of a corpus that need only its manifest, and the table that shows them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from signtext.core.clip import SPLITS, Clip

Splits = Mapping[str, Sequence[Clip]]
Statistics = dict[str, dict[str, float]]
"""By row and then by split. A split is absent where the row says nothing of it."""


def clip_counts(splits: Splits) -> Statistics:
    kinds: dict[str, Callable[[Clip], object]] = {
        "sentences": lambda clip: True,
        "with media": lambda clip: clip.media,
        "with features": lambda clip: clip.features,
        "composed when used": lambda clip: clip.dictionary and not clip.media,
        "without media (text only)": lambda clip: (
            not (clip.media or clip.features or clip.dictionary)
        ),
        "with text": lambda clip: clip.text,
        "with glosses": lambda clip: clip.glosses,
    }
    counts: Statistics = {
        row: {split: sum(1 for clip in clips if has(clip)) for split, clips in splits.items()}
        for row, has in kinds.items()
    }
    counts["signers"] = {
        split: len({clip.signer for clip in clips} - {None}) for split, clips in splits.items()
    }
    return {row: values for row, values in counts.items() if any(values.values())}


def token_counts(
    splits: Splits, one: str, many: str, tokens: Callable[[Clip], Iterable[str]]
) -> Statistics:
    counts = {
        split: Counter(token for clip in splits[split] for token in tokens(clip))
        for split in SPLITS
    }
    train = counts["train"]
    return {
        f"{one} vocabulary": {split: len(counts[split]) for split in SPLITS},
        many: {split: counts[split].total() for split in SPLITS},
        f"{many} out of vocabulary": {
            split: sum(count for token, count in counts[split].items() if token not in train)
            for split in ("dev", "test")
            if train
        },
        f"{one} singletons": {"train": sum(count == 1 for count in train.values())},
    }


def as_rows(statistics: Statistics) -> list[tuple[str, ...]]:
    """The header, and then each row's name and its cell for each split."""

    def cell(value: float | None) -> str:
        return (
            "-" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
        )

    return [
        ("", *SPLITS),
        *((row, *map(cell, map(values.get, SPLITS))) for row, values in statistics.items()),
    ]


def as_table(statistics: Statistics) -> str:
    rows = as_rows(statistics)
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"{name:{width}}" + "".join(f"{text:>12}" for text in cells) for name, *cells in rows
    )
