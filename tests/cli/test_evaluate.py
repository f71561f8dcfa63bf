from pathlib import Path

import pytest
from typer.testing import CliRunner

from signtext.cli import app
from signtext.core.errors import InputError

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.slow
def test_a_report_replaces_only_an_unedited_report_unless_told_to(tmp_path):
    notes = tmp_path / "notes.html"

    def evaluate(*more):
        given = [STORED / "model-2", STORED / "corpus-1", "--split", "train", "--report", notes]
        command = ["evaluate", *map(str, given), "--resamples", "0", *more]
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0

    notes.write_text("<p>My notes</p>")
    with pytest.raises(InputError, match="--overwrite"):
        evaluate()
    assert notes.read_text() == "<p>My notes</p>"
    evaluate("--overwrite")
    evaluate()
    notes.write_text(notes.read_text() + "<p>A remark</p>")
    with pytest.raises(InputError, match="edited"):
        evaluate()
