"""Hugging Face models, loaded so that none of their files can run code."""

import os
from collections.abc import Callable
from typing import Any

import torch
from safetensors import SafetensorError

from signtext.core.errors import SigntextError
from signtext.rephrasing.backend import EXTRA
from signtext.runtime.extras import require


def load_pretrained(
    name: str, class_for: Callable[[Any], str], device: torch.device, dtype: torch.dtype
) -> tuple[Any, Any]:
    """The tokenizer and the network. `class_for` names the Auto class for a configuration."""
    transformers = require("transformers", EXTRA)
    transformers.logging.disable_progress_bar()
    # For a model without safetensors, transformers would ask a service to convert it in public.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        network, report = getattr(transformers, class_for(config)).from_pretrained(
            name,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            # A configuration may otherwise name an attention kernel to download and run.
            attn_implementation="eager",
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise SigntextError(
            f"the model {name} cannot be loaded (it needs safetensors weights and no code of its "
            f"own): {cause}"
        ) from None
    if missing := sorted(report["missing_keys"]):
        raise SigntextError(f"the model {name} lacks weights, such as {missing[0]}; name another")
    # Without its files, a tokenizer loads as one that knows no words.
    if len(tokenizer) < network.get_input_embeddings().num_embeddings / 2:
        raise SigntextError(f"the model {name} lacks its tokenizer; save that beside it")
    return tokenizer, network.to(device)
