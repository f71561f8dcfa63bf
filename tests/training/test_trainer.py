import json
import shutil
from dataclasses import replace
from itertools import chain, repeat

import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import signtext
from signtext import SigntextError
from signtext.core.clip import Clip
from signtext.corpora.manifest import read_corpus, write_corpus
from signtext.evaluation.evaluating import IGNORES_INPUT, evaluate
from signtext.training import learner
from signtext.training.recipe import load_recipe
from signtext.training.stage_run import StageRun
from signtext.training.trainer import train

pytestmark = pytest.mark.slow

SHORT = ["training.steps=12", "training.dev_every=4"]
RECOGNISER = ["network.decoder_layers=0", "network.encoder_layers=0", "network.gloss_head=spans"]
SECOND = [
    *(f"cascade.network.{s}" for s in ["width=32", "feed_forward=64", "dropout=0.05"]),
    *(f"cascade.network.{side}_layers=1" for side in ["encoder", "decoder"]),
    *(f"cascade.training.{s}" for s in ["steps=200", "batch=200", "warmup=20"]),
    "cascade.training.learning_rate=8e-3",
]


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_a_tiny_model_trains_translates_and_evaluates_through_the_cli(
    cli, trained, corpus, tmp_path
):
    clips = corpus.splits["test"]
    result = cli("translate", *(c.features for c in clips), "--model", trained, "--format", "json")
    segments = [json.loads(line)["segments"][0] for line in result.stdout.splitlines()]
    assert sum(s["text"] == clip.text for s, clip in zip(segments, clips, strict=True)) >= 18
    assert tuple(gloss["gloss"] for gloss in segments[0]["glosses"]) == clips[0].glosses

    report = tmp_path / "report.html"
    scored = json.loads(
        cli("evaluate", trained, corpus.folder, "--json", "--report", report).stdout
    )
    scores = scored["scores"]
    assert scores["text"]["bleu4"] > 85 > 40 > scores["text, inputs swapped"]["bleu4"]
    assert scores["glosses"]["wer"] < 5 and IGNORES_INPUT not in scored["notes"]
    assert corpus.splits["dev"][0].text in report.read_text()
    assert "synthetic" in cli("models", trained).stdout


def test_batched_readings_equal_single_ones(trained, corpus):
    model = signtext.load(trained).model
    inputs = [np.load(clip.features) for clip in corpus.splits["test"]]
    for together, rows in zip(model.read(inputs), inputs, strict=True):
        [alone] = model.read([rows])
        assert (alone.text, alone.glosses) == (together.text, together.glosses)
        assert alone.text_probability == pytest.approx(together.text_probability, abs=1e-4)


def test_unfamiliar_input_is_not_sure_and_a_wrong_width_is_refused(trained, corpus, tmp_path):
    translator = signtext.load(trained)
    known = [translator.translate(clip.features)[0] for clip in corpus.splits["test"]]
    assert sum(segment.sure for segment in known) >= 12
    rng, path, strange = np.random.default_rng(0), tmp_path / "noise.npy", []
    for _ in range(20):
        np.save(path, rng.normal(size=(18, 8)).astype(np.float32))
        strange += translator.translate(path)
    assert strange and not any(segment.sure for segment in strange)
    np.save(path, rng.normal(size=(18, 9)).astype(np.float32))
    with pytest.raises(SigntextError, match="9 wide"):
        translator.translate(path)


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_resumed_equals_uninterrupted(recipe_file, corpus, tmp_path, monkeypatch, optimizer):
    varied = ["training.vary_clips=true", "training.input_noise=0.1", "network.dropout=0.2"]
    recipe = load_recipe(recipe_file, [*SHORT, *varied, f"training.optimizer={optimizer}"])
    train(recipe, corpus, tmp_path / "whole")
    real, steps = learner.batch_loss, []

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) in (6, 12):
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(learner, "batch_loss", interrupted)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(recipe, corpus, tmp_path / "parts")
    train(recipe, corpus, tmp_path / "parts")
    assert len(steps) == 12 + 4
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole")


