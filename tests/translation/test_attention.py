"""Tiny models learn to copy their source, so their maps must be the diagonal."""

import base64
import json
import sys
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import lxml.html
import numpy as np
import pytest
from typer.testing import CliRunner

import signtext
from signtext import SigntextError
from signtext.bundle.vocabulary import Writing
from signtext.cli import app
from signtext.core.clip import Clip, Source
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.evaluation.evaluating import evaluate
from signtext.evaluation.report.analysis import attention_maps
from signtext.evaluation.report.page import write_report
from signtext.formats.attention import AttentionMap, as_png, as_svg, draw
from signtext.text.subwords import PretrainedSubwords, Subwords
from signtext.text.truecasing import Truecaser
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train
from signtext.translation.attention import _by_gloss, _word_shares

pytestmark = pytest.mark.slow

WORDS = {"BOE": "bö", "NEBEL": "nebel", "FROST": "frost", "WIND": "wind", "KUEHL": "kühl"}
ROWS_A_SIGN = 6
RECIPE = """
input = "glosses"
[network]
width = 32
feed_forward = 64
encoder_layers = 0
heads = 2
decoder_layers = 1
dropout = 0.0
[training]
steps = 300
batch = 600
learning_rate = 8e-3
warmup = 20
dev_every = 300
precision = "float32"
[subwords]
kind = "word"
"""


def rows_of(glosses):
    codes = [list(WORDS).index(gloss) for gloss in glosses]
    return np.eye(len(WORDS) + 1, dtype=np.float32)[
        [step for code in codes for step in (-1, *[code] * (ROWS_A_SIGN - 2), -1)]
    ]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("copying"), np.random.default_rng(0)

    def clip(id):
        # With repeats, only a word's own place can tell what to write.
        glosses = tuple(map(str, rng.choice(list(WORDS), rng.integers(1, 6))))
        np.save(folder / f"{id}.npy", rows_of(glosses))
        text = " ".join(WORDS[gloss] for gloss in glosses)
        return Clip(id, text=text, glosses=glosses, features=folder / f"{id}.npy")

    sizes = {"train": 400, "dev": 12, "test": 1}
    splits = {name: [clip(f"{name}{n}") for n in range(size)] for name, size in sizes.items()}
    write_corpus(folder, CorpusInfo("copying", terms="synthetic"), splits)
    (folder / "recipe.toml").write_text(RECIPE)
    return read_corpus(folder)


def trained(corpus, name, *settings):
    recipe = load_recipe(str(corpus.folder / "recipe.toml"), settings)
    train(recipe, corpus, corpus.folder / name)
    return signtext.load(corpus.folder / name)


@pytest.fixture(scope="module")
def from_glosses(corpus):
    return trained(corpus, "g2t")


