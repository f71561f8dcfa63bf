import sys

import pytest

from signtext.core.errors import MissingExtraError, SigntextError
from signtext.metrics.bertscore import BertScorer
from signtext.metrics.scoring import measure_text

pytestmark = pytest.mark.slow

MODEL = "distilbert/distilbert-base-uncased"
# The F1 that the authors' bert-score 0.3.13 gives with this model.
PAIRS = [
    ("It will rain heavily in the north tomorrow morning.", "Rain is coming.", 0.766429),
    ("Hello!", "Hi, my name is Anna and I teach yoga.", 0.679527),
    (
        "I am teaching you how to tie a knot.",
        "Today I will show you how to tie this knot properly.",
        0.907148,
    ),
    ("The cat sat down.", "The cat sat down.", 1.0),
]


def test_equals_the_authors_package():
    pytest.importorskip("transformers")
    # Enough pairs for a second batch.
    hypotheses, references, expected = zip(*[*PAIRS, ("", "Silence.", 0.0)] * 4, strict=True)
    measurement = measure_text(hypotheses, references, bertscore=BertScorer(MODEL))
    assert measurement.by_sentence("bertscore") == pytest.approx(
        [100 * value for value in expected], abs=1e-3
    )
    assert f"bertscore:{MODEL}@L5" in measurement.signature


def test_a_folder_without_a_model_is_refused(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(SigntextError, match="cannot be loaded"):
        BertScorer(str(tmp_path))


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match=r"\[bertscore\]"):
        BertScorer()
