import json

import pytest

from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, write_corpus

pytestmark = pytest.mark.slow

RECIPE = """
input = "glosses"
[network]
width = 16
feed_forward = 16
encoder_layers = 1
decoder_layers = 1
[training]
steps = 8
dev_every = 2
sentences = 3
[search]
beam = 2
"""
IMPORTS = ["signtext.training.run", "tensorboard.summary.writer.record_writer", "torch._dynamo"]


def model(folder):
    """What a user of the folder gets: nothing, unless it has a description."""
    if not (folder / "model.json").exists():
        return {}
    description = json.loads((folder / "model.json").read_text())
    for scoring in description["history"]:
        del scoring["seconds"]
    parts = [*folder.glob("*.safetensors"), *folder.glob("*.model")]
    return {"description": description} | {part.name: part.read_bytes() for part in parts}


def state(folder):
    return model(folder) | {"begun": any(folder.glob("checkpoints/*.safetensors"))}


def whole_or_none(now, before, whole):
    assert now.keys() == {"begun"} or now == whole


@pytest.fixture(scope="module")
def training(ordeal, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    words = ["rain", "sun", "wind", "snow", "fog", "ice"]
    clips = [Clip(w, text=f"Some {w} today.", glosses=(w.upper(), "TODAY")) for w in words]
    write_corpus(folder / "corpus", CorpusInfo("weather"), {"train": clips[:4], "dev": clips[4:]})
    (folder / "tiny.toml").write_text(RECIPE)
    command = "train tiny.toml --corpus corpus --output model --device cpu"
    return ordeal(folder, command, "model", IMPORTS, state, whole_or_none)


def test_killed_training_ends_with_the_same_model(training):
    assert "weights.safetensors" in training.whole
    training.killed()


def test_training_survives_a_full_disk(training):
    training.out_of_room()


def test_a_second_training_in_the_folder_is_refused(training):
    training.raced("another run is training here")