@pytest.fixture(scope="module")
def from_rows(corpus):
    settings = ["network.gloss_head=ctc", "network.rows_per_step=2"]
    return trained(corpus, "s2t", "input=dense", *settings)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, ["translate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stdout


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_words_attend_to_their_glosses(from_glosses, corpus):
    hits = []
    for clip in corpus.splits["dev"]:
        map = from_glosses.attention(glosses=clip.glosses)
        [segment] = from_glosses.translate_glosses([clip.glosses])
        assert " ".join(map.words) == segment.text.lower()
        assert map.glosses == (*clip.glosses, "(end)")
        np.testing.assert_allclose(map.weights.sum(1), 1, atol=1e-5)
        hits += list(map.weights.argmax(1) == np.arange(len(map.words)))
    # Seeds give 0.8 to 0.9, and chance is about 0.2.
    assert np.mean(hits) > 0.65


def test_words_attend_to_the_times_of_their_signs(from_rows, corpus):
    hits = []
    for clip in corpus.splits["dev"]:
        map = from_rows.attention(clip.features, fps=ROWS_A_SIGN)
        assert (map.times[0], map.times[-1]) == (0, len(clip.glosses))
        np.testing.assert_allclose(map.weights.sum(1), 1, atol=1e-5)
        seconds = map.weights.reshape(len(map.words), len(clip.glosses), -1).sum(2).argmax(1)
        hits += [WORDS[clip.glosses[s]] == word for s, word in zip(seconds, map.words, strict=True)]
    assert np.mean(hits) > 0.8


def test_a_trained_ctc_head_aligns_dense_rows_typed_with_umlauts(from_rows, tmp_path):
    np.save(tmp_path / "a.npy", rows_of(["KUEHL", "WIND", "BOE"]))
    segment = from_rows.align(tmp_path / "a.npy", "kühl wind BÖ", fps=ROWS_A_SIGN)
    found = [(gloss.gloss, (gloss.start + gloss.end) // 2) for gloss in segment.glosses]
    assert found == [("KUEHL", 0), ("WIND", 1), ("BOE", 2)]
    assert segment.confidence > 0.75 and not segment.sure and "dev clips" in segment.doubt


@pytest.mark.parametrize("kind", ["letters", "t5"])
def test_pieces_merge_into_their_words_and_glosses(kind):
    words = ["überschwemmung", "im", "südwesten", "."]
    if kind == "t5":
        subwords = PretrainedSubwords.learn(words, "google-t5/t5-small")
    else:
        subwords = Subwords.learn(words, "bpe", 1)
    writing = Writing(subwords, Truecaser({}, False))
    counts = [len(subwords.encode(word)) - 1 for word in words]
    assert sum(counts) > len(words) + 2
    members = np.repeat(np.eye(len(words)), counts, 1)
    tokens = subwords.encode(" ".join(words))[:-1].tolist()
    np.testing.assert_allclose(_word_shares(writing, tokens), members / np.c_[counts], rtol=1e-6)
    merged = _by_gloss(np.eye(len(tokens) + 1), writing, words)
    np.testing.assert_array_equal(merged, np.repeat(np.eye(len(words) + 1), [*counts, 1], 0))


def test_files_are_numbered_by_line_and_never_overwritten_unasked(from_glosses, tmp_path):
    lines, out = tmp_path / "lines.txt", tmp_path / "out"
    lines.write_text("bö wind\n\nFROST\n")
    command = ["--model", from_glosses.folder, "--glosses", lines, "--raw", "--attention"]
    assert run(*command, out / "map.svg") == "bö wind\n\nfrost\n"
    assert sorted(file.name for file in out.glob("map*")) == ["map-1.svg", "map-3.svg"]
    assert texts((out / "map-1.svg").read_text())[:5] == ["BOE", "WIND", "(end)", "bö", "wind"]

    (out / "map-3.svg").write_text("mine")
    assert not run(*command, out / "map.svg", status=1)
    assert (out / "map-3.svg").read_text() == "mine"
    run(*command, out / "map.svg", "--overwrite", status=1)
    assert (out / "map-3.svg").read_text() == "mine"
    (out / "map-3.svg").unlink()
    run(*command, out / "map.svg", "--overwrite")
    assert "FROST" in texts((out / "map-3.svg").read_text())
    run(*command, out / "map.pdf", status=2)


def test_a_cascades_map_is_of_the_glosses_that_it_recognised(tmp_path, request):
    pose = request.config.rootpath / "examples" / "synthetic-sentence.pose"
    [segment] = json.loads(run(pose, "--format", "json", "--attention", tmp_path / "a.svg"))[
        "segments"
    ]
    labels = [*(gloss["gloss"] for gloss in segment["glosses"]), "(end)", *segment["text"].split()]
    assert texts((tmp_path / "a.svg").read_text())[:-1] == labels


def test_the_report_has_its_maps_without_matplotlib(from_rows, corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    result = evaluate(from_rows.model, corpus, resamples=0)
    write_report(result, tmp_path / "r.html", attention_maps(from_rows.model, corpus, result))
    figures = lxml.html.parse(tmp_path / "r.html").xpath("//*[@id='attention']/figure")
    shown = result.sentences[::2]
    assert [figure[0].text for figure in figures] == [sentence.id for sentence in shown]
    for figure, sentence in zip(figures, shown, strict=True):
        assert figure.xpath(".//text[@text-anchor='end']/text()") == sentence.hypothesis.split()
    with pytest.raises(SigntextError, match='"plots" extra'):
        run(tmp_path / "a.npy", "--attention", tmp_path / "a.png")


def test_a_decoder_without_attention_says_so(corpus, tmp_path):
    cells = ["network.encoder=gru", "network.decoder=gru", "network.attention=none"]
    translator = trained(corpus, "blind", *cells, "network.encoder_layers=1", "training.steps=2")
    with pytest.raises(SigntextError, match="recurrent and has no attention"):
        translator.attention(glosses="WIND")
    result = evaluate(translator.model, corpus, resamples=0)
    write_report(result, tmp_path / "r.html", attention_maps(translator.model, corpus, result))
    assert "recurrent and has no attention" in (tmp_path / "r.html").read_text()


def test_thumbnails_show_the_frames_at_their_times(tmp_path):
    for frame in range(50):
        cv2.imwrite(str(tmp_path / f"{frame}.png"), np.full((30, 40, 3), (0, 0, 5 * frame), "u1"))
    map = AttentionMap(("a",), np.float32([[0.5, 0.5]]), times=(1.0, 2.6, 4.2))
    svg = ElementTree.fromstring(as_svg(map.illustrated(Source(tmp_path, fps=10))))
    jpegs = [base64.b64decode(e.get("href").split(",")[1]) for e in svg.findall("{*}image")]
    reds = [cv2.imdecode(np.frombuffer(jpeg, "u1"), 1)[..., 2].mean() / 5 for jpeg in jpegs]
    np.testing.assert_allclose(reds, range(12, 41, 4), atol=0.4)
    assert not map.illustrated(Source(tmp_path / "missing.mp4")).thumbnails


def test_images_shade_the_right_cells_and_keep_text_as_text():
    words = ("</text><script>&amp;", r"$\frac{$", "grüße\x00")
    map = AttentionMap(words, np.float32([[0, 1], [1, 0], [1, 0]]), ("$_$", "B"))
    assert texts(as_svg(map))[:5] == ["$_$", "B", *words[:2], "grüße"]
    drawing = draw(map)
    left, top, width, height = drawing.grid
    png = cv2.imdecode(np.frombuffer(as_png(map), "u1"), cv2.IMREAD_GRAYSCALE)
    png = cv2.resize(png, (drawing.width, drawing.height))
    cells = cv2.resize(png[top : top + height, left : left + width], (2, 3))
    np.testing.assert_array_equal(cells < 128, map.weights == 1)

    long = replace(map, weights=np.eye(3, 8192, 4096, "f4"), glosses=(), times=tuple(range(8193)))
    assert draw(long).shades.argmax(1).tolist() == [60] * 3
