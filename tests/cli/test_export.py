"""A folder without graphs needs torch, and `export` makes a copy that does not."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import signtext
from signtext import SigntextError
from signtext.bundle.saving import export_model
from signtext.engines.onnx_engine import OnnxEngine
from signtext.engines.torch_engine import TorchEngine

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
EXAMPLE = Path(__file__).parents[2] / "examples" / "synthetic-sentence.pose"


def without_torch(*arguments, code="from signtext.cli import main; main()", status=0):
    hidden = "import sys; sys.modules.update(torch=None, onnx=None); "
    command = [sys.executable, "-c", hidden + code, *map(str, arguments)]
    result = subprocess.run(command, input="SUED BOEEN", capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_model_is_copied_with_graphs_and_then_runs_without_torch(version, cli, tmp_path):
    old, new = STORED / f"model-{version}", tmp_path / "new"
    translate = "translate", "--glosses", "-", "--raw", "--model"
    refusal = without_torch(*translate, old, status=1).stderr
    assert 'pip install ".[train]"' in refusal and f"signtext export {old}" in refusal
    before = files(old)
    cli("export", old, "--output", new)
    assert files(old) == before
    assert without_torch(*translate, new).stdout == "im süden gibt es böen .\n"
    engines = [type(signtext.load(each, "cpu").model.stages[0].engine) for each in (old, new)]
    assert engines == [TorchEngine, OnnxEngine]


def test_a_folder_of_seeds_is_exported_whole_and_nothing_is_replaced(tmp_path):
    for seed in ("seed-1", "seed-2"):
        shutil.copytree(STORED / "model-2", tmp_path / "seeds" / seed)
    export_model(tmp_path / "seeds", tmp_path / "new")
    [segment] = signtext.load(tmp_path / "new", engine="onnx").translate_glosses("SUED BOEEN")
    assert segment.text == "Im Süden gibt es Böen."
    with pytest.raises(SigntextError, match="not an empty folder"):
        export_model(STORED / "model-1", tmp_path / "new")


def test_the_built_in_models_need_no_torch_and_training_names_its_extra(tmp_path):
    assert without_torch("translate", EXAMPLE).stdout == "I love my family.\n"
    assert "LOVE" in without_torch("align", "asl", EXAMPLE, "--glosses", "LOVE").stdout
    call = f"train('ctc', {str(STORED / 'corpus-1')!r}, {str(tmp_path / 'out')!r})"
    code = f"from signtext import *\ntry: {call}\nexcept SigntextError as e: print(e)"
    assert 'pip install ".[train]"' in without_torch(code=code).stdout
    export = without_torch("export", "asl", "--output", tmp_path / "new", status=1)
    assert 'pip install ".[train]"' in export.stderr


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("rephrase {text} --language en --backend model --output {out}", "rephrase"),
        ("score {text} {text} --bertscore", "bertscore"),
    ],
)
def test_other_work_that_needs_torch_names_its_extra(command, extra, tmp_path):
    (text := tmp_path / "a.txt").write_text("A cat sat down.\n")
    arguments = command.format(text=text, out=tmp_path / "out.jsonl").split()
    assert f'pip install ".[{extra}]"' in without_torch(*arguments, status=1).stderr


def test_a_link_to_a_private_file_is_not_copied(tmp_path):
    folder = shutil.copytree(STORED / "model-1", tmp_path / "model")
    (tmp_path / "private.txt").write_text("mine")
    (folder / "pretrained.json").symlink_to(tmp_path / "private.txt")
    with pytest.raises(SigntextError, match="leads out of the model"):
        export_model(folder, tmp_path / "new")
    assert not (tmp_path / "new").exists()
