import logging
from dataclasses import replace
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import pytest
import torch

from signtext import SigntextError, train
from signtext.bundle.description import read_description
from signtext.bundle.finding import find_model
from signtext.bundle.loading import Stored
from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo
from signtext.models.network import Network
from signtext.training.inheriting import FINE_TUNE_CTC, FINE_TUNING
from signtext.training.recipe import PRESETS, load_recipe, with_settings
from signtext.training.trainer import trains_recogniser
from signtext.training.transfer import PretrainedEncoder

ASL = read_description(find_model("asl"))
OWN_NETWORKS = sorted({path.stem for path in PRESETS.glob("*.toml")} - {*FINE_TUNING})


@pytest.mark.parametrize("preset", OWN_NETWORKS)
def test_every_recipe_that_reads_video_takes_the_encoder_and_keeps_its_own_heads(preset):
    alone, source = load_recipe(preset), ASL.stages[0].network
    if alone.takes_typed_glosses:
        with pytest.raises(SigntextError, match="this recipe reads typed glosses"):
            load_recipe(preset, base=ASL)
        return
    recipe = load_recipe(preset, base=ASL)
    assert recipe == with_settings(alone, (), ASL)
    assert (recipe.input, recipe.rate) == (ASL.front_end.kind, ASL.front_end.rate)
    for key in ("width", "convolutions", "rows_per_step", "row_embedding", "members"):
        assert getattr(recipe.network, key) == getattr(source, key)
    for key in ("decoder", "decoder_layers", "gloss_head", "dropout"):
        assert getattr(recipe.network, key) == getattr(alone.network, key)
    assert (recipe.cascade, recipe.fine_tunes) == (alone.cascade, False)


def test_only_a_setting_that_the_user_gave_and_that_conflicts_is_refused(tmp_path):
    width, mine = ASL.stages[0].network.width, tmp_path / "mine.toml"
    assert load_recipe("ctc", [f"network.width={width}"], ASL).network.width == width
    mine.write_text('extends = "ctc"\ninput = "holistic"')
    for load in [
        lambda: load_recipe("ctc", ["network.width=64"], ASL),
        lambda: load_recipe(mine, (), ASL),
        lambda: with_settings(load_recipe("ctc", ["rate=5"]), (), ASL),
    ]:
        with pytest.raises(SigntextError, match=r"cannot be .*--from takes it from asl, which has"):
            load()
    with pytest.raises(SigntextError, match="dgs-weather reads typed glosses"):
        load_recipe("ctc", (), read_description(find_model("dgs-weather")))
    mine.write_text("[training]\nsteps = 5")
    assert load_recipe(mine, (), ASL).fine_tunes


def test_fine_tuning_changes_nothing_of_a_network_but_a_spans_head_and_its_dropout():
    recipe, old = load_recipe(FINE_TUNE_CTC, (), ASL), [stage.network for stage in ASL.stages]
    changed = old[0].model_copy(update={"gloss_head": "ctc", "dropout": 0.2})
    assert [stage.network for stage in recipe.stages] == [changed, old[1]]
    for setting in ("network.width=64", "cascade.network.dropout=0", "network.gloss_head=none"):
        with pytest.raises(SigntextError, match="network cannot be set"):
            load_recipe(FINE_TUNE_CTC, [setting], ASL)
    with pytest.raises(SigntextError, match="dgs-weather has none"):
        load_recipe(FINE_TUNE_CTC, (), read_description(find_model("dgs-weather")))


def clips(sentences, **more):
    return [Clip(f"{n}", glosses=glosses, **more) for n, glosses in enumerate(sentences)]


FEW, MANY = clips(permutations("ABCD", 2)), clips(permutations("ABCDE", 3))


@pytest.mark.parametrize(
    ("name", "train", "dev", "expected"),
    [
        ("with dev", FEW, MANY, True),
        ("without dev", MANY, [], True),
        ("a lesson", FEW, [], False),
        ("corrections", MANY, MANY, False),
        ("composed", clips(permutations("ABCD", 2), dictionary=Path("signs")), MANY, False),
        ("repeated", FEW[:9] * 9, MANY, False),
        ("single signs", FEW + clips([("A",)] * 12), MANY, False),
        ("signs seldom recur", clips(pairwise("ABCDEFGHIJKLMNOP")), MANY, False),
        ("text alone", clips([None] * 60), MANY, False),
    ],
)
def test_only_a_corpus_of_real_sentences_costs_a_model_its_signs(
    corpus, name, train, dev, expected
):
    given = replace(corpus, info=CorpusInfo(name), splits={"train": train, "dev": dev})
    assert trains_recogniser(given) is expected


def test_prototypes_are_inherited_by_name_for_the_glosses_of_the_same_sign_language():
    encoder = PretrainedEncoder.load(find_model("asl"), torch.device("cpu"))
    old = encoder.network
    new = Network(load_recipe("ctc", (), ASL).network, replace(old.sizes, glosses=3))
    encoder.initialise(new, {"quokka": 0, "lion": 2})
    same = (new.gloss_head.prototypes[:, None] == old.gloss_head.prototypes).all(-1).nonzero()
    assert same.tolist() == [[2, ASL.glosses.index("LION")]]


@pytest.mark.slow
@pytest.mark.usefixtures("without_graphs")
def test_a_frozen_encoder_reads_another_language_under_new_names(trained, corpus, tmp_path, caplog):
    def renamed(clips):
        return [replace(c, glosses=tuple(g[::-1] for g in c.glosses)) for c in clips]

    splits = {"train": renamed(corpus.splits["train"][:20]), "dev": [], "test": []}
    other = replace(corpus, info=CorpusInfo("other", "bfi", terms="ours"), splits=splits)
    brief = {"steps": 40, "warmup": 1, "learning_rate": 0.03, "batch": 128, "encoder_share": 0}
    with caplog.at_level(logging.INFO, "signtext"):
        model = train("ctc", other, tmp_path / "new", base=trained, settings={"training": brief})
    assert "tiny gives" in caplog.text
    assert "network.width = 32" in caplog.text
    old, new = (Stored.read(folder).weights(0) for folder in (trained, model.folder))
    for name in (name for name in new if not name.startswith("gloss_head")):
        assert np.array_equal(old[name], new[name]), name
    assert model.description.glosses == ("DNIW", "GOF", "NIAR", "NUS", "WONS")
    assert model.description.sign_language == "bfi"
    assert model.description.terms == "synthetic Trained from the encoder of tiny on other: ours"
    for clip in renamed(corpus.splits["test"][:5]):
        assert model.translate(clip.features)[0].text == " ".join(clip.glosses)
