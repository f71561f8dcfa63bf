import json
import subprocess
import sys
import threading
import time

import pytest

from signtext.core.errors import InputError, SigntextError
from signtext.rephrasing.backend import UnansweredError
from signtext.rephrasing.files import read_paraphrases
from signtext.rephrasing.rephraser import Rephraser

pytestmark = pytest.mark.slow

TEXTS = [f"step {number}" for number in range(40)]
EXPECTED = [(f"Well, {text}", f"So, {text}") for text in TEXTS]


def rephrase(texts, kept_in=None, **options):
    return Rephraser.named("api:tiny:1b", filtered=False, **options).rephrase(texts, kept_in)


def test_eight_requests_run_at_once_and_each_sentence_is_sent_once(api):
    together = threading.Barrier(8, timeout=10)
    api.reply = lambda text, _: (together.wait(), api.usual(text))[1]
    assert rephrase([*TEXTS, "", *TEXTS]) == [*EXPECTED, (), *EXPECTED]
    assert sorted(api.asked) == sorted(TEXTS)
    key, request = api.requests[0]
    assert key == f"Bearer {api.key}" and request["model"] == "tiny:1b"
    assert request["messages"][-1]["content"].startswith("reformulate: step ")


@pytest.mark.parametrize("fault", [429, 500, "", None, " \n", {"choices": []}, {}])
def test_passing_faults_are_retried(api, fault):
    api.reply = lambda text, times: fault if times < 3 else api.usual(text)
    assert rephrase(TEXTS[:2]) == EXPECTED[:2]
    assert len(api.asked) == 6


def test_the_text_does_not_follow_a_redirect(api):
    api.reply = lambda text, times: 307 if times == 1 else api.usual(text)
    with pytest.raises(UnansweredError, match="redirects to /elsewhere"):
        rephrase(TEXTS[:1])
    assert api.asked == TEXTS[:1]


def test_a_timeout_is_retried(api):
    api.reply = lambda text, times: time.sleep(2) or "Late." if times == 1 else api.usual(text)
    assert rephrase(TEXTS[:1], api_timeout=0.5) == EXPECTED[:1]


@pytest.mark.parametrize(
    ("content", "reason", "expected"),
    [
        (
            'Here they are:\n\n1. "Hello."\n2) Hey.\n- Yo.\n- Hiya.',
            "stop",
            ("Hello.", "Hey.", "Yo."),
        ),
        ("```text\nReformulate: Hello.\n3.5 cheers.\n```", "stop", ("Hello.", "3.5 cheers.")),
        ("Hello.\nGood morn", "length", ("Hello.",)),
    ],
)
def test_only_the_sentences_of_a_reply_are_kept(api, content, reason, expected):
    api.reply = lambda *_: {"choices": [{"finish_reason": reason, "message": {"content": content}}]}
    assert rephrase(["Hi."]) == [expected]


@pytest.mark.parametrize("fault", ["", 429, "<think>Hm.\nSo"])
def test_one_failure_spares_the_others_and_is_asked_again(api, tmp_path, fault):
    api.reply = lambda text, _: fault if text == TEXTS[1] else api.usual(text)
    with pytest.raises(UnansweredError, match="1 of 12") as caught:
        rephrase(TEXTS[:12], tmp_path / "kept")
    assert api.key not in str(caught.value)
    assert caught.value.paraphrases == [EXPECTED[0], (), *EXPECTED[2:12]]
    api.asked, api.reply = [], lambda text, _: api.usual(text)
    assert rephrase(TEXTS[:12], tmp_path / "kept") == EXPECTED[:12]
    assert api.asked == [TEXTS[1]]
    assert list(read_paraphrases(tmp_path / "kept")) == TEXTS[:12]


@pytest.mark.parametrize(("status", "most"), [(401, 8), (404, 8), (400, 17), (403, 17)])
def test_a_lost_cause_stops_early(api, status, most):
    api.reply = lambda *_: status
    with pytest.raises(UnansweredError, match=str(status)) as caught:
        rephrase(TEXTS)
    assert len(api.asked) <= most and api.key not in str(caught.value)


@pytest.mark.parametrize("variable", ["OPENAI_BASE_URL", "OPENAI_API_KEY"])
def test_there_is_no_default_address_or_key(api, monkeypatch, variable):
    monkeypatch.delenv(variable)
    with pytest.raises(SigntextError, match=variable):
        Rephraser.named("api:tiny")


