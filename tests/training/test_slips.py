"""What a researcher meets who changes a setting, stops a run or wants another scorer's figure."""

import json
import shutil
from dataclasses import replace

import pytest
import sacrebleu

import signtext
from signtext import SigntextError
from signtext.bundle.description import read_description
from signtext.bundle.finding import find_model
from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.evaluation.systems import load_system
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train

pytestmark = pytest.mark.slow

BRIEF = ["training.steps=2"]


@pytest.fixture(scope="module")
def few(make_corpus, tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("few"), sizes=(20, 4, 0))


def test_a_changed_setting_is_named(recipe_file, few, tmp_path):
    train(load_recipe(recipe_file, BRIEF), few, tmp_path)
    with pytest.raises(SigntextError, match=r"\(training\.steps was 2, now 3\)"):
        train(load_recipe(recipe_file, ["training.steps=3"]), few, tmp_path)
    with pytest.raises(SigntextError, match="holds a single model"):
        train(load_recipe(recipe_file, BRIEF), few, tmp_path, seeds=2)


def test_seeds_that_differ_or_are_unfinished_are_noted(recipe_file, few, tmp_path):
    def notes():
        return " ".join(load_system(tmp_path).notes)

    recipe = load_recipe(recipe_file, BRIEF)
    train(recipe, few, tmp_path, seeds=2)
    assert "differ" not in notes() and "finished" not in notes()
    with pytest.raises(SigntextError, match="add --seeds 2"):
        train(recipe, few, tmp_path)
    other = load_recipe(recipe_file, [*BRIEF, "training.learning_rate=0.5"])
    train(other, few, tmp_path / "seed-1", overwrite=True)
    assert "differ in more than their seed" in notes()
    (tmp_path / "seed-2" / "model.json").unlink()
    assert "has not finished: seed-2" in notes()
    shutil.rmtree(tmp_path / "seed-1")
    for folder in (tmp_path, tmp_path / "seed-2"):
        with pytest.raises(SigntextError, match="training has not finished"):
            signtext.load(folder)


def test_a_card_names_no_file_of_the_corpus(recipe_file, few, tmp_path):
    notes = ("videos without subtitles: 2 (Ann Lee (1).mp4, b.mp4)",)
    train(
        load_recipe(recipe_file, BRIEF), replace(few, info=replace(few.info, notes=notes)), tmp_path
    )
    card = (tmp_path / "README.md").read_text("utf-8")
    assert "videos without subtitles: 2" in card and "Ann" not in card


def test_sacrebleu_gives_evaluates_score_for_the_files_that_it_writes(
    cli, trained, corpus, tmp_path
):
    command = ["evaluate", trained, corpus.folder, "--json", "--output", tmp_path]
    scores = json.loads(cli(*command).stdout)["scores"]
    ids, said, wanted = (
        (tmp_path / f"dev.{name}.txt").read_text("utf-8").splitlines()
        for name in ("ids", "hyp", "ref")
    )
    assert list(zip(ids, wanted, strict=True)) == [(c.id, c.text) for c in corpus.splits["dev"]]
    assert scores["text"]["bleu4"] == pytest.approx(sacrebleu.corpus_bleu(said, [wanted]).score)
    assert (tmp_path / "dev.hyp.gloss").read_text("utf-8").count("\n") == len(ids)
    assert "exists" in cli(*command, status=1).stderr

    (tmp_path / "dev.hyp.txt").write_text("[unclear]\n" * len(ids))
    assert "--raw" in cli("score", tmp_path / "dev.hyp.txt", tmp_path / "dev.ref.txt").stderr


@pytest.mark.parametrize(
    ("languages", "asked"),
    [
        (("und", "en"), "with --sign-language ase\\."),
        (("ase", "und"), "with --written-language en"),
    ],
)
def test_fine_tuning_asks_for_a_language_that_the_corpus_does_not_state(languages, asked, tmp_path):
    write_corpus(tmp_path / "signs", CorpusInfo("signs", *languages), {"train": [Clip("a")]})
    asl = find_model("asl")
    recipe = load_recipe("fine-tune", [], read_description(asl))
    with pytest.raises(SigntextError, match=asked):
        train(recipe, read_corpus(tmp_path / "signs"), tmp_path / "tuned", base=asl)
    assert not (tmp_path / "tuned").exists()
