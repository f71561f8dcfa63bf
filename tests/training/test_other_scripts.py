"""Training on text that is not plain English, on synthetic signing."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

import signtext
from signtext.corpora.manifest import read_corpus, write_corpus
from signtext.evaluation.evaluating import evaluate
from signtext.text.subwords import PretrainedSubwords
from signtext.training.checkpoints.files import read_tensors
from signtext.training.learner import Learner
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train

pytestmark = pytest.mark.slow


def reworded(corpus, folder, words, form):
    splits = {
        split: [replace(clip, text=form(map(words.get, clip.glosses))) for clip in clips]
        for split, clips in corpus.splits.items()
    }
    write_corpus(folder, corpus.info, splits)
    return read_corpus(folder)


def test_chinese_is_selected_and_scored_by_its_characters(recipe_file, corpus, tmp_path):
    words = {"RAIN": "下雨", "SUN": "晴", "WIND": "刮风", "SNOW": "雪", "FOG": "大雾"}
    chinese = reworded(corpus, tmp_path / "zh", words, lambda said: f"今天{''.join(said)}。")
    train(load_recipe(recipe_file, ["subwords.kind=unigram"]), chinese, tmp_path / "model")
    model = signtext.load(tmp_path / "model").model
    result = evaluate(model, chinese, resamples=0)
    assert result.scores["text"].values["bleu4"] > 85 and result.tokenizer == "zh"
    assert max(scoring["dev_score"] for scoring in result.history) > 85
    chosen = evaluate(model, chinese, tokenize="13a", resamples=0).scores["text"]
    assert chosen.values["bleu4"] == 0 and "|tok:13a|" in chosen.signature


@pytest.fixture
def spanish(corpus, tmp_path):
    words = {"RAIN": "niño", "SUN": "día", "WIND": "el", "SNOW": "ø", "FOG": "sol"}
    return reworded(corpus, tmp_path / "es", words, lambda said: f"Mañana {' '.join(said)}.")


@pytest.fixture
def parts(tmp_path):
    """Settings for a tiny T5, whose pieces cannot spell Spanish."""
    published, name = tmp_path / "published", "google-t5/t5-small"
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_decoder_layers": 1}
    config = AutoConfig.from_pretrained(name, **sizes, dropout_rate=0.0)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(published)
    AutoTokenizer.from_pretrained(name).save_pretrained(published)
    return ["network.decoder=pretrained", f"network.pretrained={published}"]


def test_a_checkpoint_from_before_letters_were_added_resumes(
    recipe_file, spanish, parts, tmp_path, monkeypatch
):
    def stop(report):
        raise KeyboardInterrupt

    output, settings = tmp_path / "model", [*parts, "training.steps=6", "training.dev_every=2"]
    checkpoint = output / "checkpoints" / "translator.safetensors"
    with monkeypatch.context() as earlier, pytest.raises(KeyboardInterrupt):
        earlier.setattr(PretrainedSubwords, "extended", PretrainedSubwords._keeping)
        train(recipe_file, spanish, output, settings=settings, on_dev=stop)
    before = read_tensors(checkpoint)
    # A step that learns nothing shows what was restored.
    with monkeypatch.context() as idle, pytest.raises(KeyboardInterrupt):
        idle.setattr(Learner, "step", lambda *_: 1.0)
        train(recipe_file, spanish, output, settings=settings, on_dev=stop)
    after = read_tensors(checkpoint)
    for group in ("network", "averaged", "optimizer"):
        pairs = [(old, after[group][name]) for name, old in before[group].items()]
        assert all(torch.equal(new[tuple(map(slice, old.shape))], old) for old, new in pairs)
        added = [new[len(old) :] for old, new in pairs if new.shape != old.shape]
        assert added and all(bool(rows.any()) == (group != "optimizer") for rows in added)
    model = train(recipe_file, spanish, output, settings=settings)
    assert [scoring.step for scoring in model.description.history] == [2, 4, 6]


def test_a_stored_pretrained_decoder_writes_the_letters_that_it_lacked(
    recipe_file, spanish, parts, tmp_path
):
    train(load_recipe(recipe_file, parts), spanish, tmp_path / "model")
    result = evaluate(signtext.load(tmp_path / "model").model, spanish, resamples=0)
    right = [each.hypothesis for each in result.sentences if each.hypothesis == each.reference]
    assert len(right) > 0.7 * len(result.sentences) and set("ñíø") <= set("".join(right))
