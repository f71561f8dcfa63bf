import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from signtext.core.errors import InputError
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.server import corrections

LINE = {"start": 0.2, "end": 1.8, "text": "Thank you."}
SPANS = [[0.3, 0.8], [0.9, 1.7]]


def save(client, media, *lines, keep_video=True):
    body = json.dumps({"keep_video": keep_video, "lines": lines}).encode() + b"\n" + media
    response = client.send("POST", "/api/corrections?name=../a.npy", body)
    return response.status, json.load(response)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "corrections"


def test_a_line_becomes_a_clip_with_the_spans_that_are_known(serve, npy, folder, stored):
    client = serve()
    for given, glosses, spans in [
        ([], None, None),
        (["thank you", "Friend"], ("THANK-YOU", "FRIEND"), ((0.3, 0.8), (0.9, 1.7))),
        (["thanks"], ("THANKS",), ((0.2, 1.8),)),
        (["a", "b", "c"], ("A", "B", "C"), None),
    ]:
        line = LINE | {"glosses": given, "recognised_spans": SPANS}
        assert save(client, npy, line) == (201, {"saved": 1, "clips": 1})
        corpus = read_corpus(folder)
        [clip] = corpus.splits["train"]
        assert (clip.start, clip.end, clip.text) == (0.2, 1.8, "Thank you.")
        assert (clip.glosses, clip.gloss_spans) == (glosses, spans)
    assert clip.media.read_bytes() == npy and clip.media.parent == folder / "media"
    assert (corpus.info.sign_language, corpus.info.written_language) == ("ase", "en")
    assert not stored()


@pytest.mark.slow
def test_simultaneous_saves_through_two_servers_all_append(serve, npy, folder):
    clients = [serve(), serve()]

    def save_one(n):
        return save(clients[n % 2], npy + bytes(n), LINE | {"text": f"line {n}"})[0]

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(save_one, range(12))) == {201}
    kept = {clip.text: clip.media.read_bytes() for clip in read_corpus(folder).splits["train"]}
    assert kept == {f"line {n}": npy + bytes(n) for n in range(12)}


def test_nothing_is_kept_of_a_refused_save(serve, npy, folder, stored):
    client = serve()
    for (status, answer), cause in [
        (save(client, npy, LINE, keep_video=False), "keep_video"),
        (save(client, npy), "lines"),
        (save(client, npy, LINE | {"text": " "}), "text"),
        (save(client, npy, LINE | {"end": 0.1}), "end after it starts"),
        (save(client, npy, LINE | {"end": 9}), "a.npy: it ends at 2.00 s"),
        (save(client, npy, LINE | {"recognised_spans": SPANS[::-1]}), "in order"),
        (save(client, b"words", LINE), "a.npy: is not"),
    ]:
        assert status == 422 and cause in answer["detail"]
    assert not folder.exists() and not stored()


def test_a_failed_save_leaves_the_corpus_as_it_was(serve, npy, folder, monkeypatch):
    client = serve()
    save(client, npy, LINE)
    before = sorted(folder.rglob("*"))

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(corrections, "write_lines", disk_full)
    assert [save(client, media, LINE)[0] for media in (npy, npy + b"other")] == [507, 507]
    assert sorted(folder.rglob("*")) == before


def test_a_folder_of_something_else_is_refused_at_the_start(serve, folder):
    write_corpus(folder, CorpusInfo("weather", "gsg", "de"), {})
    with pytest.raises(InputError, match="holds gsg to de"):
        serve()
    (folder / "corpus.json").unlink()
    with pytest.raises(InputError, match="would be replaced"):
        serve()


def test_a_save_keeps_what_it_replaces_and_a_held_out_recording_stays_so(serve, npy, folder):
    client = serve()
    save(client, npy, LINE)
    (folder / "dev.jsonl").write_text((folder / "train.jsonl").read_text().replace("you", "all"))
    (folder / "train.jsonl").write_text(typed := '{"text":"Mine.",  "id":"x"}\n')
    assert save(client, npy, LINE | {"text": "Thanks."})[0] == 201
    assert [clip.text for clip in read_corpus(folder).splits["dev"]] == ["Thanks."]
    assert (folder / "train.jsonl").read_text() == typed
    assert "Thank all." in (folder / "set-aside.jsonl").read_text()


def test_a_withdrawn_line_leaves_and_the_last_takes_its_video(serve, npy, folder):
    def withdraw(media, *starts):
        body = json.dumps({"keep_video": True, "withdrawn": starts}).encode() + b"\n" + media
        return json.load(client.send("POST", "/api/corrections?name=a.npy", body))

    client = serve()
    signs_alone = {"start": 0.0, "end": 0.2, "glosses": ["HI"]}
    save(client, npy, LINE, signs_alone)
    save(client, npy + b"other", LINE)
    assert withdraw(npy + b"never saved", 0.2) == {"saved": 0, "withdrawn": 0, "clips": 3}
    assert withdraw(npy, 0.2) == {"saved": 0, "withdrawn": 1, "clips": 2}
    [started] = [event for event in client.events(npy) if event["event"] == "started"]
    assert started["corrections"] == [signs_alone | {"text": None, "recognised_spans": [[0, 0.2]]}]
    assert withdraw(npy, 0.0)["clips"] == 1
    assert [path.read_bytes() for path in (folder / "media").iterdir()] == [npy + b"other"]
    assert "Thank you." in (folder / "set-aside.jsonl").read_text()
    assert "two lines start at 0.2 s" in save(client, npy, LINE, LINE)[1]["detail"]
