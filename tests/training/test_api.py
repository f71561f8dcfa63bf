"""`train` as a program calls it."""

import logging
import subprocess
import sys

import pytest
import torch

import signtext
from signtext import SigntextError
from signtext.engines.engine import graphs_of
from signtext.training import run
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train

pytestmark = pytest.mark.slow

SHORT = {"training.steps": 4, "training.dev_every": 2}


@pytest.fixture(scope="module")
def few(make_corpus, tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("few"), sizes=(12, 3, 0))


def test_strings_and_objects_give_one_model_and_leave_torch_as_it_was(recipe_file, few, tmp_path):
    torch.manual_seed(7)
    state, threads, reports = torch.get_rng_state(), torch.get_num_threads(), []
    model = train(
        recipe_file,
        str(few.folder),
        output=str(tmp_path / "a"),
        settings=SHORT,
        on_dev=reports.append,
    )
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads
    assert [report.step for report in reports] == [2, 4]
    history = [scoring.model_dump() | {"seed": 1} for scoring in model.description.history]
    assert [report.model_dump() for report in reports] == history
    nested = {"training": {"steps": 4, "dev_every": 2}}
    train(load_recipe(recipe_file), few, tmp_path / "b", settings=nested)
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in "ab"}) == 1
    tuned = train(None, few, tmp_path / "c", base=model, settings=SHORT)
    assert tuned.description.summary == "Fine-tuned from a."


def test_seeds_share_one_reading_of_the_corpus(recipe_file, few, tmp_path, monkeypatch):
    real, read, reports = run.training_data, [], []
    monkeypatch.setattr(run, "training_data", lambda *given: read.append(1) or real(*given))
    model = train(
        recipe_file, few, tmp_path / "both", settings=SHORT, seeds=2, on_dev=reports.append
    )
    assert len(read) == 1 and [report.seed for report in reports] == [1, 1, 2, 2]
    assert "an ensemble of 2" in model.description.name
    train(recipe_file, few, tmp_path / "alone", settings=SHORT | {"seed": 2})
    weights = (tmp_path / name / "weights.safetensors" for name in ("both/seed-2", "alone"))
    assert len({path.read_bytes() for path in weights}) == 1


def test_an_edited_card_is_kept_when_training_runs_again(recipe_file, few, tmp_path):
    for name in ("first", "second"):
        train(recipe_file, few, tmp_path, settings=SHORT | {"card.name": name})
    assert not [*tmp_path.glob("*kept*")]
    edited = (tmp_path / "README.md").read_text() + "Signed by our team.\n"
    (tmp_path / "README.md").write_text(edited)
    (tmp_path / "rules.toml").write_text("# Ours.\n")
    train(recipe_file, few, tmp_path, settings=SHORT)
    assert (tmp_path / "README.kept-1.md").read_text() == edited
    assert (tmp_path / "rules.kept-1.toml").read_text() == "# Ours.\n"


@pytest.mark.parametrize("raises", [True, False])
def test_a_failed_export_leaves_a_model_without_graphs(
    recipe_file, few, tmp_path, monkeypatch, caplog, raises
):
    def broken(stored):
        (stored.folder / "graphs").mkdir()
        for name in graphs_of(stored.description.stages[0].network):
            (stored.folder / "graphs" / f"0.{name}.onnx").write_bytes(b"half of a graph")
        if raises:
            raise RuntimeError("unsupported operator")

    monkeypatch.setattr(run, "save_graphs", broken)
    state = torch.get_rng_state()
    with caplog.at_level(logging.WARNING):
        train(recipe_file, few, tmp_path, settings=SHORT, device="cpu")
    assert torch.equal(torch.get_rng_state(), state)
    assert "no ONNX graphs" in caplog.text and not (tmp_path / "graphs").exists()
    assert signtext.load(tmp_path).translate(few.splits["dev"][0].features)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"training.step": 1}}, "did you mean training.steps"),
        ({"settings": {"training.steps": -1}}, "training.steps"),
        ({"seeds": 0}, "cannot be 0"),
    ],
)
def test_a_slip_is_named_before_anything_is_written(recipe_file, few, tmp_path, options, message):
    for recipe in (recipe_file, load_recipe(recipe_file)):
        with pytest.raises(SigntextError, match=message):
            train(recipe, few, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_without_torch_the_command_names_what_to_install(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from signtext.cli import main; main()"
    command = [sys.executable, "-c", code, "train", "own-data", "--corpus=c", "--output=m"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode and "Traceback" not in result.stderr
    assert 'pip install ".[train]"' in result.stderr
