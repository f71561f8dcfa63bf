import numpy as np
import pympi
import pytest

from signtext.core.errors import InputError


def write_elan(path, tiers, video="file:///C:/Users/me/My%20film.mp4", origin=None):
    document = pympi.Eaf()
    document.add_linked_file(video, mimetype="video/mp4", time_origin=origin)
    for name, annotations in tiers.items():
        document.add_tier(name, part="Ann")
        for annotation in annotations:
            document.add_annotation(name, *annotation)
    document.to_file(path)
    return path


TIERS = {
    "Free": [(1000, 4000, "I go home.")],
    "GlossR": [(1000, 1500, "I"), (2000, 3000, "GO HOME"), (3900, 4500, "LATE")],
    "GlossL": [(2100, 3100, "GO HOME"), (6000, 7000, "BYE")],
}


@pytest.mark.slow
def test_the_real_files_need_no_options(data, prepare):
    corpus = prepare("elan", data / "formats/elan")
    clips = {clip.id: clip for split in corpus.splits.values() for clip in split}
    assert len(clips) == 68 + 28 + 32 + 10 and all(corpus.splits.values())
    assert sum(len(clip.glosses or ()) for clip in clips.values()) == 26 + 73 + 89 + 24 - 5
    assert any("inside no sentence: 5" in note for note in corpus.info.notes)
    clip = clips["0E0-Ql8bgl0-2"]
    assert (clip.media, clip.start, clip.end, clip.gloss_spans[0]) == (
        None,
        4.46,
        10.81,
        (5.92, 6.24),
    )
    assert clip.glosses == ("TIPO", "DIABETES", "*TIPO", "EMPEZAR")


def test_two_hands_make_one_stream_on_the_videos_own_clock(tmp_path, prepare):
    (tmp_path / "My film.mp4").touch()
    path = write_elan(tmp_path / "a.eaf", TIERS, origin=500)
    [clip] = prepare("elan", path, text_tier="free", gloss_tier=("GlossR", "GlossL")).splits[
        "train"
    ]
    assert (clip.media.name, clip.start, clip.end, clip.signer) == ("My film.mp4", 1.5, 4.5, "Ann")
    assert (clip.glosses, clip.gloss_spans) == (("I", "GO_HOME"), ((1.5, 2.0), (2.5, 3.6)))


def test_glosses_alone_are_cut_at_pauses(tmp_path, prepare):
    clips = prepare("elan", write_elan(tmp_path / "a.eaf", TIERS), gloss_tier=("GlossL",)).splits[
        "train"
    ]
    assert [(clip.text, clip.glosses) for clip in clips] == [(None, ("GO_HOME",)), (None, ("BYE",))]


@pytest.mark.parametrize(
    "options", [{}, {"text_tier": "Fre"}, {"text_tier": "Free", "gloss_tier": ("GlossR", "Glos")}]
)
def test_without_a_clear_choice_the_tiers_are_listed(tmp_path, prepare, options):
    with pytest.raises(
        InputError, match=r"its tiers are .*'Free' \(1, such as 'I go home.'\), 'GlossR'"
    ):
        prepare("elan", write_elan(tmp_path / "a.eaf", TIERS), **options)
    assert not (tmp_path / "corpus").exists()


@pytest.mark.parametrize(("frames", "end", "last"), [(70, 2.8, 2.8), (45, 3.5, 3)])
def test_a_sentence_ends_with_its_video_if_every_sign_starts_in_it(
    tmp_path, prepare, frames, end, last
):
    np.save(tmp_path / "a.npy", np.ones((frames, 2, 21, 3)))
    tiers = {"Translation": [(0, 3500, "I go.")], "Gloss": [(0, 900, "I"), (2000, 3000, "GO")]}
    with pytest.raises(InputError, match=r"states no frame rate.*--fps"):
        prepare("elan", write_elan(tmp_path / "a.eaf", tiers))
    [clip] = prepare("elan", tmp_path / "a.eaf", fps=25).splits["train"]
    assert (clip.end, clip.gloss_spans[-1]) == (end, (2, last))


def test_unused_tiers_and_annotations_are_named_and_folders_keep_their_split(tmp_path, prepare):
    tiers = TIERS | {"Free": [*TIERS["Free"], (5000, 6000, "")], "Blinks": [(0, 9, "x")]}
    for folder in ("train", "val", "test"):
        (tmp_path / "in" / folder).mkdir(parents=True)
        write_elan(tmp_path / "in" / folder / "a.eaf", tiers)
    corpus = prepare("elan", tmp_path / "in", text_tier="Free")
    ids = {split: [clip.id for clip in clips] for split, clips in corpus.splits.items()}
    assert ids == {"train": ["train/a-1"], "dev": ["val/a-1"], "test": ["test/a-1"]}
    notes = "\n".join(corpus.info.notes)
    assert "with --gloss-tier): 6 ('GlossR' in test/a" in notes and "3 ('Blinks' in" in notes
    assert "which are blank: 3 (at 5 s on 'Free' in test/a" in notes