def test_other_runs_and_files_are_never_replaced_unasked(recipe_file, make_corpus, tmp_path):
    corpus, output = make_corpus(tmp_path / "corpus", sizes=(20, 4, 0)), tmp_path / "model"
    recipe = load_recipe(recipe_file, SHORT)
    train(recipe, corpus, output)
    before, reseeded = weights(output), load_recipe(recipe_file, [*SHORT, "seed=2"])
    with pytest.raises(SigntextError, match="another recipe or corpus"):
        train(reseeded, corpus, output)
    with (
        FileLock(output / "checkpoints" / "lock"),
        pytest.raises(SigntextError, match="another run"),
    ):
        train(recipe, corpus, output)
    with pytest.raises(SigntextError, match="not an empty folder"):
        train(recipe, corpus, corpus.folder, overwrite=True)
    with pytest.raises(SigntextError, match="holds another model"):
        train(load_recipe(recipe_file, [*SHORT, *RECOGNISER]), corpus, output)
    write_corpus(tmp_path / "lost", corpus.info, {"dev": [Clip("a", text="No features.")]})
    with pytest.raises(SigntextError, match="no usable dev clip"):
        train(recipe, corpus, output, calibrate_on=[read_corpus(tmp_path / "lost")])
    assert signtext.load(output).description.name == "model"
    changed = corpus.splits["train"][0].features
    np.save(changed, np.load(changed)[1:])
    with pytest.raises(SigntextError, match="another recipe or corpus"):
        train(recipe, corpus, output)
    assert weights(output) == before
    train(reseeded, corpus, output, overwrite=True)
    assert weights(output) != before


def test_a_model_that_cannot_use_its_input_stops_early_says_so_and_is_never_sure(
    recipe_file, make_corpus, tmp_path
):
    corpus = make_corpus(tmp_path / "corpus", misaligned=True)
    settings = ["training.steps=5000", "training.dev_every=20", "training.patience=2"]
    train(load_recipe(recipe_file, settings), corpus, tmp_path / "model")
    model = signtext.load(tmp_path / "model").model
    assert model.description.history[-1].step < 1000
    assert model.description.calibration is None
    assert IGNORES_INPUT in evaluate(model, corpus).notes


def test_a_score_that_stands_still_is_a_gain_only_while_the_loss_falls(
    recipe_file, corpus, tmp_path, monkeypatch
):
    losses = chain([3.0, 2.0, 1.0], repeat(1.5))
    perfect = {"metric": "bleu4", "dev_score": 100.0, "swapped_loss": 9.0}
    monkeypatch.setattr(StageRun, "_score_dev", lambda *_: perfect | {"dev_loss": next(losses)})
    settings = ["training.steps=40", "training.dev_every=2", "training.patience=2"]
    train(load_recipe(recipe_file, settings), corpus, tmp_path / "model")
    history = signtext.load(tmp_path / "model").model.description.history
    assert [scoring.step for scoring in history] == [2, 4, 6, 8, 10]


def test_unusable_clips_are_counted(trained, corpus, tmp_path):
    clips = corpus.splits["dev"][:10]
    clips[3] = replace(clips[3], features=tmp_path / "lost.npy")
    write_corpus(tmp_path, corpus.info, {"dev": clips})
    result = evaluate(signtext.load(trained).model, read_corpus(tmp_path))
    assert (len(result.sentences), list(result.left_out)) == (9, ["dev3"])


