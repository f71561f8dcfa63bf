"""Corpora of CopyCat's continuously signed ASL sentences, with English that is written by rule."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from benchmarks.datasets import copycat
from signtext.core.clip import SPLITS, Clip
from signtext.corpora.manifest import INFO_FILE, Corpus, CorpusInfo, read_corpus, write_corpus

TRAINING_SIGNERS = ("s1", "s2", "s3", "s4")
_PLACES = ("ABOVE", "BELOW", "IN")
_INFO = CorpusInfo(
    "CopyCat",
    "ase",
    "en",
    terms="CopyCat (Georgia Tech; Bansal et al. 2021) states no licence, and is for scoring only.",
    notes=("The English was written from the glosses by rule.",),
)


def english(glosses: tuple[str, ...]) -> str:
    """BLACK LION ABOVE BED is "The black lion is above the bed."."""
    words = (f"is {gloss} the" if gloss in _PLACES else gloss for gloss in glosses)
    return f"The {' '.join(words).lower()}."


def glosses_in(text: str) -> list[str]:
    """What `english` was given."""
    return [word for word in text.upper().replace(".", "").split() if word not in ("THE", "IS")]


def copycat_corpus(
    data: Path,
    work: Path,
    signers: Collection[str] = TRAINING_SIGNERS,
    takes: int | None = None,
    unseen: bool = True,
) -> Corpus:
    """A corpus in `work`, made once. Dev and test are all the clips of one other signer each.

    Train has the first `takes` takes of each sentence by each of `signers`. Without `unseen`, it
    lacks the ten sentences that are kept to show whether a model only memorises.
    """
    parts = ["copycat", *sorted(signers), *[f"takes{takes}"] * bool(takes)]
    folder = work / "-".join(parts + ["known"] * (not unseen))
    if (folder / INFO_FILE).exists():
        return read_corpus(folder, work)
    (clips := work / "copycat-clips").mkdir(parents=True, exist_ok=True)
    splits: dict[str, list[Clip]] = {split: [] for split in SPLITS}
    taken: Counter[tuple[str, str]] = Counter()
    for recording in copycat(data / "copycat"):
        row, glosses = recording.row, recording.glosses
        signer = row["signer"]
        taken[signer, row["glosses"]] += 1
        wanted = signer in signers and (unseen or row["unseen"] == "0")
        early = takes is None or taken[signer, row["glosses"]] <= takes
        if row["split"] == "train" and not (wanted and early):
            continue
        if not (path := clips / f"{row['id']}.npy").exists():
            recording.write(path, face=False)
        clip = Clip(row["id"], path.resolve(), signer=signer, fps=recording.fps)
        splits[row["split"]].append(replace(clip, text=english(glosses), glosses=glosses))
    write_corpus(folder, _INFO, splits)
    return read_corpus(folder, work)


def known_and_unseen(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """The corpus twice: scoring only the sentences that train has too, and only the others."""
    trained = {clip.glosses for clip in corpus.splits["train"]}

    def only(known: bool) -> Corpus:
        scored = {
            split: [clip for clip in corpus.splits[split] if (clip.glosses in trained) == known]
            for split in ("dev", "test")
        }
        return replace(corpus, splits=corpus.splits | scored)

    return only(True), only(False)
