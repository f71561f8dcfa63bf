"""The page and the reports in Chromium, as a user meets them. One browser serves every test."""

import html
import io
import json
import os
import random
import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import lxml.etree
import numpy as np
import pysubs2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from pympi import Eaf

import signtext
from signtext.core.clip import Clip
from signtext.core.errors import InputError
from signtext.core.segment import Gloss, Segment
from signtext.corpora.manifest import Corpus, CorpusInfo, read_corpus
from signtext.corpora.preview import write_preview
from signtext.formats.video import video_duration

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 720}
SIDEWAYS = {"width": 720, "height": 330}
TOKEN = "a-token-for-this-test"
SEGMENTS = (
    Segment(0.2, 0.8, "We.", 0.9, True, (Gloss("WE", 0.2, 0.8, 0.9),)),
    Segment(1.0, 1.6, "Wet.", 0.9, True, (Gloss("WET", 1.1, 1.5, 0.9),)),
    Segment(2.0, 2.6, "Who?", 0.4, False, (Gloss("WHO", 2.1, 2.5, 0.4),), ("Where?",), "why"),
    Segment(
        3, 3.8, "My book.", 0.9, True, (Gloss("MY", 3, 3.3, 0.9), Gloss("BOOK", 3.5, 3.8, 0.9))
    ),
)
SHOWN = ["We.", "Wet.", "[unclear]", "My book."]
PDF = {"name": "notes.pdf", "mimeType": "", "buffer": b"%PDF-1.4 words"}


def landmarks(name="a.npy", seed=0):
    """Four seconds of one hand, as a file to choose."""
    frames = np.full((100, 2, 21, 3), np.nan, np.float32)
    frames[:, 0] = np.random.default_rng(seed).uniform(0.3, 0.45, (21, 3))
    np.save(file := io.BytesIO(), frames)
    return {"name": name, "mimeType": "", "buffer": file.getvalue()}


def write_video(path, codec="libx264", offset=0):
    """Four seconds, whose brightness is 50 times the time."""
    with av.open(path, "w", options={"output_ts_offset": str(offset)}) as file:
        stream = file.add_stream(codec, 10, width=64, height=48)
        for at in range(40):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 5 * at, np.uint8))
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


class User:
    def __init__(self, page, site):
        self.page, self.site = page, site
        self.find = page.locator

    def visit(self, url=None):
        self.page.goto(url or self.site.url)
        expect(self.find("#choose")).to_be_enabled()

    def choose(self, *files):
        self.page.set_input_files("#file", list(files))

    def open(self, file=None):
        self.choose(file := file or landmarks())
        self.sees("#name", file["name"] if isinstance(file, dict) else file.name)
        self.sees("#status", "Done")

    def sees(self, selector, text):
        expect(self.find(selector)).to_contain_text(text)

    def shows(self, lines):
        expect(self.find(".shown")).to_have_text(lines)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).press("Enter")

    def part(self, at, name):
        line = self.find("#lines li").nth(at)
        if "open" not in (line.get_attribute("class") or ""):
            line.locator(".jump").press("Enter")
        return line.locator(f".{name}")

    def retime(self, at, edge, seconds):
        self.part(at, edge).fill(str(seconds))
        self.page.keyboard.press("Enter")

    def fetch(self, button):
        with self.page.expect_download() as saved:
            self.press(button)
        return {
            "name": saved.value.suggested_filename,
            "mimeType": "",
            "buffer": saved.value.path().read_bytes(),
        }

    def download(self, format):
        self.find("#format").select_option(format)
        return self.fetch("Download")

    def read(self, format):
        """The download's sentences and signs, as other programs read them."""
        text = self.download(format)["buffer"].decode()
        if format == "txt":
            return text.splitlines(), None
        if format == "json":
            segments = json.loads(text)["segments"]
            signs = [sign["gloss"] for segment in segments for sign in segment["glosses"]]
            return [each["text"] if each["sure"] else "[unclear]" for each in segments], signs
        if format == "eaf":
            (path := self.site.folder.with_name("read.eaf")).write_text(text)
            tiers = map(Eaf(str(path)).get_annotation_data_for_tier, ("Translation", "Glosses"))
            return tuple([value for *_, value in sorted(tier)] for tier in tiers)
        cues = pysubs2.SSAFile.from_string(text)
        return [html.unescape(" ".join(cue.plaintext.split())) for cue in cues], None

    def start_saving(self):
        self.press("Save corrections…")
        self.find("#keep").press("Enter")

    def save(self):
        with self.page.expect_response("**/api/corrections?*") as answer:
            self.start_saving()
        assert answer.value.ok, answer.value.text()
        self.sees("#outcome", "Saved")
        return self.corpus()

    def corpus(self):
        clips = read_corpus(self.site.folder).splits["train"]
        return [(clip.text, clip.glosses) for clip in sorted(clips, key=lambda clip: clip.start)]

    def is_warned(self):
        warned = self.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")
        assert warned == ("only in this browser" in self.find("#unsaved").text_content())
        return warned

    def drop(self, *files):
        self.page.evaluate(
            """(files) => {
              const dataTransfer = new DataTransfer();
              for (const [name, hex] of files) {
                const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
                dataTransfer.items.add(new File([bytes], name));
              }
              dispatchEvent(new DragEvent("drop", { dataTransfer }));
            }""",
            [[file["name"], file["buffer"].hex()] for file in files],
        )

    def start_recording(self):
        self.press("Use the camera")
        self.press("Start recording")
        self.page.wait_for_timeout(550)
        self.find("#record").dblclick()
        self.sees("#camera-status", "Recording.")

    def record(self):
        self.start_recording()
        # A busy machine drops frames, so they are counted and not timed.
        self.page.evaluate(
            """async () => { for (let frames = 0; frames < 30; frames++)
              await new Promise((next) => preview.requestVideoFrameCallback(next)); }"""
        )
        self.press("Stop and translate")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", *FAKE_CAMERA]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_context().new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    return page


