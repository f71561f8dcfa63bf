import re
from collections import Counter
from itertools import groupby

import pytest

from signtext.core.errors import InputError
from signtext.corpora.checks.survey import survey


@pytest.mark.slow
def test_the_counts_are_the_papers_or_follow_from_the_files_as_documented(data, prepare):
    corpus = prepare("phoenix14t", data / "phoenix14t", complex_glosses=True)
    found = survey(corpus)
    counts = {row: list(values.values()) for row, values in found.statistics.items()}
    assert not found.problems and len(found.seen_in_training) == 32
    assert counts["sentences"] == [7096, 519, 642]
    assert counts["with media"] == [40, 10, 10]
    assert counts["signers"] == [9, 9, 9]
    assert counts["word vocabulary"] == [2887, 951, 1001]
    assert counts["words"] == [99081, 6820, 7816]
    assert counts["words out of vocabulary"] == [57, 60]
    assert counts["word singletons"] == [1077]
    assert counts["glosses out of vocabulary"] == [19, 22]
    assert counts["gloss vocabulary"] == [1232, 393, 411]
    assert counts["glosses"] == [67781, 3748, 4264]

    def without_repeats(glosses):
        return [gloss for gloss, _ in groupby(glosses)]

    train, dev, test = (
        [gloss for clip in clips for gloss in clip.glosses] for clips in corpus.splits.values()
    )
    assert [len(without_repeats(dev)), len(without_repeats(test))] == [3745, 4257]
    stems = [
        re.sub(r"loc-|cl-|-PLUSPLUS|(?<=\w\w)RAUM$", "", gloss)
        for gloss in train
        if not gloss.startswith("__")
    ]
    assert len(set(stems)) == 1066
    assert list(Counter(without_repeats(stems)).values()).count(1) == 335  # The paper: 337.


@pytest.mark.slow
def test_plain_glosses_and_text_are_those_of_signjoeys_own_pickle(data, prepare):
    def annotations(corpus):
        return {clip.id: (clip.text, clip.glosses, clip.signer) for clip in corpus.splits["dev"]}

    ours = prepare("phoenix14t", data / "phoenix14t")
    theirs = prepare("signjoey", data / "formats/phoenix14t.pami0.dev.annotations_only.gzip")
    assert len(ours.splits["dev"]) == 519 and annotations(ours) == annotations(theirs)
    assert ours.info.protocol == theirs.info.protocol == "camgoz2018"
    assert sum(len(clip.glosses) for clip in ours.splits["train"]) == 55247


@pytest.mark.slow
def test_the_release_tree_gives_folders_of_frames(data, prepare):
    corpus = prepare("phoenix14t", data / "formats/PHOENIX-2014-T-release-v3")
    [clip] = corpus.splits["dev"]
    assert (clip.media / "images0001.png").is_file() and clip.text.endswith("ist das klar .")
    assert survey(corpus).statistics["frames"] == {"dev": 2}


@pytest.mark.slow
def test_keypoints_and_features_named_like_clips_are_found(data, prepare):
    table = data / "phoenix14t/PHOENIX-2014-T.test.corpus.csv"
    corpus = prepare("phoenix14t", table, media=data / "formats/openpose")
    assert survey(corpus).statistics["frames"] == {"test": 82}
    corpus = prepare(
        "phoenix14t", table.with_name("PHOENIX-2014-T.dev.corpus.csv"), media=data / "formats/i3d"
    )
    assert survey(corpus).statistics["frames"] == {"dev": 119, "test": 82}


@pytest.mark.slow
def test_recognised_glosses_replace_the_true_ones(data, prepare):
    folder = data / "phoenix14t"
    corpus = prepare("phoenix14t", folder, recognised_glosses=(folder,))
    assert corpus.splits["dev"][0].glosses == ("DRUCK", "TIEF", "SCHNELL")
    assert corpus.info.notes == tuple(f"{split} has recognised glosses" for split in corpus.splits)


def test_a_split_is_never_part_true_and_part_recognised(files, prepare):
    source = files({"dev.csv": "name|orth|translation\na|A|a\nb|B|b", "g.tsv": "name\tgloss\na\tX"})
    with pytest.raises(InputError, match="line 3: the recognised glosses lack this clip"):
        prepare("phoenix14t", source, recognised_glosses=(source / "g.tsv",))
