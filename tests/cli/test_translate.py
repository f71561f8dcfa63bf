"""Most of these run the command in this process, so that torch is imported once."""

import csv
import json
import logging
import shutil
import subprocess
import sys
import wave
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pysubs2
import pytest
from typer.testing import CliRunner

import signtext
from signtext.bundle.finding import find_model
from signtext.cli import app
from signtext.core.errors import InputError, SigntextError
from signtext.corpora.manifest import CorpusInfo, write_corpus
from signtext.corpora.preparing import prepare
from signtext.system.replacing import LEDGER_FILE
from signtext.translation.translator import Translator

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def translator():
    return signtext.load("asl")


@pytest.fixture(scope="module")
def hands(data):
    with (data / "wlasl/clips.tsv").open() as table:
        clip = next(row for row in csv.DictReader(table, delimiter="\t") if row["id"] == "69529")
    stored = np.load(data / "wlasl" / clip["shard"])["hands"][int(clip["start"]) :]
    stored = stored[: int(clip["frames"])]
    return np.where(stored == -32768, np.nan, stored / 1024)


@pytest.fixture
def run(hands, tmp_path, monkeypatch, caplog):
    """Gives stdout and the lines of stderr, in a folder that has in/a.npy and in/b.npy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (tmp_path / "in").mkdir()
    np.save("in/a.npy", hands)
    np.save("in/b.npy", np.concatenate([hands, hands * np.nan, hands]))
    caplog.set_level(logging.INFO, "signtext")

    def run(arguments, status=0):
        caplog.clear()
        result = CliRunner().invoke(app, ["translate", *arguments.split()], catch_exceptions=False)
        assert result.exit_code == status, (result.stderr, caplog.messages)
        return result.stdout, caplog.messages

    return run


def test_it_prints_what_the_api_gives_and_names_the_model(run, translator):
    segments = translator.translate("in/b.npy")
    assert len(segments) == 2
    text, messages = run("in/b.npy")
    assert text.splitlines() == [segment.shown for segment in segments]
    assert messages[0] == translator.description.notice
    for option in ("--guess", "--raw"):
        assert run(f"in/b.npy {option}")[0].splitlines() == [s.text for s in segments]


def test_when_nothing_is_sure_it_says_why(run, tmp_path):
    description = shutil.copytree(find_model("asl"), tmp_path / "never") / "model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"calibration": None}))
    text, messages = run("in/a.npy --model never")
    assert text == "[unclear]\n"
    assert "could not be checked" in messages[-1] and "--guess" in messages[-1]


def test_nobody_signing_gives_no_words(run, hands):
    np.save("nobody.npy", hands * np.nan)
    text, messages = run("nobody.npy --guess")
    assert text == "" and "Nobody is signing" in messages[-1]


def test_unusable_files_get_one_line_each_without_torch(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video")
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    causes = {"gone.mp4": "no such", "empty.mp4": "empty", "text.mp4": "not a video"}
    causes["sound.wav"] = "only sound"
    code = "import sys; sys.modules['torch'] = None; from signtext.cli import main; main()"
    command = [sys.executable, "-c", code, "translate", *causes]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    for line, (name, cause) in zip(result.stderr.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"error: {name}: ") and cause in line


def test_the_other_inputs_are_still_done(run):
    text, _ = run("gone.mp4 in --format json", 1)
    assert [json.loads(line)["input"] for line in text.splitlines()] == ["in/a.npy", "in/b.npy"]


def test_a_truncated_video_gives_what_it_holds_and_is_never_done(run, data, tmp_path):
    with (
        av.open(data / "wlasl/videos/69529.mp4") as source,
        av.open("cut.mp4", "w", options={"movflags": "faststart"}) as copy,
    ):
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            packet.stream = stream
            copy.mux(packet)
    whole = (tmp_path / "cut.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 9 // 10])
    assert "cut short: it ends at 1." in run("cut.mp4 --format json --output out", 1)[1][-1]
    assert json.loads((tmp_path / "out/cut.json").read_text())["segments"]
    assert "not finished" in run("cut.mp4 --format json --output out", 1)[1][-1]


def test_the_format_follows_the_suffix_and_a_file_is_kept(run, tmp_path):
    assert run("in/b.npy --output b.SRT")[0] == ""
    assert len(pysubs2.load("b.SRT")) == 2
    [line] = run("in/a.npy --output b.SRT", 1)[1]
    assert "--overwrite" in line and len(pysubs2.load("b.SRT")) == 2
    timed = json.loads(run("in/b.npy --segments b.SRT --format json")[0])["segments"]
    assert [round(each["end"] * 1000) for each in timed] == [e.end for e in pysubs2.load("b.SRT")]
    run("in/a.npy --output b.SRT --overwrite --format json")
    assert json.loads((tmp_path / "b.SRT").read_text())["input"] == "in/a.npy"
    [line] = run("in/a.npy --output b.SRT/a.txt", 1)[1]
    assert "cannot be written" in line


def test_a_batch_skips_only_what_is_really_done(run, hands, tmp_path):
    def skipped(options="", status=0):
        messages = run(f"in --output out {options}", status)[1]
        return [line.split(":")[0] for line in messages if "already done" in line]

    assert skipped() == []
    (tmp_path / "out/a.txt").write_text("my corrections")
    assert skipped() == ["in/a.npy", "in/b.npy"]
    other = shutil.copytree(find_model("asl"), tmp_path / "other") / "model.json"
    other.write_text(json.dumps(json.loads(other.read_text()) | {"calibration": None}))
    for options in ("--guess", "--fps 30", "--model other"):
        assert skipped(options, 1) == []
    np.save("in/a.npy", hands[::-1])
    assert skipped(status=1) == ["in/b.npy"]
    assert (tmp_path / "out/a.txt").read_text() == "my corrections"
    (tmp_path / "out/a.txt").unlink()
    assert skipped() == ["in/b.npy"]
    run("in/a.npy --output out/b.txt --overwrite")
    assert skipped(status=1) == ["in/a.npy"]


def test_a_batch_never_replaces_a_file_that_it_did_not_make(run):
    Path("in/a.srt").write_text("my labels")
    for options in ("", "--overwrite"):
        messages = run(f"in --format srt --output in {options}", 1)[1]
        [error] = [line for line in messages if line.startswith("error: ")]
        assert "a.srt: exists, and signtext has no record" in error and "another output" in error
        assert Path("in/a.srt").read_text() == "my labels"
    Path("in/b.srt").write_text("my corrections")
    assert "was edited" in run("in/b.npy --format srt --output in --guess", 1)[1][-1]


@pytest.mark.parametrize("options", ["", "--guess"])
def test_a_batch_overwrites_only_what_is_still_as_it_was_written(run, options):
    run("in --format srt --output out")
    first, written = Path("out/a.srt"), Path("out/b.srt").read_bytes()
    first.write_text(mine := first.read_text() + "My correction.\n")
    Path("out/b.srt").write_bytes(written.replace(b"\n", b"\r\n"))
    edited, stale = run("in --format srt --output out --fps 30", 1)[1]
    assert "--overwrite" not in edited and "--overwrite replaces it" in stale
    run(f"in --format srt --output out --overwrite {options}", 1)
    assert first.read_text() == mine and b"\r" not in Path("out/b.srt").read_bytes()


def test_a_file_that_a_ledger_lists_without_its_content_is_kept(run):
    Path("in", LEDGER_FILE).write_text('\n{"version": 1, "output": "b.srt", "from": null}')
    Path("in/b.srt").write_text("mine")
    run("in/b.npy --format srt --output in --overwrite", 1)
    assert Path("in/b.srt").read_text() == "mine"


@pytest.mark.parametrize("output", ["out/a.txt", "out/ --overwrite"])
def test_a_file_saved_during_the_work_is_kept(run, monkeypatch, output):
    def read(*arguments, **options):
        Path("out/a.txt").write_text("mine")
        return original(*arguments, **options)

    original = Translator.read
    Path("out").mkdir()
    monkeypatch.setattr(Translator, "read", read)
    text, _ = run(f"in/a.npy --output {output}", 1)
    assert Path("out/a.txt").read_text() == "mine" and bool(text) == output.endswith(".txt")


@pytest.mark.parametrize("format", ["txt", "json", "srt", "vtt", "eaf"])
def test_one_output_gets_its_folder_and_a_ledger_only_if_it_could_become_labels(run, format):
    run(f"in/a.npy --output new/er/x.{format}")
    hidden = set() if format in ("txt", "json") else {LEDGER_FILE}
    assert {path.name for path in Path("new/er").iterdir()} == {f"x.{format}", *hidden}


def says(monkeypatch, segments):
    monkeypatch.setattr(Translator, "sentences", lambda *_: iter(segments))
    monkeypatch.setattr(Translator, "read", lambda _, given, **__: given)


def test_photos_beside_a_video_do_not_hide_it(run, data):
    text, messages = run(str(data / "faults/photos-hide-videos/DCIM"))
    assert text == "We.\n" and "photos" in messages[0] and ": 5 (" in messages[0]


def test_a_crop_is_what_is_read(run, data):
    video = data / "faults/photos-hide-videos/DCIM/IMG_0001.MOV"
    assert run(f"{video} --crop 0,0,32,32")[0] == ""
    run(f"{video} --crop 0,0,32", 2)


@pytest.mark.parametrize("options", ["", "--guess"])
def test_the_text_of_json_is_what_txt_prints(run, translator, monkeypatch, options):
    [one] = translator.translate("in/a.npy")
    said = [replace(one, sure=sure) for sure in (False, True)]
    says(monkeypatch, said)
    record = json.loads(run(f"in/a.npy --format json {options}")[0])
    assert record["text"] == " ".join(run(f"in/a.npy {options}")[0].splitlines())
    assert ("[unclear]" in record["text"]) == (not options)
    assert record["segments"][0]["text"] == one.text


def test_its_own_subtitles_are_no_labels(run):
    run("in/a.npy --guess -o in/a.srt")
    run("in/b.npy --guess --format vtt --output in")
    run("in --guess --format eaf --output in")
    for path in map(Path, ("in/a.srt", "in/b.vtt", "in/a.eaf")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    shutil.copy("in/a.srt", "in/a.en.srt")
    for kind in ("subtitles", "elan"):
        with pytest.raises(InputError, match="has only text that `signtext translate` wrote"):
            prepare(kind, Path("in"), output=Path("corpus"))


def test_partly_unclear_output_points_to_guess(run, translator, monkeypatch):
    [one] = translator.translate("in/a.npy")
    said = [replace(one, sure=sure) for sure in (False, True, False)]
    says(monkeypatch, said)
    hint = "in/a.npy: 2 of 3 segments are unclear; --guess shows the guesses"
    assert run("in/a.npy")[1][-1] == hint
    for option in ("--guess", "--format json"):
        assert hint not in run(f"in/a.npy {option}")[1]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("in/a.npy -o x.mp4", ".srt, .vtt, .eaf, or give --format. Subtitles are not burnt"),
        ("in/a.npy a.srt", "give --output a.srt"),
        ("corpus", "signtext evaluate MODEL corpus"),
    ],
)
def test_a_slip_is_told_what_to_type(run, arguments, advice):
    write_corpus(Path("corpus"), CorpusInfo("own"), {})
    shutil.copytree("in", "corpus/features")
    result = CliRunner().invoke(app, ["translate", *arguments.split()])
    assert result.exit_code == 2 and advice in " ".join(result.stderr.split())


def test_inputs_that_lie_with_a_corpus_are_still_translated(run):
    write_corpus(Path("in"), CorpusInfo("own"), {})
    assert len(run("in --format json")[0].splitlines()) == 2


def test_the_api_takes_one_sentence_and_one_path(translator, tmp_path):
    assert translator.translate_glosses("WE WRITE") == translator.translate_glosses(["WE WRITE"])
    (path := tmp_path / "a.mp4").write_bytes(b"video")
    with path.open("rb") as file:
        for wrong in (["a.mp4"], tmp_path.glob("*.mp4"), file, b"video"):
            with pytest.raises(SigntextError, match="give one path"):
                translator.translate(wrong)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "in/a.npy --glosses -",
        "in/a.npy --format doc",
        "in/a.npy --output a.doc",
        "in/a.npy --fps 0",
        "in/a.npy --tier x",
        "in --format srt",
        "in --output all.txt",
        "in --segments a.srt",
        "--glosses - --format srt",
        "in/a.npy --output in/../in/a.npy --format txt --overwrite",
    ],
)
def test_wrong_usage_exits_2(run, arguments):
    assert run(arguments, 2)[0] == ""


def test_glosses_give_one_line_for_each(run, cli, translator, tmp_path):
    typed = "\ufeffyes\r\n\r\nQXZ WHALE\r\n  \r\n"
    (tmp_path / "glosses.txt").write_bytes(typed.encode())
    yes, whale = translator.translate_glosses(["YES", "QXZ WHALE"])
    text, messages = run("--glosses glosses.txt")
    assert text == f"{yes.shown}\n\n[unclear]\n\n"
    assert "glosses.txt, line 3: unknown glosses: QXZ" in messages
    piped = cli("translate", "--glosses", "-", "--raw", input=typed, encoding="utf-8")
    assert piped.stdout == f"{yes.text}\n\n{whale.text}\n\n"
