import io
import json
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from signtext.cli import app
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.corpora.preparing import prepare

REFUSED = "outside its folder"


@pytest.fixture
def private(tmp_path):
    (tmp_path / "Videos").mkdir()
    (path := tmp_path / "Videos/private.mp4").write_bytes(b"private")
    return path


@pytest.fixture
def shared(tmp_path):
    """A corpus as it arrives from someone else."""

    def receive(**paths):
        write_corpus(folder := tmp_path / "Downloads/shared", CorpusInfo("shared"), {})
        (folder / "dev.jsonl").write_text(json.dumps({"id": "a", "text": "Hi."} | paths))
        return folder

    return receive


@pytest.mark.slow
@pytest.mark.parametrize("field", ["media", "features", "dictionary"])
@pytest.mark.parametrize("way", ["relative", "absolute", "link", "linked folder", "frame", "twin"])
def test_every_way_out_is_refused_until_the_user_agrees(shared, private, field, way):
    if way == "twin":
        private = private.parents[1] / "Downloads/shared-not/private.mp4"
    paths = {"relative": "../../Videos/private.mp4", "absolute": str(private), "link": "a.mp4"}
    paths |= {"linked folder": "v/private.mp4", "frame": "frames", "twin": str(private)}
    folder = shared(**{field: paths[way]})
    (folder / "a.mp4").symlink_to(private)
    (folder / "v").symlink_to(private.parent)
    (folder / "frames").mkdir()
    (folder / "frames/1.png").symlink_to(private)
    with pytest.raises(InputError, match=f"{REFUSED}.*private.mp4"):
        read_corpus(folder)
    before = sorted(folder.iterdir())
    assert read_corpus(folder, [private.parent]) == read_corpus(folder)
    assert sorted(folder.iterdir()) == before


def test_a_network_share_is_refused_without_being_touched(shared, monkeypatch):
    folder, touched = shared(media="//server/share/a.mp4"), []
    monkeypatch.setattr("signtext.corpora.consent._follower", lambda: touched.append)
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(folder)
    assert not touched


def test_a_feature_store_that_links_elsewhere_is_refused(shared, private):
    ((folder := shared()) / "features").symlink_to(private.parent)
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(folder)


def test_consent_is_one_user_s_for_one_corpus(tmp_path, private, monkeypatch):
    write_corpus(own := tmp_path / "own", CorpusInfo("own"), {"dev": [Clip("a", private)]})
    assert read_corpus(own).splits["dev"][0].media == private
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(shutil.copytree(own, tmp_path / "copy"))
    monkeypatch.setenv("SIGNTEXT_CONSENT_DIR", str(tmp_path / "another user"))
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(own)


