"""Numbers in a small model folder that ask for gigabytes, tried under caps on memory and time."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer, models
from transformers import AutoModelForSeq2SeqLM, T5ForConditionalGeneration  # noqa: F401

from signtext import SigntextError
from signtext.translation.model import load_model

STORED = Path(__file__).parents[1] / "stored" / "model-2"
LARGER = "a larger network than its weights hold"


@pytest.fixture
def refused(tmp_path, capped):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)

    def check(cause, network=(), **changes):
        described = json.loads((STORED / "model.json").read_bytes()) | changes
        described["stages"][0]["network"].update(network)
        (tmp_path / "model.json").write_text(json.dumps(described))

        def load():
            with pytest.raises(SigntextError, match=cause):
                load_model(tmp_path, "cpu")

        capped(load)

    return check


@pytest.mark.slow
def test_in_the_description(refused):
    for size in ("width", "feed_forward", "encoder_layers", "convolutions"):
        refused(LARGER, {size: 10**8})
    refused(LARGER, front_end={"kind": "dense", "rate": 25, "width": 10**9})
    refused("damaged", {"width": 10**400})


@pytest.mark.slow
def test_in_a_pretrained_decoders_configuration(refused, tmp_path):
    tokeniser = Tokenizer(models.WordLevel({word: at for at, word in enumerate("abcd")}, "a"))
    tiny = {"model_type": "t5", "d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1}
    for change, cause in [("d_ff", LARGER), ("num_layers", LARGER), ("dense_act_fn", "damaged")]:
        stored = {"config": tiny | {change: 10**9}, "tokeniser": tokeniser.to_str()}
        (tmp_path / "pretrained.json").write_text(json.dumps(stored | {"kept": [0, 1, 2, 3]}))
        refused(cause, {"decoder": "pretrained", "pretrained": "/never/fetched"})


def test_in_the_prior(refused, tmp_path):
    tensors = load_file(STORED / "weights.safetensors")
    tensors["prior.bigrams"] = torch.tensor([[2**31 - 1, 0, 1]], dtype=torch.int32)
    (tmp_path / "weights.safetensors").write_bytes(save(tensors))
    refused("glosses that it does not have")
