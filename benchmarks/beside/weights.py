"""A signtext Transformer's weights under plain names, for the peers to load."""

import numpy as np

from signtext.models.layers import sinusoids

_POSITIONS = 512


def save_weights(network, path):
    state = network.state_dict()
    embedding = state["decoder.embedding.weight"]
    plain = {"embedding": embedding, "positions": sinusoids(_POSITIONS, embedding)}

    def take(ours, *names):
        """Several names share a matrix's rows equally."""
        for kind in ("weight", "bias"):
            parts = state[f"{ours}.{kind}"].chunk(len(names))
            plain.update({f"{name}.{kind}": part for name, part in zip(names, parts, strict=True)})

    attentions = {
        "encoder": {"self": ""},
        "decoder": {"self": "self_", "source": "source_"},
    }
    for side, prefixes in attentions.items():
        take(f"{side}.norm", f"{side}.norm")
        for index in range(getattr(network.settings, f"{side}_layers")):
            layer, name = f"{side}.layers.{index}", f"{side}.{index}"
            for kind, prefix in prefixes.items():
                take(f"{layer}.{prefix}norm", f"{name}.{kind}.norm")
                for parts in (["query"], ["key", "value"], ["output"]):
                    names = [f"{name}.{kind}.{part}" for part in parts]
                    take(f"{layer}.{prefix}attention.{'_'.join(parts)}", *names)
            for place, part in ((0, "norm"), (1, "in"), (3, "out")):
                take(f"{layer}.feed_forward.{place}", f"{name}.feed_forward.{part}")
    np.savez(path, **{name: tensor.numpy() for name, tensor in plain.items()})
