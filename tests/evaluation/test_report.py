import base64
import hashlib
import re
from dataclasses import replace

import lxml.html
import pytest
from sacrebleu import corpus_bleu

from signtext.evaluation.report.page import write_report
from signtext.evaluation.result import Evaluation, Sentence
from signtext.metrics.scoring import score_glosses, score_text

REFERENCES = ["am montag regen im norden .", "morgen bis zwölf grad an der ostsee .", "sonne ."]
HYPOTHESES = ["am montag regen im süden .", "morgen bis elf grad an der ostsee .", ""]
SENTENCES = [
    Sentence("a", "Signer01", 2.0, REFERENCES[0], HYPOTHESES[0], ["REGEN", "NORD"], ["REGEN"]),
    Sentence("b", "Signer01", 11.0, REFERENCES[1], HYPOTHESES[1], ["GRAD"], ["WARM"]),
    Sentence("c", None, None, REFERENCES[2], HYPOTHESES[2]),
]
TEXT = score_text(HYPOTHESES, REFERENCES, resamples=100)
HISTORY = [
    {"stage": "main", "step": step, "train_loss": loss, "dev_score": score, "metric": "bleu4"}
    for step, loss, score in [(0, 4.0, None), (10, 2.0, 5.0), (20, float("nan"), 5.0)]
]
EVALUATION = Evaluation(
    *("model", "corpus", "dev", "sacrebleu", SENTENCES, {"text": TEXT}),
    twins=[("WARM", "GRAD")],
    history=HISTORY,
    written_language="de",
)


@pytest.fixture
def render(tmp_path):
    def page(**changes):
        write_report(replace(EVALUATION, **changes), tmp_path / "report.html")
        return lxml.html.parse(tmp_path / "report.html").getroot()

    return page


def rows(page, table):
    found = page.xpath(f"//table[@id='{table}' or @class='{table}']/tbody/tr")
    return [[" ".join(cell.text_content().split()) for cell in row] for row in found]


def test_scores_groups_and_details(render):
    page = render()
    low, high = TEXT.intervals["bleu4"]
    assert rows(page, "scores")[0][4] == f"{TEXT.values['bleu4']:.2f} {low:.2f} to {high:.2f}"
    assert TEXT.signature in page.text_content()

    unknown, signer = rows(page, "by-signer")
    bleu = corpus_bleu(HYPOTHESES[:2], [REFERENCES[:2]]).score
    assert [*signer[:3], signer[-1]] == ["Signer01", "2", f"{bleu:.2f}", "33.33"]
    assert unknown == ["not known", "1", "0.00", "0.00", "0.00", ""]
    assert [row[:2] for row in rows(page, "by-length")] == [["up to 5", "2"], ["6 to 10", "1"]]
    assert rows(page, "details") == [
        ["numbers", "1", "0", "1", "1", "12 (1×)", "11 (1×)"],
        ["dates", "2", "2", "0", "0", "", ""],
        ["names", "2", "1", "1", "1", "norden (1×)", "süden (1×)"],
    ]
    assert rows(page, "sentences")[0][-2:] == ["50.0", "missed norden added süden"]


def test_curves_skip_what_was_not_measured(render):
    assert render().xpath("//polyline/@points") == ["0.0,0.0 310.0,130.0", "0.0,65.0 310.0,65.0"]


def test_a_model_that_gives_only_glosses(render):
    page = render(
        sentences=[replace(each, hypothesis=None) for each in SENTENCES[:2]],
        scores={"glosses": score_glosses([["REGEN"]], [["REGEN", "NORD"]])},
        history=[],
    )
    assert rows(page, "by-length") == [["up to 5", "2", "33.33"]]
    assert [row[-1] for row in rows(page, "sentences")] == ["50.0", "0.0"]
    assert "BLEU" not in page.text_content() and not rows(page, "details")


def test_markup_stays_text_and_nothing_is_fetched(render):
    def page_with(text):
        return render(
            model=text,
            corpus=text,
            split=text,
            notes=[text],
            written_language=text,
            scores={text: replace(TEXT, signature=text)},
            sentences=[Sentence(text, text, 1.0, text, text, [text], [text])],
            left_out={text: text},
            history=[HISTORY[1] | {"stage": text, "metric": text}],
        )

    markup = "\"'></title></script><img src=x onerror=alert(1)>{{ 7 * 7 }}&amp;"
    page, plain = page_with(markup), page_with("plain")
    assert [(e.tag, e.keys()) for e in page.iter()] == [(e.tag, e.keys()) for e in plain.iter()]
    assert rows(page, "sentences")[0][0] == markup
    assert page.xpath("//@src | //@href") == [
        "data:,",
        *(f"#{id}" for id in ("left-out", "sentence-list", "score-tables", "terms")),
    ]
    assert not re.search(r"url\(|@import", page.findtext(".//style"))


def test_sorting_is_by_buttons_and_the_policy_lets_its_script_run(render):
    page = render()
    headings = page.xpath("//table[@id='sentences']/thead//th")
    assert [heading[0].tag for heading in headings] == ["button"] * 8
    digest = base64.b64encode(hashlib.sha256(page.findtext(".//script").encode()).digest())
    assert f"'sha256-{digest.decode()}'" in page.xpath("//meta[@http-equiv]/@content")[0]
