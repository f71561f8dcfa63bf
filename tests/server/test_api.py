import json
from dataclasses import asdict
from urllib.parse import urlencode

import numpy as np
import pysubs2
import pytest

from signtext.server import translating


@pytest.mark.slow
def test_a_translation_is_what_python_gives(serve, translator, data, tmp_path):
    raw = np.load(min((data / "wlasl").glob("**/*.npz")))["hands"][:300]
    np.save(path := tmp_path / "a.npy", np.where(raw == -32768, np.nan, raw / 1024))
    events = serve(translator).events(path.read_bytes(), "name=A.NPY&fps=30")
    expected = json.loads(json.dumps([asdict(s) for s in translator.translate(path, fps=30)]))
    assert expected
    assert [event["segment"] for event in events if event["event"] == "segment"] == expected
    assert [each["duration"] for each in events if each["event"] == "started"] == [10]
    assert (events[-1]["event"], events[-1]["segments"]) == ("done", len(expected))


def test_progress_carries_the_hands(serve, npy, hands, stored):
    [progress] = [event for event in serve().events(npy) if event["event"] == "progress"]
    assert (progress["start"], progress["end"], progress["rate"]) == (0, 2, 12.5)
    np.testing.assert_allclose(
        progress["hands"], hands[::2, :1, :, :2].reshape(25, 1, 42), atol=1e-4
    )
    assert not stored()


def test_the_reason_is_given_when_nothing_is_sure(serve, fake, npy):
    client = serve()
    assert client.events(npy)[-1]["why"] is None
    fake.segments = (fake.segments[1],) * 2
    assert client.events(npy)[-1]["why"] == "Nothing is sure: why."


def test_the_model_is_described(serve, markup):
    model = json.load(serve(megabytes=7).send("GET", "/api/model"))
    assert model["signs"] == [markup, "BOOK", "THANK-YOU"]
    assert model["direction"] == "American Sign Language to English"
    assert (model["limits"], model["max_megabytes"]) == ("it knows three signs", 7)


@pytest.mark.parametrize("name", ["../../escaped.npy", "a\\b\0.npy", "<b>" * 200 + ".npy"])
@pytest.mark.slow
def test_a_file_name_is_never_a_path(serve, fake, npy, scratch, name):
    assert serve().events(npy, urlencode({"name": name}))[-1]["event"] == "done"
    [path] = fake.paths
    assert path.parent.parent == scratch and path.stem.isalnum()


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("a.mp4", b"words", "not a video"),
        ("a.mp4", b"", "the file is empty"),
        ("a.npy", b"x", "is"),
    ],
)
@pytest.mark.slow
def test_a_bad_file_is_named_as_its_sender_knows_it(serve, stored, name, body, cause):
    last = serve().events(body, f"name={name}")[-1]
    assert last["event"] == "error" and last["detail"].startswith(f"{name}: {cause}")
    assert not stored()


def test_our_own_fault_is_reported_without_its_details(serve, fake, npy, stored):
    fake.segments = ()
    last = serve().events(npy)[-1]
    assert last == {"event": "error", "detail": last["detail"]} and "its log" in last["detail"]
    assert not stored()


def test_size_is_limited_whether_declared_or_not(serve, stored):
    client = serve(megabytes=0.1)
    assert client.announce(100_001).getresponse().status == 413
    response = client.upload(bytes(50_000) for _ in range(200))
    assert response.status == 413 and "0.1 MB" in json.load(response)["detail"]
    assert not stored()


def test_length_is_limited_whether_declared_or_not(serve, fake, npy, monkeypatch):
    client = serve(minutes=0.01)
    assert "limit of 0.01 minutes" in client.events(npy)[-1]["detail"]
    assert not fake.paths
    monkeypatch.setattr(translating, "duration", lambda _: 0.1)
    assert "limit of 0.01 minutes" in client.events(npy)[-1]["detail"]


def test_transcripts_hide_what_is_not_sure(serve, fake):
    client = serve()
    body = json.dumps({"input": "a.mp4", "segments": [asdict(fake.segments[1])]})
    for query, text in [("", "[unclear]"), ("?guess=true", "A book.")]:
        srt = client.send("POST", f"/api/transcripts/srt{query}", body).read().decode()
        [cue] = pysubs2.SSAFile.from_string(srt)
        assert (cue.start, cue.text) == (1000, text)
    for path, sent, cause in [
        ("transcripts/doc", body, "choose txt"),
        ("transcripts/srt", "{", "Invalid JSON"),
        ("transcripts/srt", body.replace("1.8", "NaN"), "segments.0.end|times"),
        ("transcripts/srt", body.replace("1.8", "1e99"), "times must"),
        ("translations?fps=0", "", "fps: "),
    ]:
        response = client.send("POST", f"/api/{path}", sent)
        detail = json.load(response)["detail"]
        assert response.status == 422 and any(each in detail for each in cause.split("|"))
