import json

import pytest
import torch

from signtext.core.errors import SigntextError
from signtext.rephrasing import local_model
from signtext.rephrasing.rephraser import Rephraser

pytestmark = pytest.mark.slow

transformers = pytest.importorskip("transformers")
GPT2 = "distilbert/distilgpt2"
TEXTS = ["Thank you.", "We are going to try to bring the knees together."]


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    """In bfloat16, padding changes the rounding enough to change a draw."""
    monkeypatch.setattr(local_model, "gains_from_bfloat16", lambda _: False)


@pytest.mark.parametrize("model", [GPT2, "google/flan-t5-small"])
def test_a_padded_batch_gives_what_each_sentence_gives_alone(model, monkeypatch):
    rephraser = Rephraser.named(f"model:{model}", count=2, filtered=False, device="cpu")
    together = rephraser.rephrase(TEXTS)
    assert all(together) and any(len(set(found)) == 2 for found in together)
    assert not any("\n" in one or "reformulate" in one for found in together for one in found)
    monkeypatch.setattr(local_model.LocalModel, "_read_once", lambda *_: {})
    assert together == [rephraser.rephrase([text])[0] for text in TEXTS]


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(GPT2)


def save_tiny(folder, positions=128):
    config = transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1, n_positions=positions)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return Rephraser.named(f"model:{folder}", filtered=False, device="cpu")


def test_a_chat_model_is_asked_through_its_template(tmp_path, tokenizer):
    tokenizer.save_pretrained(tmp_path)
    template = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}"
    (tmp_path / "chat_template.jinja").write_text(template)
    prompt = tokenizer.decode(save_tiny(tmp_path).backend._prompt("Hi."))
    assert prompt.startswith("<user>") and prompt.endswith("<user>reformulate: Hi.")


def test_reasoning_that_a_template_opens_is_closed(tmp_path, tokenizer):
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ messages[-1].content }}<think>{{ '\\n' }}")
    prompt = tokenizer.decode(save_tiny(tmp_path).backend._prompt("Hi."))
    assert prompt.split()[-2:] == ["Hi.<think>", "</think>"]


@pytest.mark.parametrize(
    ("reply", "note"),
    [("<think>Hm, so", "reasoning"), ("So</think>", "reasoning"), ("I can't help.", "refusals")],
)
def test_reasoning_and_refusals_are_counted_and_not_kept(tmp_path, caplog, reply, note):
    special = {"extra_special_tokens": ["<think>", "</think>"]}
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2, **special)
    tokenizer.save_pretrained(tmp_path)
    config = transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1, vocab_size=len(tokenizer))
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    rephraser = Rephraser.named(f"model:{tmp_path}", count=1, filtered=False, device="cpu")

    def say(text):
        said = torch.tensor([tokenizer.encode(f"{text}\n")])
        network = rephraser.backend._loaded[1]
        network.generate = lambda input_ids, **_: torch.cat([input_ids, said], 1)
        return rephraser.rephrase(["Thank you."])

    assert say("Thanks.") == [("Thanks.",)]
    assert say(reply) == [()] and f"{note}: 1" in caplog.text


def test_a_sentence_past_the_context_gets_none(tmp_path, tokenizer):
    tokenizer.save_pretrained(tmp_path)
    assert save_tiny(tmp_path, positions=32).rephrase(TEXTS) == [(), ()]


def test_new_weights_in_a_folder_give_a_new_name(tmp_path):
    assert save_tiny(tmp_path).name != save_tiny(tmp_path).name


def test_pickled_weights_are_refused(tmp_path):
    torch.save({}, tmp_path / "pytorch_model.bin")
    with pytest.raises(SigntextError, match="safetensors"):
        Rephraser.named(f"model:{tmp_path}")


def test_a_models_own_code_is_not_run(tmp_path):
    rephraser = save_tiny(tmp_path)
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(SigntextError, match=r"cannot be loaded.*custom code"):
        rephraser.rephrase(TEXTS)
    assert not (tmp_path / "ran").exists()


def test_a_folder_without_its_tokenizer_is_refused(tmp_path):
    with pytest.raises(SigntextError, match="tokenizer"):
        save_tiny(tmp_path).rephrase(TEXTS)