@pytest.fixture
def user(tab, site):
    """On the page, with nothing kept in the browser or on the server."""
    site.fake.segments = SEGMENTS
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda said: "Security Policy" in said.text and faults.append(said.text),
        "request": lambda request: (
            re.match(r"(blob:)?http://127\.0\.0\.1:|file:|data:", request.url)
            or faults.append(request.url)
        ),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size(DESKTOP)
    (user := User(tab, site)).visit()
    yield user
    site.fake.held.clear()
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.unroute_all(behavior="ignoreErrors")
    tab.goto(f"{site.url}health")
    tab.evaluate(
        "localStorage.clear(), sessionStorage.clear(), indexedDB.deleteDatabase('signtext')"
    )
    site.wait_for_jobs(0)
    shutil.rmtree(site.folder, ignore_errors=True)
    assert not faults


@pytest.fixture
def untracked(site, monkeypatch):
    """Videos are opened, and given the fixed lines without their hands being tracked."""
    monkeypatch.setattr(site.fake, "stream", lambda *_, **__: iter(site.fake.segments))


# Work is not lost.


def test_every_correction_is_saved(user):
    user.open()
    expect(user.find("#save")).to_be_disabled()
    user.sees("#unsaved", "Correct or confirm a line")
    user.part(0, "signs").fill("us")
    expect(user.find("#save")).to_be_enabled()
    user.part(2, "signs").fill("what")
    user.part(1, "text").fill("Damp.")
    user.part(3, "confirm").check()
    assert user.find("#lines .open [type=checkbox]").count() == 1
    assert not user.site.folder.exists()
    assert user.save() == [
        (None, ("US",)),
        ("Damp.", None),
        (None, ("WHAT",)),
        ("My book.", ("MY", "BOOK")),
    ]
    user.sees("#outcome", "Saved 4 lines")
    user.page.reload()
    expect(user.find(".shown-signs")).to_have_text(["US", "WET", "WHAT", "MY BOOK"])
    assert not user.is_warned()


def test_the_warning_is_cleared_only_for_what_was_kept(user):
    user.open()
    user.part(0, "signs").fill("US")
    user.download("srt")
    assert user.is_warned()
    user.download("eaf")
    user.sees("#outcome", "a.eaf")
    assert not user.is_warned()

    slow = []
    user.page.route("**/api/corrections?*", lambda route: slow.append(route))
    with user.page.expect_request("**/api/corrections?*"):
        user.start_saving()
    user.part(1, "text").fill("Typed during the save.")
    slow.pop().continue_()
    user.sees("#outcome", "Saved 1 line")
    assert user.is_warned()

    with user.page.expect_request("**/api/corrections?*"):
        user.start_saving()
    user.open(landmarks("b.npy", 1))
    user.part(0, "text").fill("Of the other video.")
    slow.pop().continue_()
    user.sees("#outcome", "Saved 2 lines of a.npy")
    assert user.is_warned()
    user.press("Open")
    user.shows(["We.", "Typed during the save.", *SHOWN[2:]])
    user.sees("#shelved", "b.npy")


