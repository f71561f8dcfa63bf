from pathlib import Path

from signtext.runtime.ledger import LEDGER_FILE, Ledger


def test_a_ledger_survives_an_interrupted_line(tmp_path):
    Ledger(tmp_path).record(Path("a.srt"), "1")
    with (tmp_path / LEDGER_FILE).open("a") as file:
        file.write('\n{"version": 1, "out')
    Ledger(tmp_path).record(Path("b.srt"), "2")
    assert [Ledger(tmp_path).made_from(Path(name)) for name in ("a.srt", "b.srt")] == ["1", "2"]


def test_the_run_that_wrote_last_is_the_one_that_is_believed(tmp_path):
    name, slow, quick = Path("a.npy"), Ledger(tmp_path), Ledger(tmp_path)
    slow.begin(name, "slow")
    quick.begin(name, "quick")
    quick.record(name, "quick")
    slow.record(name, "slow")
    assert Ledger(tmp_path).made_from(name) == "slow"


def test_an_unfinished_file_is_known_before_it_is_written(tmp_path):
    Ledger(tmp_path).begin(Path("a.srt"), None, b"cut short")
    assert Path("a.srt") in Ledger(tmp_path)


def test_an_edit_is_told_only_where_the_content_was_recorded(tmp_path):
    for name, content in {"same": b"text", "edited": b"guess", "old": None}.items():
        (tmp_path / name).write_bytes(b"text")
        Ledger(tmp_path).record(Path(name), "1", content)
    verdicts = [Ledger(tmp_path).edited(Path(name)) for name in ("same", "edited", "old")]
    assert verdicts == [False, True, None]