def test_a_killed_run_resumes_and_only_then_may_another_start(api, tmp_path):
    source, kept, killed = tmp_path / "text.txt", tmp_path / "kept.jsonl", threading.Event()
    source.write_text("\n".join(TEXTS))
    api.reply = lambda text, _: (text in TEXTS[:20] or killed.wait(60)) and api.usual(text)
    command = [sys.executable, "-m", "signtext", "rephrase", source, "--output", kept]
    run = subprocess.Popen([*command, "--backend", "api:tiny:1b", "--no-filter"])
    try:
        while len(api.asked) < 28 and run.poll() is None:
            time.sleep(0.02)
        with pytest.raises(InputError, match="another run"):
            rephrase(TEXTS, kept)
    finally:
        run.kill()
        run.wait()
        killed.set()
    api.asked = []
    assert rephrase(TEXTS, kept) == EXPECTED
    assert sorted(api.asked) == TEXTS[20:]
    assert api.key not in kept.read_text()


def test_the_command_prints_what_it_got_and_fails(api, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    (tmp_path / "text.txt").write_text("Grüß dich\nTschüss\n", "utf-8")
    api.reply = lambda text, _: 500 if text == "Tschüss" else "Hallo"
    options = ["--backend", "api", "--api-url", api.url, "--no-filter", "--language", "de"]
    result = cli("rephrase", tmp_path / "text.txt", *options, status=1, encoding="utf-8")
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"text": "Grüß dich", "paraphrases": ["Hallo"]},
        {"text": "Tschüss", "paraphrases": []},
    ]
    assert "1 of 2 sentences unanswered" in result.stderr and api.key not in result.stderr


def choice(content, reason="stop", **more):
    return {"choices": [{"finish_reason": reason, "message": {"content": content, **more}}]}


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nA greeting.\nEasy.\n</think>\n\nHello.",
        "A greeting.\nEasy.\n</think>\nHello.",
        "Hello.\n<think>\nA greeting.\nEasy.",
        "<THINKING>Hm.</THINKING><think>So.</think><answer>Hello.</answer>",
        "[THINK]Hm.\nSo.[/THINK]Hello.",
        "<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>Hello.",
        choice("<think>Hm.\nSo.</think>Hello.\nGood mo", "length"),
        choice([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hello."}]),
    ],
)
def test_reasoning_is_never_a_paraphrase(api, reply):
    api.reply = lambda *_: reply
    assert rephrase(["Hi."]) == [("Hello.",)]


@pytest.mark.parametrize(
    "reply",
    [
        choice("<think>\nHm.\nSo.\nAnd", "length"),
        choice("Hm.\nA greeting.\nShort.\nInformal.\nSo", "length"),
        choice("Hm.\nSo.</think>Hel", "length"),
        "Okay, the user wants three versions.\nEasy.",
    ],
)
def test_a_reply_of_reasoning_alone_is_asked_for_again(api, reply):
    api.reply = lambda _, times: reply if times == 1 else "Hello."
    assert rephrase(["Hi."]) == [("Hello.",)]


@pytest.mark.parametrize(
    "refusal",
    [
        400,
        403,
        choice(None, refusal="No."),
        choice("Well, st", "content_filter"),
        "I’m sorry, but I can’t assist with that.",
        "<think>Hm.</think>I see.\nI cannot reformulate this text.\nAnything else?",
        "Sorry, I can't discuss this.",
        "Dabei kann ich leider nicht helfen.",
    ],
)
def test_refused_sentences_are_counted_and_stop_nothing(api, tmp_path, caplog, refusal):
    refused = [TEXTS[0], *TEXTS[5:30], TEXTS[-1]]
    api.reply = lambda text, _: refusal if text in refused else api.usual(text)
    expected = [() if text in refused else ones for text, ones in zip(TEXTS, EXPECTED, strict=True)]
    assert rephrase(TEXTS, tmp_path / "kept") == expected
    assert f"refused to rephrase: {len(refused)} (" in caplog.text
    api.asked = []
    assert rephrase(TEXTS, tmp_path / "kept") == expected and not api.asked


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("Sorry, I can't help you.", "I cannot assist you."),
        ("I can't come.", "I'm sorry, I can't."),
    ],
)
def test_a_sentence_that_declines_is_still_rephrased(api, text, reply):
    api.reply = lambda *_: reply
    assert rephrase([text]) == [(reply,)]


@pytest.mark.parametrize("good", [0, 20, 38])
def test_a_key_that_stops_working_marks_no_sentence_as_refused(api, tmp_path, good):
    api.reply = lambda text, _: api.usual(text) if text in TEXTS[:good] else 403
    with pytest.raises(UnansweredError, match=r"check the model's name.*OPENAI_API_KEY"):
        rephrase(TEXTS, tmp_path / "kept")
    assert set(read_paraphrases(tmp_path / "kept")) == set(TEXTS[:good])


def test_reordering_keeps_what_a_user_added(api, tmp_path):
    rephrase(TEXTS[1:2], kept := tmp_path / "kept")
    line = kept.read_text()
    kept.write_text(edited := line.replace("}", ', "checked": true}') + line.replace("So", "Now"))
    rephrase(TEXTS[:2], kept)
    assert kept.read_text().endswith(edited) and list(read_paraphrases(kept)) == TEXTS[:2]