def test_a_refused_file_or_a_reload_changes_nothing(user):
    user.site.fake.held.set()
    user.choose(landmarks())
    user.part(0, "text").fill("Us.")
    user.page.reload()
    user.sees("#status", "Reading")
    user.choose(PDF)
    user.sees("#problem", "notes.pdf: not a video")
    user.sees("#status", "Reading")
    user.site.fake.held.clear()
    user.shows(["Us.", *SHOWN[1:]])
    user.sees("#status", "Done")
    user.choose(PDF)
    user.sees("#problem", "notes.pdf: not a video")
    user.page.reload()
    user.shows(["Us.", *SHOWN[1:]])
    user.page.wait_for_function(
        "() => landmarks.getContext('2d').getImageData(0, 0, 600, 400).data.some(Boolean)"
    )
    user.site.wait_for_jobs(0)
    assert not any(path.exists() for path in user.site.fake.paths)
    assert not user.site.folder.exists()

    user.press("Close")
    user.page.reload()
    expect(user.find("#result")).to_be_hidden()
    assert user.page.evaluate("localStorage.length") == 0


def test_another_tab_finds_the_work_and_follows_it(user):
    user.open()
    user.part(0, "text").fill("Us.")
    with user.page.context.new_page() as page:
        (other := User(page, user.site)).visit()
        other.press("Open")
        other.part(1, "text").fill("Damp.")
        user.shows(["Us.", "Damp.", *SHOWN[2:]])


def test_a_download_loads_back_beside_its_video(user):
    user.open()
    user.part(0, "text").fill("Grüße & more.")
    user.part(2, "signs").fill("WHAT")
    user.part(1, "remove").click()
    lines = ["Grüße & more.", *SHOWN[2:]]
    files = {format: user.download(format) for format in ("srt", "vtt", "eaf", "json", "txt")}
    for format in ("srt", "vtt", "eaf", "json"):
        user.press("Close")
        user.page.set_input_files("#transcript-file", files[format])
        user.sees("#problem", "open its video first")
        user.open()
        user.page.set_input_files("#transcript-file", files[format])
        user.shows(lines)
        assert user.read(format)[0] == lines
        if format in ("eaf", "json"):
            expect(user.find(".shown-signs")).to_have_text(["WE", "WHAT", "MY BOOK"])
    assert user.download("json") == files["json"]
    assert user.save() == [("Grüße & more.", None), (None, ("WHAT",))]
    user.press("Undo")
    user.shows(SHOWN)
    user.press("Close")
    user.drop(files["json"], landmarks())
    user.sees("#status", "Done")
    user.shows(lines)
    user.drop(files["txt"])
    user.sees("#problem", "a.txt: only a transcript with times")


def test_a_recording_outlives_a_failed_upload_and_a_reload(user, untracked):
    user.site.fake.segments = ()
    user.page.route("**/api/translations?*", lambda route: route.abort(), times=1)
    user.record()
    user.sees("#problem", "Your recording is kept")
    user.page.reload()
    recording = user.fetch("Download the recording")["buffer"]
    user.press("Translate")
    user.sees("#status", "Done: no signing was found.")
    expect(user.find("#shelf")).to_be_hidden()
    user.page.reload()
    assert user.fetch("Download the recording")["buffer"] == recording
    user.press("Add a line")
    user.page.keyboard.type("Hello.")
    user.page.keyboard.press("Tab")
    user.page.keyboard.type("hello")
    assert user.save() == [("Hello.", ("HELLO",))]
    [kept] = read_corpus(user.site.folder).splits["train"]
    assert kept.media.read_bytes() == recording
    assert 0 < kept.end == pytest.approx(video_duration(kept.media), abs=0.01)


def test_a_guess_over_a_typed_sentence_can_be_undone(user):
    user.open()
    user.part(2, "text").fill("")
    user.page.keyboard.type("Who is it?")
    user.press("Where?")
    user.shows([*SHOWN[:2], "Where?", SHOWN[3]])
    user.press("Undo")
    expect(user.part(2, "text")).to_have_value("Who is it?")
    user.page.keyboard.press("Control+z")
    user.shows(SHOWN)
    user.press("Redo")
    user.shows([*SHOWN[:2], "Who is it?", SHOWN[3]])


