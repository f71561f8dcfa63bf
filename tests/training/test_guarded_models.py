"""Each kind of model that has glosses is held to them, in a language that has no rules or lists."""

import json
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import signtext
from signtext.bundle.description import Calibration
from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, read_corpus, write_corpus
from signtext.decoding.beam import Hypothesis
from signtext.training.recipe import load_recipe
from signtext.training.trainer import train
from signtext.translation import model as stage
from signtext.translation.confidence import judge
from signtext.translation.model import load_model

pytestmark = pytest.mark.slow

GLOSSES = ["MIP", "AK", "BO", "CU", "ZOR", "WEX", "YUN", "TEV"]
"""A negation, three numbers and four things."""
TRUSTING = Calibration(
    weights=(9, 0, 0, 0),
    sure_from=0.8,
    unfamiliar_below=-1,
    clips=99,
    sure_share=1,
    right_when_sure=1,
)
NETWORK = "width = 32\nfeed_forward = 32\nencoder_layers = 1\ndropout = 0\n"
TRAINING = 'steps = 120\nbatch = 256\nlearning_rate = 0.01\nwarmup = 10\nprecision = "float32"\n'
RECIPES = {
    "typed": f'input = "glosses"\n[network]\n{NETWORK}decoder_layers = 1\n',
    "gloss head": f'input = "dense"\n[network]\n{NETWORK}decoder_layers = 1\ngloss_head = "ctc"\n',
    "cascade": (
        f'input = "dense"\n[network]\n{NETWORK}decoder_layers = 0\ngloss_head = "ctc"\n'
        f"[cascade.network]\n{NETWORK}decoder_layers = 1\n[cascade.training]\n{TRAINING}"
    ),
}


def rows(glosses):
    return np.eye(9, dtype=np.float32)[
        [c for g in glosses for c in [8, *[GLOSSES.index(g)] * 4, 8]]
    ]


@pytest.fixture(scope="module", params=RECIPES)
def folder(request, tmp_path_factory):
    root, clips = tmp_path_factory.mktemp("invented"), []
    for at, (negation, *rest) in enumerate(product([(), ("MIP",)], GLOSSES[1:4], GLOSSES[4:])):
        glosses = (*rest, *negation)
        np.save(path := root / f"{at}.npy", rows(glosses))
        text = " ".join(["la", *reversed(glosses)]).lower()
        clips.append(Clip(str(at), features=path, text=text, glosses=glosses))
    info = CorpusInfo("invented", sign_language="qab", written_language="qaa")
    write_corpus(root, info, {"train": clips, "dev": [], "test": []})
    recipe = root / "recipe.toml"
    recipe.write_text(f'{RECIPES[request.param]}[training]\n{TRAINING}[subwords]\nkind = "word"\n')
    train(load_recipe(str(recipe)), read_corpus(root), root / "model")
    return root / "model"


def as_first_stored(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "old")
    (copy / "associations.json").unlink()
    described = json.loads((copy / "model.json").read_bytes())
    (copy / "model.json").write_text(json.dumps(described | {"format_version": 2}))
    return copy


def read(folder, monkeypatch, glosses, *texts):
    """What the model makes of these signs, had its decoder offered these texts."""
    model = load_model(folder, "cpu")
    encode = model.vocabulary.writing.subwords.encode
    beam = [Hypothesis(tuple(encode(text)[:-1].tolist()), -0.01, -0.01) for text in texts]
    beam = [replace(each, score=-0.1 * at) for at, each in enumerate(beam)]
    monkeypatch.setattr(stage, "beam_search", lambda *_: [beam])
    [reading] = model.read([rows(glosses) if model.description.front_end else glosses])
    assert reading.glosses in (None, glosses)
    return reading.text, judge(reading, TRUSTING)[1]


@pytest.mark.parametrize("learnt", [True, False])
@pytest.mark.parametrize(
    ("glosses", "text", "said"),
    [
        (("AK", "ZOR", "MIP"), "la mip zor ak", None),
        (("AK", "ZOR", "MIP"), "la zor ak", 'drops "MIP"'),
        (("AK", "ZOR"), "la mip zor ak", 'adds "mip"'),
        (("AK", "ZOR"), "la zor bo", 'drops "AK" and adds "bo"'),
    ],
)
def test_a_lost_negation_or_a_changed_number_is_named(
    folder, tmp_path, monkeypatch, learnt, glosses, text, said
):
    folder = folder if learnt else as_first_stored(folder, tmp_path)
    doubt = said and f"compared with the signs, the text {said}"
    assert read(folder, monkeypatch, glosses, text) == (text, doubt)


def test_a_text_that_keeps_them_is_preferred(folder, monkeypatch):
    beam = "la zor ak", "la mip zor bo", "la mip zor ak"
    assert read(folder, monkeypatch, ("AK", "ZOR", "MIP"), *beam) == (beam[-1], None)


def test_bare_words_are_in_doubt_whether_signed_or_typed(monkeypatch):
    translator = signtext.load("asl")
    model, signs = translator.model, ("I", "NOT", "LIKE", "CAT")
    tokens = tuple(model.vocabulary.writing.subwords.encode("i like cats.")[:-1].tolist())
    monkeypatch.setattr(stage, "beam_search", lambda *_: [[Hypothesis(tokens, -0.01, -0.01)]])
    monkeypatch.setattr(stage.Stage, "_recognise", lambda *_: stage.Reading(glosses=signs))
    [signed] = model.read([np.zeros((9, translator.reads.width), np.float32)])
    [typed] = translator.translate_glosses([signs])
    assert signed.bare and signed.text == typed.text == "I not like cat"
    assert judge(signed, TRUSTING)[1] == typed.doubt and "words alone" in typed.doubt
