"""Seeds, paraphrases, other decoders and the check on the input, on synthetic signing."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

import signtext
from signtext import SigntextError
from signtext.bundle.description import read_description
from signtext.core.clip import Layout
from signtext.corpora.manifest import read_corpus, write_corpus
from signtext.decoding.beam import as_source, forced_decoding
from signtext.evaluation.evaluating import evaluate
from signtext.features.store import FeatureStore
from signtext.training import stage_run
from signtext.training.data import training_data
from signtext.training.examples import Examples
from signtext.training.loop import IGNORES_INPUT
from signtext.training.objectives.translation import TOKENS
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train

pytestmark = pytest.mark.slow

SHORT = ["training.steps=120", "training.dev_every=40"]


def bleu(folder, corpus):
    return evaluate(signtext.load(folder).model, corpus, resamples=0).scores["text"].values["bleu4"]


def test_seeds_differ_and_their_folder_is_an_ensemble(recipe_file, corpus, tmp_path):
    train(load_recipe(recipe_file), corpus, tmp_path, seeds=2)
    one, two = ((tmp_path / f"seed-{n}" / "weights.safetensors").read_bytes() for n in (1, 2))
    assert one != two and bleu(tmp_path, corpus) > 85
    assert "ensemble of 2" in signtext.load(tmp_path).description.name
    with pytest.raises(SigntextError, match="holds seed-2 too"):
        train(load_recipe(recipe_file, SHORT), corpus, tmp_path, seeds=1, overwrite=True)
    other = load_recipe(recipe_file, ["training.steps=1", "subwords.kind=bpe"])
    train(other, corpus, tmp_path / "seed-3")
    with pytest.raises(SigntextError, match="differ in their subwords"):
        signtext.load(tmp_path)


@pytest.mark.parametrize("misaligned", [False, True])
def test_training_warns_early_only_of_misaligned_features(
    recipe_file, make_corpus, tmp_path, caplog, misaligned
):
    corpus = make_corpus(tmp_path / "corpus", misaligned=misaligned)
    train(load_recipe(recipe_file, SHORT), corpus, tmp_path / "model")
    assert (IGNORES_INPUT in caplog.text) == misaligned
    last = signtext.load(tmp_path / "model").description.history[-1]
    assert (last.swapped_loss < 1.1 * last.dev_loss) == misaligned


def test_each_epoch_draws_a_training_text_or_a_paraphrase(recipe_file, make_corpus, tmp_path):
    corpus = make_corpus(tmp_path / "corpus", sizes=(1, 1, 0))
    [[own], [held_out]] = corpus.splits["train"], corpus.splits["dev"]
    lines = [(own.text, ["first other", "second other"]), (held_out.text, ["leaked"])]
    file = tmp_path / "paraphrases.jsonl"
    file.write_text("\n".join(json.dumps({"text": t, "paraphrases": p}) for t, p in lines))
    recipe = load_recipe(recipe_file, [f"paraphrases={file}"])
    data = training_data(recipe, corpus, FeatureStore(tmp_path), None)
    subwords = data.vocabulary.writing.subwords

    def drawn(seed):
        examples = Examples(data.of_stage(0, recipe), recipe, seed)
        texts = (examples[epoch][0][0].targets[TOKENS] for epoch in range(150))
        return [subwords.decode(text.tolist()) for text in texts]

    counts = Counter(drawn(1))
    assert set(counts) == {own.text.lower(), *lines[0][1]} and min(counts.values()) > 35
    assert drawn(1) == drawn(1) != drawn(2)
    assert data.dev == [held_out] and b"leaked" not in subwords.model


def test_a_pretrained_decoder_learns_and_its_folder_needs_nothing_else(
    recipe_file, corpus, tmp_path
):
    published, name = tmp_path / "published", "google-t5/t5-small"
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_decoder_layers": 1}
    config = AutoConfig.from_pretrained(name, **sizes, dropout_rate=0.0)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(published)
    AutoTokenizer.from_pretrained(name).save_pretrained(published)
    parts = ["network.decoder=pretrained", f"network.pretrained={published}", "training.steps=200"]
    train(load_recipe(recipe_file, parts), corpus, tmp_path / "model")
    published.rename(tmp_path / "gone")
    assert bleu(tmp_path / "model", corpus) > 85
    tuning = load_recipe("fine-tune", ["training.steps=2"], read_description(tmp_path / "model"))
    train(tuning, corpus, tmp_path / "tuned", base=tmp_path / "model")
    assert bleu(tmp_path / "tuned", corpus) > 85
    stored = tmp_path / "model" / "pretrained.json"
    whole = json.loads(stored.read_text())
    for damage in [
        {"tokeniser": "{"},
        {"kept": [-1] * 9},
        {"config": whole["config"] | {"d_model": "x"}},
    ]:
        stored.write_text(json.dumps(whole | damage))
        with pytest.raises(SigntextError, match="damaged"):
            signtext.load(tmp_path / "model")


def test_a_cascade_can_learn_from_what_its_recogniser_saw(
    recipe_file, corpus, tmp_path, monkeypatch
):
    recogniser = ["decoder_layers=0", "encoder=lstm", "direction=both"]
    second = ["encoder=gru", "decoder=gru", "width=32", "encoder_layers=1", "decoder_layers=1"]
    settings = [*SHORT, *(f"network.{s}" for s in recogniser), "cascade_glosses=recognised"]
    settings += [f"cascade.network.{s}" for s in second]
    settings += [f"cascade.training.{s}" for s in ["steps=150", "sentences=32", "warmup=9"]]
    real, swap = stage_run.as_recognised, {"RAIN": "SUN", "SUN": "RAIN"}
    seen = []

    def confused(clips, *others):
        found = real(clips, *others)
        seen.extend(one.glosses == other.glosses for one, other in zip(clips, found, strict=True))
        return [replace(c, glosses=tuple(swap.get(g, g) for g in c.glosses)) for c in found]

    monkeypatch.setattr(stage_run, "as_recognised", confused)
    train(
        load_recipe(recipe_file, [*settings, "cascade.training.learning_rate=0.02"]),
        corpus,
        tmp_path,
    )
    assert np.mean(seen) > 0.9
    assert signtext.load(tmp_path).translate_glosses(["RAIN FOG"])[0].text == "Sun fog today."


@pytest.mark.parametrize("setting", ["training.consistency=1", "network.token_dropout=0.1"])
def test_a_regulariser_works_on_features_too(recipe_file, corpus, trained, tmp_path, setting):
    train(load_recipe(recipe_file, [setting]), corpus, tmp_path)
    assert bleu(tmp_path, corpus) > 85
    assert len({(each / "weights.safetensors").read_bytes() for each in (tmp_path, trained)}) == 2


def test_a_model_cuts_a_whole_videos_features_as_it_did_in_training(recipe_file, corpus, tmp_path):
    layout, clips, first = Layout(fps=50, window=16, stride=4, offset=7), [], 0
    for clip in corpus.splits["train"]:
        start, end = ((row * 4 + 8) / 50 for row in (first, first + len(np.load(clip.features))))
        first += len(np.load(clip.features))
        whole = {"features": tmp_path / "whole.npy", "layout": layout, "gloss_spans": None}
        clips.append(replace(clip, start=start, end=end, **whole))
    np.save(
        tmp_path / "whole.npy",
        np.concatenate([np.load(c.features) for c in corpus.splits["train"]]),
    )
    write_corpus(tmp_path / "corpus", corpus.info, {"train": clips})
    train(load_recipe(recipe_file), read_corpus(tmp_path / "corpus"), tmp_path / "model")
    spans = [(clip.start, clip.end) for clip in clips[50:70]]
    said = signtext.load(tmp_path / "model").translate(tmp_path / "whole.npy", segments=spans)
    assert sum(s.text == clip.text for s, clip in zip(said, clips[50:70], strict=True)) >= 18


def test_only_training_leaves_out_clips_for_their_length(recipe_file, corpus, tmp_path):
    recipe = load_recipe(recipe_file, ["training.fewest_rows=7", "training.most_rows=12"])
    data = training_data(recipe, corpus, FeatureStore(tmp_path), None)
    assert {len(clip.glosses) for clip in data.train} == {2} and data.dev == corpus.splits["dev"]


def test_standardised_rows_make_the_features_scale_irrelevant(recipe_file, corpus, tmp_path):
    splits = {}
    for split in ("train", "dev"):
        splits[split] = [
            replace(c, features=tmp_path / c.features.name) for c in corpus.splits[split]
        ]
        for old, new in zip(corpus.splits[split], splits[split], strict=True):
            np.save(new.features, np.load(old.features) / 20 + 3)
    write_corpus(tmp_path / "corpus", corpus.info, splits)
    shifted = read_corpus(tmp_path / "corpus")
    recipe = load_recipe(recipe_file, ["network.row_embedding=standardised"])
    train(recipe, shifted, tmp_path / "model")
    assert bleu(tmp_path / "model", shifted) > 85


def test_a_gloss_model_learns_both_directions_and_a_fine_tuned_one_keeps_them(corpus, tmp_path):
    small = ["network.width=32", "network.feed_forward=64", "training.batch=200", "search.beam=4"]
    small += ["network.dropout=0", "network.token_dropout=0", "training.steps=150"]
    train(load_recipe("gloss-to-text", [*small, "subwords.kind=word"]), corpus, tmp_path / "old")
    base = signtext.load(tmp_path / "old").description
    recipe = load_recipe("fine-tune", ["training.steps=10"], base)
    train(recipe, corpus, tmp_path / "new", base=tmp_path / "old")
    assert bleu(tmp_path / "new", corpus) > 85
    [stage] = signtext.load(tmp_path / "new").model.stages
    writing = stage.vocabulary.writing
    text = as_source(writing.subwords.encode("fog rain today."))
    back = [writing.encode_glosses(glosses) for glosses in (["FOG", "RAIN"], ["FOG", "SUN"])]
    right, wrong = np.exp(forced_decoding(stage.engine, stage.engine.encode([text, text]), back)[0])
    assert right > 0.4 and wrong < 0.1
    with pytest.raises(SigntextError, match="needs a network taught"):
        load_recipe("gloss-to-text", ["training.backwards=0"])