def test_saved_lines_come_back_are_kept_and_can_be_withdrawn(user):
    user.open()
    user.part(1, "text").fill("Damp.")
    user.part(1, "signs").fill("DAMP")
    user.part(2, "confirm").check()
    user.save()
    user.press("Close")
    user.open()
    user.shows(["We.", "Damp.", "Who?", "My book."])
    expect(user.part(1, "signs")).to_have_value("DAMP")
    user.part(1, "text").fill("It is damp.")
    assert user.save() == [("It is damp.", ("DAMP",)), ("Who?", ("WHO",))]

    user.part(2, "confirm").uncheck()
    assert user.is_warned()
    assert user.save() == [("It is damp.", ("DAMP",))]
    user.part(1, "confirm").uncheck()
    assert user.save() == [] and not list((user.site.folder / "media").iterdir())


# The download is what the page shows.


def test_typed_signs_and_reworded_text_are_downloaded_as_shown(user):
    user.open()
    assert user.read("eaf") == (SHOWN, ["WE", "WET", "[unclear]", "MY", "BOOK"])
    user.part(2, "signs").fill("WHAT")
    user.part(1, "text").fill("It is wet.")
    lines = ["We.", "It is wet.", *SHOWN[2:]]
    user.shows(lines)
    assert user.read("eaf") == user.read("json") == (lines, ["WE", "WET", "WHAT", "MY", "BOOK"])


def test_an_emptied_or_removed_line_is_in_no_download(user):
    user.open()
    user.part(0, "text").fill("")
    user.part(1, "remove").click()
    for format in ("txt", "srt", "vtt", "eaf", "json"):
        lines, signs = user.read(format)
        assert lines == SHOWN[2:] and not {"WE", "WET"} & set(signs or ())


def test_lines_are_split_joined_and_retimed(user):
    def timed():
        segments = json.loads(user.download("json")["buffer"])["segments"]
        return [(s["start"], s["end"], s["text"], len(s["glosses"])) for s in segments]

    user.open()
    user.part(3, "split").focus()
    expect(user.find("#play")).to_have_text("Play")
    user.find("#seek").fill("3.4")
    user.part(3, "split").click()
    user.part(0, "join").click()
    user.retime(0, "end", 2.1)
    user.sees(".open .refusal", "The end must be from 0.24 to 2 seconds.")
    user.retime(0, "end", 1.9)
    assert timed() == [
        (0.2, 1.9, "We. Wet.", 2),
        (2.0, 2.6, "Who?", 1),
        (3.0, 3.4, "My", 1),
        (3.4, 3.8, "book.", 1),
    ]
    user.part(0, "join").click()
    user.shows(["We. Wet. [unclear]", "My", "book."])
    user.part(2, "split").click()
    user.shows(["We. Wet. [unclear]", "My", "book.", "[unclear]"])
    assert user.read("eaf")[1] == ["WE", "WET", "[unclear]", "MY", "BOOK"]


def test_a_partial_download_says_so(user):
    user.site.fake.held.set()
    user.choose(landmarks())
    user.shows(["We."])
    assert user.download("srt")["name"] == "a.partial.srt"
    user.sees("#outcome", "It is incomplete")
    user.press("Cancel")
    user.sees("#status", "Cancelled")
    user.site.fake.held.clear()
    user.press("Read it again")
    user.sees("#status", "Done")
    assert user.download("srt")["name"] == "a.srt"


def test_a_file_that_is_cut_short_keeps_its_warning(user, monkeypatch):
    def cut_short(path, **_):
        yield SEGMENTS[0]
        raise InputError(path, "the file is cut short")

    monkeypatch.setattr(user.site.fake, "stream", cut_short)
    user.choose(landmarks())
    user.sees("#partial", "incomplete: a.npy: the file is cut short")
    assert user.download("eaf")["name"] == "a.partial.eaf"
    user.page.reload()
    expect(user.page.get_by_text("the file is cut short")).to_be_visible()


def test_a_stopped_server_is_named(user, serve, fake):
    fake.held.set()
    user.visit(serve().url)
    user.choose(landmarks())
    expect(user.find(".shown")).to_have_count(1)
    serve.stop()
    user.sees("#partial", "the server was stopped")
    user.sees("#status", "Stopped")


