from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

import signtext
from signtext import SigntextError
from signtext.corpora.manifest import CorpusInfo
from signtext.text.subwords import END, Subwords
from signtext.training.examples import examples_of
from signtext.training.mixture import mixed_data
from signtext.training.recipe import load_recipe

pytestmark = pytest.mark.usefixtures("without_graphs")

GERMAN = {"RAIN": "Regen", "SUN": "Sonne", "WIND": "Sturm", "SNOW": "Schnee", "FOG": "Nebel"}
SMALL = {"width": 16, "heads": 2, "feed_forward": 16, "encoder_layers": 0, "dropout": 0}
BRIEF = {"steps": 50, "batch": 192, "learning_rate": 0.03, "warmup": 3, "dev_every": 25}
BRIEF |= {"averaging": 0.5, "dev_metric": "chrf", "precision": "float32"}


def changed(corpus, info, change):
    """With the sentences of one sign, which are quick to learn."""
    splits = {
        split: [replace(c, **change(*c.glosses)) for c in clips if len(c.glosses) == 1]
        for split, clips in corpus.splits.items()
    }
    return replace(corpus, info=info, splits=splits)


@pytest.fixture
def english(corpus):
    return changed(corpus, CorpusInfo("weather", "ase", "en", "CC BY"), lambda gloss: {})


@pytest.fixture
def typed(corpus):
    """German glosses and text, with no video."""

    def german(gloss):
        word = GERMAN[gloss]
        return {"features": None, "glosses": (word.upper(),), "text": f"heute {word}"}

    return changed(corpus, CorpusInfo("wetter", "gsg", "de", "research only"), german)


@pytest.fixture
def unglossed(corpus):
    """The same video as the English corpus has, with German text."""

    def german(gloss):
        return {"glosses": None, "gloss_spans": None, "text": f"heute {GERMAN[gloss]}"}

    return changed(corpus, CorpusInfo("wetter", "ase", "de"), german)


def test_a_tag_is_never_encoded_and_decodes_to_nothing():
    subwords, tags = Subwords.learn(["the cat <TAG0>", "die katze"], "bpe", 40).with_tags(2)
    tokens = subwords.encode("die <TAG0> katze").tolist()
    assert (tokens[-1], set(tags) & set(tokens)) == (END, set())
    assert subwords.decode([tags[1], *tokens]) == "die <tag0> katze"


@pytest.mark.parametrize(("weights", "share"), [((3, 1), 0.75), ((), 2 / 3)])
def test_corpora_are_drawn_by_weight_and_each_evenly(recipe_file, corpus, weights, share):
    recipe, clips = load_recipe(recipe_file), corpus.splits["train"]
    corpora = [
        replace(corpus, splits={"train": some, "dev": [], "test": []})
        for some in (clips[:20], clips[20:25])
    ]
    data = mixed_data(recipe, corpora, weights, None, None, None)
    examples = examples_of([each.of_stage(0, recipe) for each in data], recipe, seed=1)
    drawn = Counter(e.id for pool in range(12) for e in chain(*examples[pool]))
    large, small = ([drawn[clip.id] for clip in each.splits["train"]] for each in corpora)
    assert sum(large) / drawn.total() == pytest.approx(share, abs=0.005)
    assert max(large) - min(large) <= 1 >= max(small) - min(small)


@pytest.mark.slow
def test_a_cascade_learns_video_and_typed_glosses_and_infers_each_language(
    recipe_file, english, typed, tmp_path
):
    settings = {
        "network": SMALL | {"decoder_layers": 0},
        "training": BRIEF | {"steps": 30},
        "cascade": {"network": SMALL | {"decoder_layers": 1}, "training": BRIEF},
    }

    def train(folder, corpora=(typed, english), **options):
        return signtext.train(recipe_file, corpora, tmp_path / folder, settings=settings, **options)

    model, clip = train("model"), english.splits["test"][0]
    assert model.translate(clip.features)[0].text == clip.text
    assert model.translate_glosses("NEBEL")[0].text == "heute Nebel"
    scored = signtext.evaluate(model, typed, written_language="auto", resamples=0)
    assert [s.hypothesis for s in scored.sentences] == [c.text for c in typed.splits["dev"]]
    assert f"to write: de for {len(scored.sentences)} of" in " ".join(scored.notes)
    described = model.description
    scores = [[score.corpus for score in scoring.corpora] for scoring in described.history]
    assert (scores[0], scores[-1]) == (["weather"], ["wetter", "weather"])
    assert described.terms == "wetter: research only; weather: CC BY"
    assert "wetter (gsg to de, no video)" in (model.folder / "README.md").read_text()
    with pytest.raises(SigntextError, match="cannot write fr: it writes en and de"):
        signtext.load(model, written_language="fr")
    fewer = replace(typed, splits=typed.splits | {"train": typed.splits["train"][1:]})
    for other in [{"weights": (1, 2)}, {"corpora": (fewer, english)}]:
        with pytest.raises(SigntextError, match="another recipe or corpus"):
            train("model", **other)


@pytest.mark.slow
def test_one_network_resumes_and_writes_the_language_that_it_is_asked_for(
    recipe_file, english, unglossed, tmp_path
):
    def train(folder, on_dev=None):
        settings, corpora = {"network": SMALL, "training": BRIEF}, [english, unglossed]
        signtext.train(recipe_file, corpora, tmp_path / folder, settings=settings, on_dev=on_dev)
        return (tmp_path / folder / "weights.safetensors").read_bytes()

    with pytest.raises(ZeroDivisionError):
        train("stopped", on_dev=lambda report: 1 / 0)
    assert train("stopped") == train("model")
    for corpus, language in [(english, "English"), (unglossed, "de")]:
        model, clip = (
            signtext.load(tmp_path / "model", written_language=language),
            corpus.splits["test"][0],
        )
        assert model.translate(clip.features)[0].text == clip.text
    [unasked] = signtext.load(tmp_path / "model").model.read([np.load(clip.features)])
    assert "give --written-language" in unasked.doubt
    for corpus, regional in [(english, "en-US"), (unglossed, "de-CH")]:
        corpus = replace(corpus, info=replace(corpus.info, written_language=regional))
        scored = signtext.evaluate(tmp_path / "model", corpus, resamples=0)
        assert [s.hypothesis for s in scored.sentences] == [c.text for c in corpus.splits["dev"]]


def test_a_mixture_that_cannot_be_learnt_is_refused(english, typed, unglossed, tmp_path):
    unstated = replace(unglossed, info=CorpusInfo("wetter"))
    for recipe, corpora, options, cause in [
        ("own-data", [english, typed], {}, "has no video, .*cascade"),
        ("ctc", [english, unglossed], {}, "has no glosses for this recipe"),
        ("gloss-free", [english, unstated], {}, "does not state its written language"),
        ("gloss-free", [english, english], {}, "is named twice"),
        ("gloss-free", [english, unglossed], {"weights": [1]}, "a weight for each of the 2"),
        ("gloss-free", [english, unglossed], {"weights": [1, float("nan")]}, "must be above 0"),
        (None, [english, unglossed], {"base": "asl"}, "fine-tuning takes one corpus"),
    ]:
        with pytest.raises(SigntextError, match=cause):
            signtext.train(recipe, corpora, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()
