"""The papers' recipes, and the paths that they take from real clips to text."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import signtext
from signtext import SigntextError
from signtext.corpora.manifest import read_corpus, write_corpus
from signtext.evaluation.evaluating import evaluate
from signtext.evaluation.systems import load_system
from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import BackboneSettings
from signtext.models.network import Network, Sizes
from signtext.text.subwords import END
from signtext.training import learner
from signtext.training.learner import batch_loss
from signtext.training.objectives.objective import Example
from signtext.training.objectives.translation import TOKENS
from signtext.training.optimizers import Optimizers
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train

pytestmark = pytest.mark.slow

TINY = [
    *(
        f"network.{s}"
        for s in ["width=16", "feed_forward=16", "encoder_layers=1", "decoder_layers=1"]
    ),
    *(
        f"training.{s}"
        for s in ["steps=2", "final_share=0", "precision=auto", "warmup=0", "learning_rate=0.01"]
    ),
]


def first_clips(cli, kind, source, folder, count):
    cli("prepare", kind, source, "--output", folder / "whole")
    corpus = read_corpus(folder / "whole")
    filmed = [clip for split in corpus.splits.values() for clip in split if clip.media]
    clips = sorted(filmed, key=lambda clip: clip.media.stat().st_size)[:count]
    write_corpus(folder / "few", corpus.info, {"train": clips})
    return read_corpus(folder / "few")


@pytest.fixture(scope="module")
def phoenix(cli, data, tmp_path_factory):
    return first_clips(cli, "phoenix14t", data / "phoenix14t", tmp_path_factory.mktemp("p"), 2)


@pytest.fixture(scope="module")
def how2sign(cli, data, tmp_path_factory):
    return first_clips(cli, "how2sign", data / "how2sign", tmp_path_factory.mktemp("h"), 2)


def test_the_exact_gloss_recipe_builds_steps_and_lowers_its_loss():
    recipe = load_recipe("camgoz2018-g2t")
    torch.manual_seed(0)
    network = Network(recipe.network, Sizes(tokens=100))
    # Three gates of 1,000 x (inputs + 1,000 + 2 biases) in 8 layers, one of which is also fed.
    cells = [*network.encoder.layers.parameters(), *network.decoder.layers.parameters()]
    assert sum(weights.numel() for weights in cells) == 3000 * (8 * 2002 + 1000)
    batch = [Example("", np.array([7, 9, END]), {TOKENS: np.array([20, 30, END])})]
    optimizers, losses = Optimizers(network.eval(), recipe.training, bfloat16=False), []
    for step in range(1, 4):
        network.zero_grad()
        losses.append(batch_loss(network, batch, recipe.training))
        losses[-1].backward()
        optimizers.step(step)
    assert losses[0] > losses[1] > losses[2]


def test_the_cascades_hold_the_gloss_recipe_as_their_second_network():
    alone = load_recipe("camgoz2018-g2t")
    for name, glosses in [("camgoz2018-s2g-g2t", "true"), ("camgoz2018-s2g2t", "recognised")]:
        recipe = load_recipe(name)
        assert recipe.cascade.model_dump().items() <= alone.model_dump().items()
        assert (recipe.cascade_glosses, recipe.subwords) == (glosses, alone.subwords)


@pytest.mark.parametrize("stages", [0, 1, "all"])
def test_only_the_chosen_stages_of_a_cnn_learn_and_the_folder_keeps_them(phoenix, tmp_path, stages):
    cnn = ["name=resnet18.a1_in1k", "size=32", f"trained_stages={stages}"]
    # At a backbone's usual rate, half precision would round these few steps away.
    settings = [*TINY, "rate=5", "training.pretrained_share=1", *(f"backbone.{s}" for s in cnn)]
    recipe = load_recipe("camgoz2018-s2t", settings)
    train(recipe, phoenix, tmp_path, store=tmp_path.with_name("store"))
    translator = signtext.load(tmp_path)
    start = Backbone(recipe.backbone_settings)
    start.load_published()
    start.train_last(stages)
    for before, after in zip(
        start.parameters(), translator.model.backbone.parameters(), strict=True
    ):
        assert torch.equal(before, after) != before.requires_grad
    assert len(translator.translate(phoenix.splits["train"][0].media)) == 1


@pytest.mark.parametrize(("kind", "stages"), [("i3d", 0), ("i3d", 1), ("swin", 0), ("swin", 1)])
def test_real_clips_train_and_translate_through_a_video_backbone(how2sign, tmp_path, kind, stages):
    sizes = [f"backbone.{s}" for s in ["size=32", "stride=16", f"trained_stages={stages}"]]
    settings = [*TINY, f"input={kind}", *sizes]
    with pytest.raises(SigntextError, match="no default weights"):
        train(load_recipe("tarres2023", settings), how2sign, tmp_path)
    recipe = load_recipe("tarres2023", [*settings, "backbone.weights=untrained"])
    train(recipe, how2sign, tmp_path)
    translator, clip = signtext.load(tmp_path), how2sign.splits["train"][0]
    start = Backbone(recipe.backbone_settings)
    start.load_published("untrained")
    assert (translator.model.backbone.digest() != start.digest()) == bool(stages)
    [from_video] = translator.translate(clip.media)
    rows = np.concatenate([chunk.values for chunk in translator.raw_rows(clip.source())])
    np.save(tmp_path / "rows.npy", rows)
    assert translator.translate(tmp_path / "rows.npy") == [from_video]


@pytest.mark.parametrize("name", ["i3d", "swin", "resnet18"])
def test_a_backbones_gradients_in_bfloat16_are_those_in_float32(name):
    backbone = Backbone(BackboneSettings(name=name, size=32))
    torch.manual_seed(0)
    frames, gradients = torch.randint(256, (16, 32, 32, 3), dtype=torch.uint8), []
    for halved in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=halved):
            loss = backbone(frames).square().mean()
        gradients.append(torch.autograd.grad(loss, backbone.parameters()))
    for exact, rough in zip(*gradients, strict=True):
        assert (exact - rough).norm() <= 0.6 * exact.norm() + 1e-6


def test_real_i3d_features_translate_with_a_model_of_their_width(cli, data, phoenix, tmp_path):
    features = data / "formats" / "i3d" / "01April_2010_Thursday_heute-6698.npy"
    clip = replace(phoenix.splits["train"][0], features=features, text="es regnet im norden .")
    write_corpus(tmp_path / "corpus", phoenix.info, {"train": [clip]})
    recipe = load_recipe("gloss-free", [*TINY, "training.steps=80", "subwords.kind=word"])
    train(recipe, read_corpus(tmp_path / "corpus"), tmp_path / "model")
    printed = cli("translate", features, "--model", tmp_path / "model", "--format", "json").stdout
    assert json.loads(printed)["segments"][0]["text"] == "Es regnet im Norden."


def test_a_learning_backbone_resumes_exactly_and_its_seeds_are_scored(
    phoenix, tmp_path, monkeypatch
):
    cnn = [f"backbone.{s}" for s in ["name=resnet10t", "size=32", "weights=untrained"]]
    steps = ["training.steps=3", "training.dev_every=1", "training.learning_rate=1e-3"]
    recipe = load_recipe("camgoz2018-s2t", [*TINY, *cnn, *steps, "rate=3"])
    train(recipe, phoenix, tmp_path / "seeds", seeds=2)
    real, calls = learner.batch_loss, []

    def interrupted(*given):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*given)

    monkeypatch.setattr(learner, "batch_loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, phoenix, tmp_path / "parts")
    train(recipe, phoenix, tmp_path / "parts")
    whole, parts = (tmp_path / name / "weights.safetensors" for name in ("seeds/seed-1", "parts"))
    assert len(calls) == 4 and len({whole.read_bytes(), parts.read_bytes()}) == 1
    result = evaluate(load_system(tmp_path / "seeds"), phoenix, "train", resamples=0)
    assert "text, mean of seeds" in result.scores and "are seed-1's" in " ".join(result.notes)
