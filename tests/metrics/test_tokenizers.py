import json
import random

import pytest
from sacrebleu.metrics import BLEU

from signtext.core.clip import Clip
from signtext.core.errors import SigntextError
from signtext.corpora.manifest import CorpusInfo
from signtext.evaluation.report.analysis import Breakdown
from signtext.evaluation.result import Evaluation, Sentence
from signtext.evaluation.running import score_of
from signtext.metrics.protocols import PROTOCOLS
from signtext.metrics.scoring import measure_oracle, score_text
from signtext.metrics.tokenizers import choose_tokenizer
from signtext.text.languages import text_words, word_count
from signtext.translation.model import Reading

TEXTS = [
    ("zh", "他们2024年在Berlin买了3.5公斤苹果。"),
    ("zh", "我們 今天 不 去 學校"),
    ("char", "きょうは東京でコーヒーを飲みます。"),
    ("char", "วันนี้ฉันไม่ไปโรงเรียน"),
    ("char", "ខ្ញុំទៅសាលារៀន"),
    ("char", "ຂ້ອຍໄປໂຮງຮຽນ"),
    ("char", "ကျွန်တော်ကျောင်းသွားမယ်"),
    ("13a", "오늘 나는 학교에 가지 않습니다."),
    ("13a", "The sign for 北京 is made at the chest."),
]


def garbled(line, rng):
    return "".join(letter for letter in line if rng.random() > 0.1)


@pytest.mark.parametrize(("name", "line"), TEXTS)
def test_the_script_chooses_and_bleu_is_sacrebleus(name, line):
    rng = random.Random(0)
    guessed, wanted = ([garbled(line, rng) for _ in range(30)] + [""] for _ in range(2))
    for asked in (None, "zh", "char", "intl", "none", "13a"):
        scores = score_text(guessed, wanted, tokenize=asked)
        theirs = BLEU(tokenize=asked or name).corpus_score(guessed, [wanted])
        assert scores.values["bleu4"] == pytest.approx(theirs.score)
        assert f"|tok:{asked or name}|" in scores.signature


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("line", [line for _, line in TEXTS])
def test_a_perfect_output_scores_100_in_any_script(line, protocol):
    values = score_text([line], [line], protocol).values
    assert (values["bleu4"], values["rouge_l"]) == pytest.approx((100, 100))


def test_rouge_counts_the_same_tokens():
    assert score_text(["我不喝茶"], ["我想喝茶"]).values["rouge_l"] == pytest.approx(75)


def test_the_language_comes_before_the_script_and_a_choice_before_both():
    assert choose_tokenizer(["東京大学"], "sacrebleu", "ja-JP") == "char"
    assert choose_tokenizer(["東京大学"], "sacrebleu", "und") == "zh"
    assert choose_tokenizer(["東京大学"], "sacrebleu", "ja", "INTL") == "intl"
    assert choose_tokenizer(["es regnet ."], "signjoey", "de") == "whitespace"
    with pytest.raises(SigntextError, match="choose from 13a"):
        choose_tokenizer([], "sacrebleu", asked="flores200")


@pytest.mark.slow
def test_score_follows_the_script(cli, data):
    files = [data / "faults" / "chinese-score" / name for name in ("hyp.txt", "ref.txt")]
    scores = json.loads(cli("score", *files, "--json").stdout)
    assert scores["bleu4"] == pytest.approx(70.50, abs=0.005)
    assert json.loads(cli("score", *files, "--json", "--tokenize", "13a").stdout)["bleu4"] == 0


def test_dev_selection_the_oracle_and_length_groups_follow():
    wanted, guessed = "我们明天不去学校。", "我们明天不去公园。"
    right = BLEU(tokenize="zh").corpus_score([guessed], [[wanted]]).score
    info = CorpusInfo("c", written_language="zh")
    chosen_by = score_of([Reading(text=guessed)], [Clip("1", text=wanted)], info, "bleu4")
    assert chosen_by == pytest.approx(right)
    assert measure_oracle(["你好"], [[guessed]], [wanted]).values()["bleu4"] == pytest.approx(right)
    sentences = [Sentence("1", reference=wanted, hypothesis=guessed)]
    breakdown = Breakdown(Evaluation("m", "c", "dev", "sacrebleu", sentences, {}))
    (group,) = breakdown.by_length()
    assert (group.name, breakdown.length_unit) == ("6 to 10", "characters")
    assert group.values["bleu4"] == pytest.approx(right)


def test_words_without_spaces_are_characters_with_their_marks():
    assert text_words("买了35个iPhone。") == ["买", "了", "35", "个", "iPhone。"]
    assert text_words("น้ำดี") == ["น้", "ำ", "ดี"]
    assert (word_count("你好，世界。"), word_count("es regnet .")) == (4, 2)