@pytest.fixture(scope="module")
def cascade(recipe_file, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cascade") / "old"
    train(load_recipe(recipe_file, [*RECOGNISER, *SECOND, "training.drills=0.5"]), corpus, folder)
    return folder


@pytest.mark.usefixtures("without_graphs")
@pytest.mark.parametrize("with_text", [True, False])
def test_sentences_without_times_train_the_recogniser_of_a_dictionary_model(
    cascade, make_corpus, tmp_path, caplog, with_text
):
    made = make_corpus(tmp_path / "made", ["zoë", "rain", "sun", "fog"], sizes=(40, 50, 20))

    def untimed(clip):
        # Now a rest looks like a sign, so the old recogniser cannot cut examples out.
        np.save(clip.features, np.load(clip.features)[:, ::-1])
        return replace(clip, gloss_spans=None, text=clip.text if with_text else None)

    sentences = replace(made, splits={s: [*map(untimed, c)] for s, c in made.splits.items()})
    brief = {"training.steps": 150, "training.batch": 128, "training.warmup": 1}
    brief |= {"training.learning_rate": 0.03, "cascade.training.steps": 2}
    tuned = train(None, sentences, tmp_path / "new", base=cascade, settings=brief)
    assert "will know only their 4 signs" in caplog.text
    assert tuned.description.glosses == ("FOG", "RAIN", "SUN", "ZOË")
    assert tuned.description.terms == "synthetic Fine-tuned from old on weather: synthetic"
    before, after = (evaluate(m.model, sentences, "test") for m in (signtext.load(cascade), tuned))
    assert after.scores["glosses"].values["wer"] < 5 < 30 < before.scores["glosses"].values["wer"]
    assert tuned.translate_glosses(["sun fog"])[0].text == "Sun fog today."


def test_a_cascade_is_one_folder_and_learns_a_new_sign_without_forgetting(
    cli, cascade, corpus, make_corpus, tmp_path
):
    old, new = cascade, tmp_path / "new"
    [typed] = signtext.load(old).translate_glosses(["sun fog"])
    assert typed.text == "Sun fog today."
    lessons = make_corpus(tmp_path / "lessons", ["zoë", "rain", "sun"], sizes=(8, 0, 0))
    rate = "cascade.training.learning_rate=3e-3"
    cli("train", "--from", old, "--corpus", lessons.folder, "--output", new, "--set", rate)
    taught = signtext.load(new)
    assert taught.description.glosses == (*signtext.load(old).description.glosses, "ZOË")
    assert taught.description.terms.startswith("synthetic Fine-tuned from old")
    assert evaluate(taught.model, corpus).scores["glosses"].values["wer"] < 8
    fresh = make_corpus(tmp_path / "fresh", ["rain", "zoë", "sun"], sizes=(0, 20, 0))
    result = evaluate(taught.model, fresh)
    assert result.scores["glosses"].values["wer"] < 25
    assert any("zoë" in sentence.hypothesis.lower() for sentence in result.sentences)


def test_fine_tuning_an_end_to_end_model_adds_a_word(cli, trained, make_corpus, tmp_path):
    lessons = make_corpus(tmp_path / "lessons", ["zoë", "rain", "sun"], sizes=(30, 0, 10))
    options = ["--corpus", lessons.folder, "--set", "training.learning_rate=3e-3"]
    cli("train", "--from", trained, *options, "--output", tmp_path / "new")
    result = evaluate(signtext.load(tmp_path / "new").model, lessons, "test")
    assert result.scores["text"].values["chrf"] > 85


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("weights.safetensors", b"\x80\x04pickle", "damaged"),
        ("subwords.model", b"junk", "damaged"),
        ("model.json", b'{"format_version": 99}', "upgrade"),
        ("model.json", b"{", "not JSON"),
    ],
)
def test_a_damaged_model_is_refused(trained, tmp_path, name, content, message):
    folder = shutil.copytree(trained, tmp_path / "copy")
    (folder / name).write_bytes(content)
    with pytest.raises(SigntextError, match=message):
        signtext.load(folder)


def test_a_loss_that_is_no_number_names_its_clips_and_keeps_the_last_checkpoint(
    recipe_file, corpus, tmp_path, monkeypatch
):
    real, steps, recipe = learner.batch_loss, [], load_recipe(recipe_file, SHORT)

    def spoilt(*arguments):
        steps.append(1)
        return real(*arguments) * (np.nan if len(steps) == 7 else 1)

    monkeypatch.setattr(learner, "batch_loss", spoilt)
    with pytest.raises(SigntextError, match=r"not a number at step 7.* train\d+"):
        train(recipe, corpus, tmp_path)
    stopped = len(steps)
    train(recipe, corpus, tmp_path)
    assert len(steps) == stopped + 8


def test_the_clip_that_spoils_a_batch_is_named(recipe_file, make_corpus, tmp_path):
    corpus = make_corpus(tmp_path / "corpus", sizes=(30, 0, 0))
    spoilt = corpus.splits["train"][17].features
    rows = np.load(spoilt)
    rows[1] = 3e38
    np.save(spoilt, rows)
    with pytest.raises(SigntextError, match="because of train17;"):
        train(load_recipe(recipe_file, SHORT), corpus, tmp_path / "model")


def test_tensorboard_reads_the_curves(trained):
    events = EventAccumulator(str(trained / "checkpoints" / "translator")).Reload()
    history = signtext.load(trained).description.history
    scores = {event.step: event.value for event in events.Scalars("dev/bleu4")}
    assert scores == pytest.approx({scoring.step: scoring.dev_score for scoring in history})
    first = [event.value for event in events.Scalars("train/loss")[: history[0].step]]
    assert np.mean(first) == pytest.approx(history[0].train_loss, abs=1e-3)
