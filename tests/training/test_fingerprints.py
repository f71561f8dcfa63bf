import os
import shutil
from pathlib import Path

import pytest

from signtext.bundle.description import read_description
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.core.features import FrontEndSettings
from signtext.corpora.dataset import ClipReader
from signtext.corpora.manifest import read_corpus
from signtext.features.store import FeatureStore
from signtext.training import learner, recipe
from signtext.training.checkpoints.files import read_progress, read_tensors
from signtext.training.checkpoints.fingerprints import Fingerprint, clips_digest
from signtext.training.trainer import train

STORED = Path(__file__).parents[1] / "stored"
# With these, `gloss-to-text` made the stored runs, which were stopped after step 10.
SMALL = ["network.width=8", "network.feed_forward=8", "network.encoder_layers=1"]
SMALL += ["network.decoder_layers=1", "training.steps=20", "training.dev_every=10"]
SMALL += ["subwords.kind=word", "training.precision=float32"]


def test_a_frame_written_over_makes_it_another_corpus(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    (frames / "1.png").write_bytes(b"one")
    for path in (frames / "1.png", frames):
        os.utime(path, (1e9, 1e9))
    reader = ClipReader(FrontEndSettings("hands", 12.5, 0), FeatureStore(tmp_path / "store"))
    before = clips_digest([Clip("a", frames)], reader)
    assert clips_digest([Clip("a", frames)], reader) == before
    (frames / "1.png").write_bytes(b"two")
    assert clips_digest([Clip("a", frames)], reader) != before


@pytest.fixture(params=["preset-run-1", "preset-run-2"])
def run(request, tmp_path, monkeypatch):
    """A stored run, whose preset has since been given other settings."""
    presets = shutil.copytree(recipe.PRESETS, tmp_path / "presets")
    preset = presets / "gloss-to-text.toml"
    changed = preset.read_text().replace("weight_decay = 0.5", "clip_norm = 3")
    preset.write_text(changed.replace("respell_glosses = true", "").replace("= 32", "= 7"))
    monkeypatch.setattr(recipe, "PRESETS", presets)
    return shutil.copytree(STORED / request.param, tmp_path / "run")


@pytest.mark.slow
def test_a_run_goes_on_as_it_began_after_its_preset_has_changed(run, monkeypatch):
    real, steps = learner.batch_loss, []
    monkeypatch.setattr(learner, "batch_loss", lambda *given: steps.append(1) or real(*given))
    for _ in range(2):
        train(recipe.load_recipe("gloss-to-text", SMALL), read_corpus(STORED / "corpus-1"), run)
        assert len(steps) == 10
        model = read_description(run)
        began_with = model.recipe["training.weight_decay"], model.recipe["training.clip_norm"]
        assert (*began_with, model.stages[0].search.beam) == (0.5, 1.0, 32)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("gloss-to-text", [*SMALL, "training.weight_decay=0.2"], "weight_decay was 0.5, now 0.2"),
        ("gloss-to-text", SMALL[1:], "network.width was 8, now 192"),
        ("camgoz2018-g2t", SMALL, "network.dropout was 0.15"),
    ],
)
@pytest.mark.slow
def test_another_command_does_not_go_on_from_it(run, name, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(recipe.load_recipe(name, settings), read_corpus(STORED / "corpus-1"), run)


def test_a_setting_added_later_counts_only_away_from_its_default():
    stored = Fingerprint({"seed": 1}, "clips")
    assert Fingerprint({"seed": 1, "cascade.training.warmup": 200}, "clips").covers(stored)
    assert not Fingerprint({"seed": 1, "training.warmup": 5}, "clips").covers(stored)
    assert not Fingerprint({"seed": 1}, "other clips").covers(stored)


def test_a_checkpoint_is_not_mapped_once_it_is_read(tmp_path):
    if not (maps := Path("/proc/self/maps")).exists():
        pytest.skip("only Linux lists a process's mapped files")
    path = shutil.copy(STORED / "run-1/checkpoints/translator.safetensors", tmp_path)
    held = read_progress(Path(path)), read_tensors(Path(path))
    assert held[1]["network"] and str(path) not in maps.read_text()
