"""The page in Chromium, as a user meets it."""

import re
import shutil

import av
import numpy as np
import pysubs2
import pytest
from playwright.sync_api import expect, sync_playwright

from signtext.corpora.manifest import read_corpus
from signtext.formats.video import video_duration

FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", *FAKE_CAMERA]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 360, "height": 740})
    faults, asked = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert not faults
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:", url) for url in asked)


def press(page, name):
    page.get_by_role("button", name=name).press("Enter")


def download(page):
    with page.expect_download() as saved:
        press(page, "Download")
    return saved.value.suggested_filename, pysubs2.load(saved.value.path(), format_="srt")


def test_upload_correct_download_and_record(page, serve, translator, data, tmp_path, stored):
    clip = data / "wlasl/videos/69531.mp4"
    page.goto(serve(translator).url)
    with page.expect_file_chooser() as chooser:
        expect(page.locator("#choose")).to_be_enabled()
        press(page, "Choose a file")
    chooser.value.set_files(clip)
    expect(page.locator("#status")).to_contain_text("Done")
    segments = translator.translate(clip)
    expect(page.locator(".shown")).to_have_text([segment.shown for segment in segments])

    page.locator(".text").first.fill("Grüße, friend.")
    page.locator(".jump").first.click()
    expect(page.locator("#caption")).to_have_text("Grüße, friend.")
    assert page.evaluate("video.currentTime") == pytest.approx(segments[0].start, abs=0.01)
    name, cues = download(page)
    assert (name, cues[0].text) == ("69531.srt", "Grüße, friend.")
    assert cues[0].start == round(segments[0].start * 1000)

    # The fake camera shows no signer, so the user writes the line.
    press(page, "Use the camera")
    press(page, "Start recording")
    expect(page.locator("#record")).not_to_have_text("Start recording")
    page.evaluate("record.textContent === 'Start now' && record.click()")
    page.wait_for_timeout(1500)
    press(page, "Stop and translate")
    expect(page.locator("#status")).to_have_text("Done: no signing was found.")
    expect(page.locator("#why")).to_contain_text("Nobody is signing")
    press(page, "Write the line yourself")
    page.keyboard.type("Hello.")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("hello")
    press(page, "Save corrections")
    expect(page.get_by_role("dialog")).to_contain_text("The video will be kept")
    assert not (tmp_path / "corrections").exists()
    press(page, "Keep the video and save")
    expect(page.locator("#saved")).to_contain_text("Saved 1 line")
    [kept] = read_corpus(tmp_path / "corrections").splits["train"]
    assert (kept.text, kept.glosses) == ("Hello.", ("HELLO",))
    assert 0 < kept.end == pytest.approx(video_duration(kept.media), abs=0.01)
    assert not stored()


def test_doubt_is_shown_and_markup_stays_text(page, serve, npy, markup, tmp_path):
    token = "a-token-for-this-test"
    page.goto(f"{serve(token=token).url}#token={token}")
    page.get_by_label("Signs it knows").fill("thank you")
    expect(page.locator("#signs li")).to_have_text(["THANK-YOU"])
    page.get_by_label("Signs it knows").fill("")
    assert token not in page.url

    page.set_input_files("#file", {"name": f"{markup}.mp4", "mimeType": "", "buffer": b"words"})
    expect(page.get_by_role("alert")).to_contain_text(f"{markup}.mp4: not a video")
    page.set_input_files("#file", {"name": f"{markup}.npy", "mimeType": "", "buffer": npy})
    expect(page.locator("#status")).to_have_text("Done: 2 lines, 1 unclear.")
    expect(page.locator("#name")).to_have_text(f"{markup}.npy")
    expect(page.locator(".shown")).to_have_text([markup, "[unclear]"])
    expect(page.locator(".unsure .guesses button")).to_have_text(["A book.", markup])
    expect(page.locator(".unsure .reason")).to_contain_text("Why.")
    page.locator(".jump").first.press("Enter")
    expect(page.locator("#caption")).to_have_text(markup)
    assert page.locator("main img, main b").count() == 0 and page.title() == "signtext"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(
        "landmarks.getContext('2d').getImageData(0, 0, 360, 300).data.some(Boolean)"
    )
    press(page, "Play")
    expect(page.locator("#clock")).to_have_text("0:02 / 0:02")

    assert download(page)[1][-1].text == "[unclear]"
    press(page, "A book.")
    assert download(page)[1][-1].text == "A book."
    page.locator(".text").last.fill("A magazine.")
    press(page, "Save corrections")
    press(page, "Keep the video and save")
    expect(page.locator("#saved")).to_contain_text("Saved 1 line")
    [kept] = read_corpus(tmp_path / "corrections").splits["train"]
    assert (kept.text, kept.glosses) == ("A magazine.", None)


def test_a_video_that_the_browser_cannot_play_is_explained(page, serve, npy, tmp_path):
    with av.open(path := tmp_path / "a.avi", "w") as file:
        stream = file.add_stream("mpeg4", 10, width=64, height=64)
        for _ in range(5):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))))
        file.mux(stream.encode())
    page.goto(serve().url)
    expect(page.locator("#choose")).to_be_enabled()
    page.set_input_files("#file", path)
    expect(page.locator("#status")).to_contain_text("Done")
    expect(page.get_by_text("This browser cannot play")).to_be_visible()
    page.set_input_files("#file", {"name": "a.npy", "mimeType": "", "buffer": npy})
    expect(page.locator("#name")).to_have_text("a.npy")
    expect(page.locator("#stage")).to_be_visible()
    expect(page.get_by_text("This browser cannot play")).to_be_hidden()
