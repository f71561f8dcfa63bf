import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

api = runpy.run_path(str(Path(__file__).parents[1] / "rephrasing/conftest.py"))["api"]

IMPORTS = ["openai.resources.chat", "signtext.rephrasing.rephraser", "signtext.corpora.manifest"]
SENTENCES = [f"Grüße, number {number}." for number in range(22)]


def keeps_whole_lines(now, before, whole):
    """Only a last line may be cut short."""
    [now], [before], [whole] = (
        [set(content.split(b"\n")[:-1]) for content in files.values()]
        for files in (now, before, whole)
    )
    assert before <= now <= whole


@pytest.fixture
def trial(ordeal, forked, api, tmp_path):
    command = "rephrase text.txt --backend api --no-filter --output out/said.jsonl"
    # The last ones are there first, so that the file has to be put in order too.
    (tmp_path / "text.txt").write_text("\n".join(SENTENCES[-2:]), "utf-8")
    assert forked(tmp_path, command, IMPORTS).status == 0
    (tmp_path / "text.txt").write_text("\n".join(SENTENCES), "utf-8")
    return ordeal(tmp_path, command, "out", IMPORTS, intact=keeps_whole_lines)


def test_it_survives_kills(trial):
    assert len({files["said.jsonl"].count(b"\n") for files in trial.killed()}) >= 15


def test_it_survives_a_full_disk(trial):
    size = len(trial.whole["said.jsonl"])
    # One of these cuts a line inside a letter. Below 32 bytes, no pool of threads can be made.
    umlaut = (
        len(b"".join(trial.whole["said.jsonl"].splitlines(True)[-2:])) + len('{"text": "Gr') + 1
    )
    trial.out_of_room([100, umlaut, size // 2, size - 1])


def test_a_second_run_is_refused(trial):
    trial.raced("is being written by another run")
