"""Signs are laid out at known times, so the layout is the oracle."""

import csv
import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pympi
import pytest
import torch
from typer.testing import CliRunner

import signtext
from signtext import SigntextError
from signtext.cli import app
from signtext.core.features import Features
from signtext.decoding.spotting import CtcSpotter, SpanSpotter
from signtext.engines.torch_engine import TorchEngine
from signtext.features.front_ends import FrontEnd
from signtext.models.network import Network
from signtext.models.settings import NetworkSettings, SearchSettings, Sizes
from signtext.translation.alignment import gloss_ids

CLIPS = {"WE": "69527", "WET": "69529", "WHEN": "69532"}
SIGNED = ["WE", "WET", "WET", "WHEN"]


def place(shown, glosses, kind=SpanSpotter, twins=None):
    """`shown` has a letter for each step's sign and a dot for none; a step is 0.1 s.

    A "?" is a faint "a".
    """
    settings = NetworkSettings(width=8, decoder_layers=0, gloss_head="ctc")
    network = Network(settings, Sizes(row_width=1, glosses=4)).requires_grad_(False)
    head = network.gloss_head
    head.prototypes.copy_(torch.eye(4, 8))
    head.activity.weight.copy_(torch.tensor([[6, 6, 6, 6, -6, 0, 0, 0]]))
    head.activity.bias.zero_()
    codes = np.float32([*np.eye(5, 8), [0.4, 0, 0, 0, 1, 0, 0, 0]])
    states = codes[["abcd.?".index(step) for step in shown]]
    spotter = kind(TorchEngine(network), SearchSettings(), None, twins or {})
    found = spotter.align(states, np.ones(len(shown), bool), [*map("abcd".index, glosses)], 0.1)
    return np.array([span for span, _ in found]), [confidence for _, confidence in found]


def test_spans_get_their_margins_back_and_pass_over_a_sign_that_is_not_given():
    spans, confidences = place("....aaaaaaa....ccccccc....bbbbbbb....bbbbbbb....", "abb")
    np.testing.assert_allclose(spans, [(2.5, 12.5), (24.5, 34.5), (35.5, 45.5)])
    assert min(confidences) > 0.99


def test_peaks_widen_to_meet_their_neighbours_but_not_into_a_rest():
    spans, _ = place("." * 30 + "a......a......b" + "." * 30 + "c" + "." * 30, "aabc", CtcSpotter)
    np.testing.assert_allclose(spans, [(27, 34), (34, 41), (41, 48), (72, 79)])
    np.testing.assert_allclose(place("." * 30 + "a" + "." * 30, "a", CtcSpotter)[0], [(28, 33)])


def test_a_faint_peak_is_not_drawn_to_its_neighbours_strong_one():
    spans, _ = place("..?......bb..", "ab", CtcSpotter)
    assert spans[0, 0] <= 2 and 3 <= spans[0, 1] <= 6


def test_a_twin_fits_its_sign_and_a_stranger_does_not():
    shown = "..aaa..bbb..ccc.."
    spans, confidences = place(shown, "adc", twins={1: [3], 3: [1]})
    np.testing.assert_allclose(spans, place(shown, "abc")[0])
    assert min(confidences) > 0.99
    first, stranger, last = place(shown, "adc")[1]
    assert stranger < 0.01 and min(first, last) > 0.99


@pytest.fixture(scope="module")
def translator():
    return signtext.load("asl")


def test_a_backbones_row_stands_at_its_windows_centre():
    swin = FrontEnd("swin", None, None, 25, stride=2, window=16)
    raw = Features(np.zeros((5, 1), np.float32), 12.5, 2.0)
    # Frames 0 to 15 at 25 fps are centred on 0.3 s. The last step is half a step.
    timebase = swin.timebase(raw, rows_per_step=2)
    assert [*map(timebase.seconds, [0, 1, 3])] == [2.3, 2.46, 2.7]
    np.testing.assert_allclose(timebase.steps([2.3, 2.46]), [0, 1], atol=1e-9)


@pytest.fixture(scope="module")
def sentence(data, tmp_path_factory):
    """Real signs between long rests, as a file, and the span of each one's clip."""
    with (data / "wlasl/clips.tsv").open() as table:
        rows = {row["id"]: row for row in csv.DictReader(table, delimiter="\t")}
    clips = {}
    for gloss, id in CLIPS.items():
        stored = np.load(data / "wlasl" / rows[id]["shard"])["hands"][int(rows[id]["start"]) :]
        stored = stored[: int(rows[id]["frames"])]
        clips[gloss] = np.where(stored == -32768, np.nan, stored / 1024)
    rest = np.full((200, 2, 21, 3), np.nan)
    parts = [rest, *map(clips.get, SIGNED), rest]
    path = tmp_path_factory.mktemp("align") / "signed.npy"
    np.save(path, np.concatenate(parts))
    return path, list(pairwise(np.cumsum(list(map(len, parts))) / 25))[:-1]


def run(*arguments, status=0):
    result = CliRunner().invoke(app, ["align", "asl", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stdout


def test_real_signs_are_found_between_rests_in_any_letter_case(sentence):
    path, spans = sentence
    [segment] = json.loads(run(path, "--glosses", "we Wet WET when"))["segments"]
    assert segment["sure"] and [gloss["gloss"] for gloss in segment["glosses"]] == SIGNED
    for gloss, (start, end) in zip(segment["glosses"], spans, strict=True):
        assert start - 0.2 < gloss["start"] < gloss["end"] - 0.3 < end


def test_a_wrong_gloss_is_not_sure_but_stays_on_the_elan_tier(translator, sentence, tmp_path):
    path, wrong, tier = sentence[0], "WE WET ELEPHANT WHEN", tmp_path / "a.eaf"
    segment = translator.align(path, wrong)
    assert not segment.sure and "ELEPHANT" in segment.doubt and "WET" not in segment.doubt
    assert segment.confidence == segment.glosses[2].confidence < 0.5

    run(path, "--glosses", wrong, "--output", tier)
    written = pympi.Eaf(str(tier))
    assert list(written.get_tier_names()) == ["Glosses"]
    expected = [(round(g.start * 1000), round(g.end * 1000), g.gloss) for g in segment.glosses]
    assert written.get_annotation_data_for_tier("Glosses") == expected

    before = tier.read_bytes()
    run(path, "--glosses", "WE", "--output", tier, status=1)
    run(path, "--glosses", "WE", "--output", path, "--format", "json", "--overwrite", status=2)
    run(path, "--glosses", " ", status=2)
    assert tier.read_bytes() == before


def test_what_cannot_be_aligned_is_refused_by_its_cause(translator, sentence, tmp_path):
    np.save(tmp_path / "empty.npy", np.full((50, 2, 21, 3), np.nan))
    for media, glosses, cause in [
        (
            sentence[0],
            "WE xqz elefant",
            r"not know: xqz, elefant \(did you mean ELEPHANT",
        ),
        (sentence[0], "WE " * 40, "too short for 40 glosses"),
        (sentence[0], "WE " * 257, "past the limit of 256"),
        (sentence[0], "", "no glosses"),
        (tmp_path / "empty.npy", "WE", "nobody signs"),
    ]:
        with pytest.raises(SigntextError, match=cause):
            translator.align(media, glosses)
    with pytest.raises(SigntextError, match="longer than a sentence's limit of 655 s"):
        translator.align(sentence[0], "WE", fps=0.5)
    model = translator.model
    headless = model.description.model_copy(update={"stages": model.description.stages[1:]})
    with pytest.raises(SigntextError, match="no gloss head"):
        gloss_ids(replace(model, description=headless), ["WE"])