def test_a_terminal_is_asked_once(shared, private, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    folder = shared(media=str(private))
    monkeypatch.setattr("sys.stdin", Terminal("\ny\n"))
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(folder)
    assert read_corpus(folder) == read_corpus(folder)
    assert screen.getvalue().count(str(private)) == 2
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(shared(media=str(private.with_name("other.mp4"))))


@pytest.mark.slow
def test_commands_refuse_and_the_advice_can_be_typed(shared, private, tmp_path):
    folder = str(shared(media="../../Videos/private.mp4"))
    for command in (
        ["evaluate", "asl", folder, "--report", str(tmp_path / "report.html")],
        ["train", "own-data", "--corpus", folder, "--output", str(tmp_path / "model")],
        ["check", folder],
    ):
        refusal = str(CliRunner().invoke(app, command).exception)
        assert REFUSED in refusal
    advice = shlex.split(refusal.partition("with: signtext")[2])
    assert "broken clips: 1" in CliRunner().invoke(app, advice).stdout


def test_preparing_into_a_shared_corpus_agrees_to_nothing_of_it(shared, private, tmp_path):
    folder = shared(media=str(private))
    (table := tmp_path / "table.csv").write_text("id,text,glosses\nb,Bye.,BYE\n")
    with pytest.raises(InputError, match=REFUSED):
        prepare("table", table, output=folder)
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(folder)


def test_consent_that_cannot_be_saved_holds_for_this_run(shared, private, monkeypatch, caplog):
    monkeypatch.setenv("SIGNTEXT_CONSENT_DIR", str(private / "not a folder"))
    assert read_corpus(shared(media=str(private)), [private.parent]).splits["dev"]
    assert "later commands need --allow-outside" in caplog.text


@pytest.mark.slow
def test_a_table_is_no_consent_for_a_path_that_climbs_far(tmp_path, private):
    (table := tmp_path / "Downloads/shared/t.csv").parent.mkdir(parents=True)
    table.write_text("file,text\n../../Videos/private.mp4,Hi.\n")
    command = ["prepare", "table", str(table), "--output", str(output := tmp_path / "corpus")]
    refusal = str(CliRunner().invoke(app, command).exception)
    assert REFUSED in refusal and not output.exists()
    advice = shlex.split(refusal.partition("adding:")[2])
    for options in (advice, []):
        assert CliRunner().invoke(app, command + options).exit_code == 0
    assert read_corpus(output).splits["train"][0].media == private
    assert prepare("table", table, output=tmp_path / "other", media=private.parent).splits["train"]


@pytest.mark.parametrize("written", ["../Videos/private.mp4", "{private}"])
def test_a_table_may_name_a_full_path_or_a_neighbouring_folder(tmp_path, private, written, caplog):
    (table := tmp_path / "labels/t.csv").parent.mkdir()
    table.write_text(f"file,text\n{written.format(private=private)},Hi.\n")
    prepare("table", table, output=tmp_path / "corpus")
    assert read_corpus(tmp_path / "corpus").splits["train"][0].media == private
    assert f"will be read: 1 ({private.parent})" in caplog.text


def test_a_link_in_the_source_is_followed_and_named(tmp_path, private, caplog):
    (table := tmp_path / "own/t.csv").parent.mkdir()
    table.write_text("file,text\na.mp4,Hi.\n")
    (tmp_path / "own/a.mp4").symlink_to(private)
    assert prepare("table", table, output=tmp_path / "corpus") == read_corpus(tmp_path / "corpus")
    assert f"links lead to, which will be read: 1 ({private.parent})" in caplog.text


def test_one_allowed_folder_may_be_a_string(shared, private, tmp_path):
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(shared(media=str(private)), str(tmp_path / "elsewhere"))


@pytest.mark.parametrize("source", ["videos", "videos/t.csv"])
def test_consent_follows_a_corpus_that_is_moved_with_its_media(tmp_path, source):
    (videos := tmp_path / "a/videos").mkdir(parents=True)
    (videos / "1.mp4").write_bytes(b"video")
    (videos / "t.csv").write_text("file,text\n1.mp4,Hi.\n")
    prepare("table", tmp_path / "a" / source, output=tmp_path / "a/corpus")
    with pytest.raises(InputError, match=REFUSED):
        read_corpus(shutil.copytree(tmp_path / "a", tmp_path / "copy") / "corpus")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert read_corpus(moved / "corpus").splits["train"][0].media == moved / "videos/1.mp4"
    # Moved alone, its paths lead to other files.
    shutil.rmtree(tmp_path / "copy/corpus")
    with pytest.raises(InputError, match=REFUSED):
        read_corpus((moved / "corpus").rename(tmp_path / "copy/corpus"))


@pytest.mark.slow
def test_rephrase_needs_no_consent(shared, private, monkeypatch):
    class Echo:
        def rephrase(self, texts, output):
            return [(text.upper(),) for text in texts]

    folder = shared(media=str(private), text="It is raining.")
    shutil.copy(folder / "dev.jsonl", folder / "train.jsonl")
    monkeypatch.setattr("signtext.rephrasing.rephraser.Rephraser.named", lambda *_, **__: Echo())
    assert CliRunner().invoke(app, ["rephrase", str(folder)]).exit_code == 0