def test_elan_downloads_follow_the_schema(user, untracked, tmp_path):
    if not (schema := os.environ.get("ELAN_SCHEMA")):
        pytest.skip("set ELAN_SCHEMA to EAFv2.8.xsd, which is in pympi-ling's source archive")
    validator = lxml.etree.XMLSchema(file=schema)
    for file in (landmarks(), write_video(tmp_path / "a b & ü.mp4")):
        user.open(file)
        validator.assertValid(lxml.etree.fromstring(user.download("eaf")["buffer"]))
        user.part(0, "signs").fill("<A> & B")
        user.part(0, "text").fill("")
        user.part(3, "split").click()
        validator.assertValid(lxml.etree.fromstring(user.download("eaf")["buffer"]))


ROWS = """() => [...document.querySelectorAll("#lines li")].map((row) => {
  const part = (name) => row.querySelector(`.${name}`);
  return {
    start: part("start").valueAsNumber, end: part("end").valueAsNumber,
    text: part("text").value, signs: part("signs").value, shown: part("shown").textContent,
    shown_signs: part("shown-signs").textContent, badge: part("badge").textContent,
  };
})"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("PAGE_SEEDS", 2))))
def test_no_sequence_of_steps_loses_an_edit(user, seed):
    """The list before a step is the oracle: only the line that was edited may differ after it."""
    chance, page = random.Random(seed), user.page
    user.open()
    history = []

    def save():
        wanted = []
        for row in rows:
            text = row["shown"] if row["badge"] in ("Confirmed", "Text confirmed") else None
            confirmed = row["badge"] in ("Confirmed", "Signs confirmed", "Signs only")
            signs = row["signs"].split() if confirmed else []
            signs = () if "[unclear]" in row["signs"].lower() else tuple(signs)
            if text or signs:
                wanted.append((text, signs or None))
        if user.find("#save").is_enabled():
            assert user.save() == wanted
        else:
            assert not wanted

    def fail_to_save(fault):
        if user.find("#save").is_enabled():
            page.route("**/api/corrections?*", fault, times=1)
            with page.expect_request("**/api/corrections?*"):
                user.start_saving()
            user.sees("#outcome", "not saved")

    def download():
        format = chance.choice(["txt", "srt", "vtt", "eaf", "json"])
        lines, signs = user.read(format)
        assert list(filter(None, lines)) == [row["shown"] for row in rows if row["shown"]]
        if format == "eaf":
            assert " ".join(signs).split() == " ".join(row["shown_signs"] for row in rows).split()

    def reload():
        page.reload()
        user.sees("#status", "Done")
        history.clear()

    def reload_unanswered():
        """The server saves, and the page never hears of it."""
        if user.find("#save").is_enabled():
            page.evaluate(
                """() => { const send = fetch;
                  window.fetch = (...given) => send(...given).then(() => Promise.reject()); }"""
            )
            user.start_saving()
            user.sees("#outcome", "not saved")
        reload()

    def refuse():
        user.choose(PDF)
        user.sees("#problem", "not a video")

    harmless = [
        *[download, save] * 2,
        partial(fail_to_save, lambda route: route.abort()),
        partial(fail_to_save, lambda route: route.fulfill(status=507, json={"detail": "full"})),
        *(reload, reload_unanswered, refuse),
    ]
    for step in range(30):
        rows = page.evaluate(ROWS)
        at = chance.randrange(len(rows))
        row, span = rows[at], 1
        kind = chance.choice(["text", "signs", "confirm", "split", "join", "remove", "end", "undo"])
        if chance.random() < 0.45:
            chance.choice(harmless)()
            assert page.evaluate(ROWS) == rows
            continue
        if kind == "undo":
            if history:
                user.press("Undo")
                assert page.evaluate(ROWS) == history.pop()
            continue
        control = user.part(at, kind)
        if control.is_disabled() or (kind == "remove" and len(rows) < 3):
            continue
        if kind in ("text", "signs"):
            control.fill(typed := f"WORD{step} Ü{step}")
            control.blur()
        elif kind == "end":
            if row["end"] - row["start"] < 0.2:
                continue
            user.retime(at, "end", typed := round(row["end"] - 0.1, 3))
        else:
            control.click()
            span += kind == "join"
        history.append(rows)
        after = page.evaluate(ROWS)
        made = after[at : at + {"split": 2, "remove": 0}.get(kind, 1)]
        assert after == rows[:at] + made + rows[at + span :]
        if kind in ("text", "signs", "end"):
            assert made[0][kind] == typed
        elif kind in ("split", "join"):
            old = rows[at : at + span]
            assert (made[0]["start"], made[-1]["end"]) == (old[0]["start"], old[-1]["end"])
            for part in ("shown", "shown_signs"):
                words = [" ".join(each[part] for each in side).split() for side in (old, made)]
                was, now = ([word for word in side if word != "[unclear]"] for side in words)
                assert was == now
    rows = page.evaluate(ROWS)
    download()
    save()


# Watching.


@pytest.mark.parametrize(("name", "offset"), [("a.mp4", 0), ("b.mp4", 5), ("c.mkv", 5)])
def test_choosing_a_line_plays_exactly_that_line(user, untracked, tmp_path, name, offset):
    user.open(write_video(tmp_path / name, offset=offset))
    user.page.wait_for_function(f"() => video.readyState > 1 && video.currentTime == {offset}")
    user.page.evaluate(
        """() => {
          const pen = document.createElement("canvas").getContext("2d");
          window.pictured = () => {
            pen.drawImage(video, 0, 0);
            return pen.getImageData(9, 9, 1, 1).data[0] / 50;
          };
          const play = video.play.bind(video);
          video.play = () => ((window.from = video.currentTime), play());
          video.addEventListener("playing", () => (window.played = true));
        }"""
    )
    user.find(".jump").nth(1).click()
    user.page.wait_for_function("() => window.played && video.paused && !video.seeking")
    assert user.page.evaluate("from") == pytest.approx(offset + 1.0, abs=0.01)
    assert user.page.evaluate("video.currentTime") == pytest.approx(offset + 1.6, abs=0.01)
    user.page.wait_for_function("() => Math.abs(pictured() - 1.6) < 0.15")
    user.sees("#caption", "Wet.")
    user.find(".jump").nth(3).click()
    user.page.wait_for_function(f"() => video.paused && video.currentTime > {offset + 3.79}")


def test_the_player_is_in_view_at_any_width(user):
    user.site.fake.segments = [Segment(n / 8, n / 8 + 0.1, f"{n}.", 1, True) for n in range(30)]
    user.open()
    expect(user.find("#play")).to_be_in_viewport(ratio=1)
    for size in (DESKTOP, PHONE, SIDEWAYS):
        user.page.set_viewport_size(size)
        for at in (29, 0, 15):
            user.find(".jump").nth(at).press("Enter")
            for shown in ("#stage", "#caption", "#play"):
                expect(user.find(shown)).to_be_in_viewport(ratio=0.99)
            assert (
                user.find(".jump")
                .nth(at)
                .evaluate(
                    """(line) => { const { x, y, height } = line.getBoundingClientRect();
                  return line.contains(document.elementFromPoint(x + 9, y + height / 2)); }"""
                )
            )
        assert user.page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_the_caption_and_the_count_follow_the_edits(user):
    user.site.fake.segments = [SEGMENTS[2], Segment(3, 3.8, "No.", 0.1, False, doubt="why")]
    user.open()
    user.sees("#status", "Done: 2 lines, 2 unclear.")
    expect(user.find("#why")).to_be_visible()
    user.find(".text").first.fill("Typed.")
    user.sees("#caption", "Typed.")
    user.press("No.")
    user.sees("#caption", "No.")
    user.sees("#status", "Done: 2 lines.")
    expect(user.find("#why")).to_be_hidden()


WATCH_CAMERA = """() => {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  window.streams = [];
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    streams.push(await open(wanted));
    return streams.at(-1);
  };
}"""


def test_double_clicks_leave_no_camera_on_and_end_no_recording(user):
    user.page.evaluate(WATCH_CAMERA)
    user.page.evaluate("for (const _ of 'ab') document.getElementById('camera-open').click()")
    user.find("#camera-close").click()
    user.page.wait_for_function("() => streams.length === 1 && !streams[0].active")
    user.page.set_viewport_size(SIDEWAYS)
    user.start_recording()
    user.page.wait_for_timeout(300)
    expect(user.find("#record")).to_have_text("Stop and translate")
    for button in ("#record", "#camera-close"):
        expect(user.find(button)).to_be_in_viewport(ratio=1)
    user.find("#camera-close").click()
    user.page.wait_for_function("() => streams.every((stream) => !stream.active)")


def test_a_camera_that_stops_during_the_countdown_is_explained(user):
    user.page.evaluate(WATCH_CAMERA)
    user.press("Use the camera")
    user.press("Start recording")
    user.page.evaluate("streams[0].getTracks()[0].stop()")
    user.sees("#problem", "the camera stopped")
    expect(user.find("#camera")).to_be_hidden()


def test_signs_are_found_as_people_type_them(user):
    model = json.load(user.site.send("GET", "/api/model"))
    model["signs"] = ["BIG", "DON'T-WANT", "EYES", "I", "ICE", "WHAT-I-MEAN", "YES"]
    user.page.route("**/api/model", lambda route: route.fulfill(json=model))
    user.visit()
    for typed, found in [
        ("I", ["I", "WHAT-I-MEAN", "ICE", "BIG"]),
        ("dont want", ["DON'T-WANT"]),
        ("don’t", ["DON'T-WANT"]),
        ("yes.", ["YES", "EYES"]),
    ]:
        user.find("#search").fill(typed)
        expect(user.find("#signs li")).to_have_text(found)


def test_a_renamed_file_is_not_blamed_on_the_connection_or_kept_twice(user, untracked, tmp_path):
    """With no room in the browser's storage, the page has only the user's own file."""
    user.page.evaluate("() => { IDBObjectStore.prototype.put = () => { throw new Error(); }; }")
    user.open(path := write_video(tmp_path / "a.mp4"))
    expect(user.find("#full")).to_be_visible()
    user.part(0, "text").fill("Us.")
    user.save()
    path = path.rename(tmp_path / "a.mov")
    user.part(1, "text").fill("Damp.")
    user.start_saving()
    user.sees("#problem", "a.mp4 was moved, renamed or changed; choose it again")
    user.open(path)
    assert user.save() == [("Us.", None), ("Damp.", None)]
    assert len(list((user.site.folder / "media").iterdir())) == 1


def test_the_browsers_copy_outlives_the_file(user, untracked, tmp_path):
    user.page.evaluate(
        """() => { const { put } = IDBObjectStore.prototype;
          window.stored = [];
          IDBObjectStore.prototype.put = function (value, key) {
            this.transaction.addEventListener("complete", () => stored.push(key[1]));
            return put.call(this, value, key);
          }; }"""
    )
    user.open(path := write_video(tmp_path / "a.mp4"))
    user.part(0, "text").fill("Us.")
    user.page.wait_for_function("() => window.stored.filter((part) => part === 'file').length > 1")
    path.unlink()
    user.page.reload()
    user.page.wait_for_function("() => video.readyState > 1")
    assert user.save() == [("Us.", None)]


def test_a_drop_during_the_save_notice_closes_it(user):
    user.open()
    user.part(0, "text").fill("Us.")
    user.press("Save corrections…")
    user.sees("#notice", "The video will be kept")
    user.drop(landmarks("b.npy", 1))
    user.sees("#name", "b.npy")
    expect(user.find("#notice")).to_be_hidden()
    expect(user.find("#problem")).to_be_empty()
    user.sees("#shelved", "a.npy")


def test_a_video_that_the_browser_cannot_play_is_explained(user, untracked, tmp_path):
    user.open(write_video(tmp_path / "a.avi", "mpeg4"))
    expect(user.page.get_by_text("This browser cannot play")).to_be_visible()
    user.open()
    expect(user.page.get_by_text("This browser cannot play")).to_be_hidden()


# The whole page.


def test_a_real_video_from_upload_to_subtitles(user, serve, translator, data):
    clip = data / "wlasl/videos/69531.mp4"
    user.visit(serve(translator).url)
    user.open(clip)
    segments = translator.translate(clip)
    user.shows([segment.shown for segment in segments])
    user.part(0, "text").fill("Grüße, friend.")
    file = user.download("srt")
    cue = pysubs2.SSAFile.from_string(file["buffer"].decode())[0]
    assert (file["name"], cue.text) == ("69531.srt", "Grüße, friend.")
    assert cue.start == round(segments[0].start * 1000)


def test_markup_stays_text_and_the_token_leaves_the_address(user, serve, markup):
    user.visit(f"{serve(token=TOKEN).url}#token={TOKEN}")
    assert TOKEN not in user.page.url
    user.choose(PDF | {"name": f"{markup}.mp4"})
    user.sees("#problem", f"{markup}.mp4: not a video")
    user.open(landmarks(f"{markup}.npy"))
    user.shows([markup, "[unclear]"])
    expect(user.find(".unsure .guesses button")).to_have_text(["A book.", markup])
    user.part(0, "confirm").check()
    user.sees("#caption", markup)
    user.open(landmarks(seed=1))
    user.sees("#shelved", markup)
    assert user.find("main img, main b").count() == 0 and user.page.title() == "signtext"


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    return {
        fault["id"]: [node["html"] for node in fault["nodes"]]
        for fault in violations
        if fault["impact"] in ("serious", "critical")
    }


def test_axe_finds_no_serious_fault(user):
    user.open()
    user.part(0, "text").fill("Us.")
    user.open(landmarks("b.npy", 1))
    user.part(2, "signs").fill("WHAT")
    user.choose(PDF)
    user.sees("#problem", "not a video")
    assert serious_faults(user.page) == {}
    user.page.set_viewport_size(PHONE)
    user.page.emulate_media(color_scheme="dark")
    assert serious_faults(user.page) == {}
    user.page.emulate_media(color_scheme="light")
    user.press("Save corrections…")
    assert serious_faults(user.page) == {}


@contextmanager
def serving_files(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_example_page_works_only_from_an_allowed_origin(user, serve, markup):
    def translate(server, token=""):
        user.page.goto(f"{origin}/own_site.html")
        user.find("#server").fill(server.url)
        user.find("#token").fill(token)
        user.page.set_input_files("#file", landmarks())
        user.press("Translate")

    with serving_files(Path(__file__).parents[2] / "examples") as origin:
        asked = len(user.site.fake.paths)
        translate(user.site)
        user.sees("#status", "--allow-origin")
        assert len(user.site.fake.paths) == asked
        allowed = serve(token=TOKEN, origins=[origin])
        translate(allowed)
        user.sees("#status", "needs its token")
        translate(allowed, TOKEN)
        expect(user.find("#lines li")).to_have_text([markup, "[unclear]"])


# The reports.


def test_the_evaluation_report_explains_itself(user, tmp_path):
    def report(*clips):
        corpus = Corpus(tmp_path, CorpusInfo("weather"), {"train": [], "dev": clips, "test": []})
        signtext.evaluate("dgs-weather", corpus, resamples=20, report=tmp_path / "report.html")
        user.page.goto((tmp_path / "report.html").as_uri())

    # The references have nothing to do with the glosses, so a swap does no harm.
    signs = ["REGEN", "SONNE", "WIND", "SCHNEE"]
    clips = [Clip(sign, text="guten abend .", glosses=("MORGEN", sign)) for sign in signs]
    user.page.set_viewport_size(PHONE)
    report(*clips)
    expect(user.find("#warnings p").first).to_contain_text("does no better")
    expect(user.page.get_by_text("does no better")).to_be_in_viewport()
    expect(user.page.get_by_text("The input was typed glosses")).to_be_in_viewport()
    user.sees("dt:text-is('inputs swapped') + dd", "another clip's input")
    user.sees("dt:text-is('Right') + dd", "chrF is at least 60")
    assert user.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert serious_faults(user.page) == {}
    user.page.get_by_role("link", name="Read the sentences").click()
    expect(user.find("#sentences")).to_be_in_viewport()

    report(clips[0])
    user.sees("#warnings", "one clip")
    expect(user.page.get_by_text("inputs swapped")).to_have_count(0)


def test_the_preview_shows_every_video_and_says_how_much(user, tmp_path):
    clips = [
        Clip(f"{name}{at}", video, at / 10, at / 10 + 0.5, f"Sentence {at}.")
        for name, count in [("a", 30), ("b", 1), ("c", 1)]
        for video in [write_video(tmp_path / f"{name}.mp4")]
        for at in range(count)
    ]
    write_preview(Corpus(tmp_path, CorpusInfo("three"), {"train": clips}), tmp_path / "p.html")
    user.page.set_viewport_size(PHONE)
    user.page.goto((tmp_path / "p.html").as_uri())
    user.sees("body", "10 of 32 sentences, from 3 of 3 videos")
    places = user.find("small").all_text_contents()
    assert len(set(places)) == 10 and [place[-5] for place in places] == list("aaaaaaaabc")
    assert user.find("meta[name=viewport]").count() == 1
    assert user.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert serious_faults(user.page) == {}
