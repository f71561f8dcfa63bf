import json

from pympi import Eaf


def load(client, name, body):
    response = client.send("POST", f"/api/segments?name={name}", body)
    return response.status, json.load(response)


def test_what_elan_holds_beyond_a_transcript_is_named(site, tmp_path):
    file = Eaf()
    for tier, start, end, value in [
        ("translation", 1000, 2000, "Hello."),
        ("Glosses", 1100, 1900, "HELLO"),
        ("Glosses", 2500, 3000, "STRAY"),
        ("Mouthing", 1000, 2000, "hello"),
    ]:
        if tier not in file.tiers:
            file.add_tier(tier)
        file.add_annotation(tier, start, end, value)
    file.to_file(str(path := tmp_path / "a.eaf"))
    _, answer = load(site, "A.EAF", path.read_bytes())
    [line] = answer["segments"]
    assert (line["start"], line["end"], line["text"], line["confirmed"]) == (1, 2, "Hello.", [])
    assert [sign["gloss"] for sign in line["glosses"]] == ["HELLO"]
    assert "Mouthing" in answer["notes"][0] and "STRAY" in answer["notes"][1]


def test_a_file_that_is_no_transcript_is_refused_by_its_name(site):
    for name, body, cause in [
        ("a.json", b'{"segments": [{"start": "x"}]}', "is not one video's transcript"),
        ("a.json", b'{"segments": []}', "holds no lines"),
        ("a.srt", b"words", "holds no subtitles"),
        ("a.vtt", b"\xff\xfe", "is not UTF-8"),
        ("a.eaf", b"words", "is not an ELAN file"),
        ("a.txt", b"words", "only a transcript with times"),
    ]:
        status, answer = load(site, name, body)
        assert status == 422 and answer["detail"].startswith(f"{name}: {cause}")
    assert load(site, "a.srt", bytes(4_000_001))[0] == 413
