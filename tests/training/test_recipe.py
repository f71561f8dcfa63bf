import pytest

from signtext import SigntextError
from signtext.training.inheriting import FINE_TUNING
from signtext.training.recipe import PRESETS, load_recipe, with_settings


@pytest.mark.parametrize(
    "preset", sorted({path.stem for path in PRESETS.glob("*.toml")} - {*FINE_TUNING})
)
def test_every_preset_loads_and_takes_settings(preset):
    recipe = load_recipe(preset, ["training.steps=7", "search.beam = 2"])
    assert (recipe.training.steps, recipe.search.beam) == (7, 2)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("training.lerning_rate=1", "did you mean training.learning_rate"),
        ("training.batch_size=8", "did you mean training.sentences"),
        ("training.lr=1", "did you mean training.learning_rate"),
        ("extend=asl", "did you mean extends"),
        ("training.extends=asl", "first line"),
        ("network.attention=none", "network.attention would have no effect"),
        ("network.direction=both", "network.direction would have no effect"),
        ("training.non_signs=0.1", "training.non_signs would have no effect"),
        ("search.merge_repeats=true", "search.merge_repeats would have no effect"),
        ("steps=1", "did you mean training.steps"),
        ("training.steps=many", "training.steps: Input should be a valid integer"),
        ("training.learning_rate=nan", "finite"),
        ("network.width=30", "multiple of twice the heads"),
        ("training.drills=0.5", "decoder_layers = 0"),
        ("backbone.trained_stages=all", "a backbone needs input"),
        ("cascade_glosses=recognised", "needs a cascade"),
        ("training.dev_beam=200", "less than or equal to 100"),
        ("training.steps", "write key=value"),
    ],
)
def test_a_wrong_setting_is_named(setting, message):
    with pytest.raises(SigntextError, match=message):
        load_recipe("own-data", [setting])


def test_a_misspelt_key_in_a_file_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text("[network]\ndropuot = 0.1\n")
    with pytest.raises(SigntextError, match=r"did you mean network\.dropout"):
        load_recipe(str(tmp_path / "mine.toml"))


def test_a_file_extends_a_preset_key_by_key(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "asl"\n[cascade.network]\nwidth = 64\n')
    assert load_recipe(str(tmp_path / "mine.toml")) == load_recipe(
        "asl", ["cascade.network.width=64"]
    )
    assert "ASL" not in load_recipe("dictionary").card.model_dump_json()


def test_a_batch_that_would_be_ignored_is_refused(tmp_path):
    (mine := tmp_path / "mine.toml").write_text('extends = "tarres2023"\n[training]\nbatch = 128\n')
    for given in (
        [str(mine)],
        ["camgoz2018-g2t", ["training.batch=128"]],
        ["camgoz2018-s2g2t", ["cascade.training.batch=128"]],
    ):
        with pytest.raises(SigntextError, match=r"no effect, since training\.sentences is"):
            load_recipe(*given)
    assert load_recipe(str(mine), ["training.sentences=0"]).training.batch == 128


def test_a_backbone_that_learns_gets_a_low_rate_unless_its_share_is_set():
    def rate(recipe):
        return recipe.training.learning_rate * recipe.training.pretrained_share

    frozen = load_recipe("gloss-free", {"input": "cnn"})
    learning = {"input": "cnn", "backbone.trained_stages": 2}
    assert frozen.training.pretrained_share == 1
    assert rate(load_recipe("gloss-free", learning)) == pytest.approx(5e-5)
    assert rate(with_settings(frozen, learning)) == pytest.approx(5e-5)
    assert rate(load_recipe("gloss-free", learning | {"training.pretrained_share": 1})) == 5e-3
    # Later settings start from the preset's share, and not from the lowered one.
    lowered = load_recipe("gloss-free", learning)
    assert rate(with_settings(lowered, {"training.learning_rate": 1e-4})) == pytest.approx(5e-5)
    assert with_settings(lowered, {"backbone.trained_stages": 0}).training.pretrained_share == 1
    # The paper trained AlexNet at the rate of the rest, which is low enough.
    assert rate(load_recipe("camgoz2018-s2t")) == 1e-5
