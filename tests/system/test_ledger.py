from pathlib import Path

import pytest

from signtext.system.replacing import LEDGER_FILE, Ledger, Origin

CUE = "1\n00:00:00,000 --> 00:00:01,000\nWe.\n\n"


def test_a_ledger_survives_an_interrupted_line(tmp_path):
    Ledger(tmp_path).record(Path("a.srt"), "1", b"a")
    with (tmp_path / LEDGER_FILE).open("a") as file:
        file.write('\n{"version": 1, "out')
    Ledger(tmp_path).record(Path("b.srt"), "2", b"b")
    assert [Ledger(tmp_path).made_from(Path(name)) for name in ("a.srt", "b.srt")] == ["1", "2"]


def test_the_run_that_wrote_last_is_the_one_that_is_believed(tmp_path):
    name, slow, quick = Path("a.npy"), Ledger(tmp_path), Ledger(tmp_path)
    slow.begin(name, "slow", b"s")
    quick.begin(name, "quick", b"q")
    quick.record(name, "quick", b"q")
    slow.record(name, "slow", b"s")
    assert Ledger(tmp_path).made_from(name) == "slow"


def test_a_kill_while_replacing_disowns_neither_version(tmp_path):
    name = Path("a.srt")
    (tmp_path / name).write_bytes(b"old")
    Ledger(tmp_path).record(name, "1", b"old")
    Ledger(tmp_path).begin(name, "2", b"new")
    for content, origin in {b"old": Origin.OURS, b"new": Origin.OURS, b"my": Origin.EDITED}.items():
        (tmp_path / name).write_bytes(content)
        assert (Ledger(tmp_path).origin(name), Ledger(tmp_path).made_from(name)) == (origin, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n"])
@pytest.mark.parametrize("last_lines", [0, 1, 2, 5])
def test_saving_is_no_edit_but_a_changed_word_or_time_is(tmp_path, encoding, line_end, last_lines):
    def origin(text):
        saved = (text.rstrip() + "\n" * last_lines).replace("\n", line_end)
        (tmp_path / "a.srt").write_bytes(saved.encode(encoding))
        return Ledger(tmp_path).origin(Path("a.srt"))

    Ledger(tmp_path).record(Path("a.srt"), "1", CUE.encode())
    assert origin(CUE) is Origin.OURS
    assert origin(CUE.replace("We", "we")) is origin(CUE.replace("01,", "02,")) is Origin.EDITED


def test_adding_a_line_reads_none(tmp_path, monkeypatch):
    Ledger(tmp_path).record(Path("a.srt"), "1", b"a")
    with monkeypatch.context() as patch:
        patch.delattr(Path, "read_bytes")
        Ledger(tmp_path).record(Path("b.srt"), "2", b"b")
    assert Ledger(tmp_path).made_from(Path("b.srt")) == "2"


def test_making_way_keeps_every_edit_and_nothing_else(tmp_path):
    card, new = tmp_path / "README.md", tmp_path / "state/new"
    new.parent.mkdir()
    for text, edit in [("a", ""), ("b", " first"), ("c", " second"), ("d", ""), ("e", "")]:
        new.write_text(text)
        Ledger(new.parent).make_way(Path("../README.md"), new)
        card.write_text(text + edit)
    assert [path.read_text() for path in sorted(tmp_path.glob("*.kept-*.md"))] == [
        "b first",
        "c second",
    ]
