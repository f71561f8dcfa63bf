import inspect

import pytest
import sacrebleu

from signtext.cli.score import score as command
from signtext.core.errors import SigntextError
from signtext.metrics.measurement import Scores
from signtext.metrics.scoring import score

OURS = ["it rains in the west", "the sun shines in the café"]
REFERENCES = ["it rains in the north", "the sun shines in the café"]


def test_lists_and_files_give_what_sacrebleu_gives(tmp_path):
    decomposed = [line.replace("é", "e\u0301") for line in OURS]
    (path := tmp_path / "ours.txt").write_text("\n".join(decomposed), encoding="utf-8")
    expected = sacrebleu.corpus_bleu(OURS, [REFERENCES]).score
    for given in (OURS, iter(decomposed), path, str(path)):
        assert score(given, REFERENCES, only="BLEU4").values == pytest.approx({"bleu4": expected})
    assert score(["A B"], ["A C"], glosses=True).values["wer"] == 50


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("a cat", "the cat"), {}, "as a list of strings"),
        ((["a"], [["a"]]), {}, "item 1 of the references"),
        (([None], ["a"]), {}, "item 1 of the hypotheses"),
        ((["a"], ["a", "b"]), {}, "1 hypotheses cannot be scored against 2"),
        ((["a"], ["a"]), {"final_period": "drop"}, "keep, add, remove"),
        ((["a"], ["a"]), {"resamples": -1}, "whole number"),
        ((["a"], ["a"]), {"glosses": True, "tokenize": "zh"}, "tokenize: it is for text"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises(SigntextError, match=message):
        score(*arguments, **options)


def test_results_print_and_notes_are_logged(caplog):
    compared = score(REFERENCES, REFERENCES, baseline=[line.upper() for line in OURS])
    assert "note on the baseline: only the hypotheses have capital letters" in caplog.text
    for result in (compared, compared.system):
        assert str(result) == result.as_text()
        assert "<th>BLEU-4</th><td>100.00" in result._repr_html_()
    assert "<b>" not in Scores({"wer": 1}, {}, "bertscore:<b>")._repr_html_()


def test_the_command_has_the_same_defaults():
    typed = inspect.signature(command).parameters
    for name, parameter in inspect.signature(score).parameters.items():
        assert typed[name].default == parameter.default
