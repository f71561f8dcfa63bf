"""The built-in recipe and model, on the synthetic example's signs."""

from pathlib import Path

import numpy as np
import pytest

import signtext
from signtext.core.clip import Clip, Source
from signtext.corpora.checks.screening import Screened
from signtext.corpora.dataset import ClipReader
from signtext.corpora.manifest import CorpusInfo, write_corpus
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore
from signtext.training.pseudo_labels import with_pseudo_labels

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "synthetic-sentence.pose"


@pytest.fixture(scope="module")
def asl():
    return signtext.load("asl")


@pytest.fixture(scope="module")
def signs(asl):
    return asl.translate(EXAMPLE)[0].glosses


@pytest.mark.parametrize(
    ("text", "glosses"),
    [
        ("I loved my family.", "I LOVE MY FAMILY"),
        ("I love my dog.", "I LOVE MY DOG"),
        ("I love my quokka.", "I LOVE MY QUOKKA"),
        ("Quokka!", "QUOKKA"),
        ("Where is the bathroom?", None),
        ("You hate your dog.", None),
    ],
)
def test_a_corrected_text_names_its_signs_only_where_that_is_clear(asl, tmp_path, text, glosses):
    reader = ClipReader(asl.reads, FeatureStore(tmp_path))
    lessons = with_pseudo_labels(Screened([Clip("a", EXAMPLE, text=text)], {}), asl.model, reader)
    assert [" ".join(clip.glosses) for clip in lessons.clips] == [glosses] * bool(glosses)
    assert list(lessons.left_out) == ["a"] * (not glosses)


def test_corrections_teach_asl_a_new_sign_and_keep_its_terms(cli, asl, signs, tmp_path):
    # A known sign played backwards stands in for a new one.
    whole = front_end("hands").read_whole(Source(EXAMPLE), 25).values
    parts = [whole[round(sign.start * 25) : round(sign.end * 25)][::-1] for sign in signs]
    np.save(tmp_path / "new.npy", np.concatenate([parts[0][:8], parts[3]]))
    clips = [
        Clip("new", tmp_path / "new.npy", text="Quokka."),
        Clip("miscounted", EXAMPLE, text="Two.", glosses=("WOMBAT", "NUMBAT")),
    ]
    write_corpus(tmp_path / "lessons", CorpusInfo("lessons", "ase", "en"), {"train": clips})
    options = ["--corpus", tmp_path / "lessons", "--set", "cascade.training.steps=5"]
    result = cli("train", "--from", "asl", *options, "--output", tmp_path / "mine")
    assert "1 of 2 train clips are left out" in result.stderr
    mine = signtext.load(tmp_path / "mine")
    assert mine.description.glosses == (*asl.description.glosses, "QUOKKA")
    assert mine.description.terms.startswith(asl.description.terms)
    assert [gloss.gloss for gloss in mine.translate(tmp_path / "new.npy")[0].glosses] == ["QUOKKA"]
    assert "No dev clip has checked" in (tmp_path / "mine" / "README.md").read_text()


def test_a_dictionary_of_one_clip_a_sign_trains_a_model_that_is_never_sure(cli, signs, tmp_path):
    rows = [f"{sign.gloss},{EXAMPLE},{sign.start},{sign.end}" for sign in signs]
    (tmp_path / "signs.csv").write_text("\n".join(["gloss,media,start,end", *rows]))
    (tmp_path / "text.txt").write_text("I love my family.\n")
    cli("compose", "signs.csv", "text.txt", "--output", "corpus", cwd=tmp_path)
    small = ["network.width=32", "network.feed_forward=32", "training.steps=200"]
    small += ["training.warmup=10", "training.averaging=0.9"]
    settings = [f"--set={stage}{s}" for s in small for stage in ("", "cascade.")]
    cli("train", "dictionary", "--corpus", "corpus", "--output", "model", *settings, cwd=tmp_path)
    translator = signtext.load(tmp_path / "model")
    [segment] = translator.translate(EXAMPLE)
    assert (segment.text, segment.sure) == ("I love my family.", False)
    assert not translator.translate_glosses(["I LOVE MY FAMILY"])[0].sure
