"""JoeyNMT's beam search over signtext's weights."""

from types import SimpleNamespace

import numpy as np
import torch
from joeynmt.batch import Batch
from joeynmt.model import build_model
from joeynmt.search import search
from joeynmt.vocabulary import Vocabulary
from sentencepiece import SentencePieceProcessor

from benchmarks.peers.sides.joeynmt_model import model_section
from benchmarks.peers.sides.timing import answer, one_at_a_time, read_job, time_search

SPECIALS = {"unk": "<unk>", "pad": "<pad>", "bos": "<s>", "eos": "</s>"}
SENTENCES_IN_BATCH = 32
# It divides by ((5 + length) / 6) ** alpha. At 17 tokens this rises as the length itself does.
ALPHA = 1.3


def vocabulary_of(pieces):
    names = {f"{name}_token": token for name, token in SPECIALS.items()}
    ids = {f"{name}_id": index for index, name in enumerate(SPECIALS)}
    return Vocabulary(pieces, SimpleNamespace(**names, **ids, sep_token=None, lang_tags=[]))


@torch.no_grad()
def load(job, subwords):
    weights = {name: torch.from_numpy(array) for name, array in np.load(job["weights"]).items()}
    vocabulary = vocabulary_of(subwords.id_to_piece(list(range(len(subwords)))))
    model = build_model(model_section(job["network"]), vocabulary, vocabulary).eval()

    def fill(module, name):
        module.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
        if isinstance(module, torch.nn.LayerNorm):
            module.eps = job["epsilon"]

    def attention(module, norm, name):
        fill(norm, f"{name}.norm")
        layers = module.q_layer, module.k_layer, module.v_layer, module.output_layer
        for layer, part in zip(layers, ("query", "key", "value", "output"), strict=True):
            fill(layer, f"{name}.{part}")

    model.src_embed.lut.weight.copy_(weights["embedding"][subwords.piece_to_id(vocabulary._itos)])
    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        stack.pe.pe = weights["positions"][None]
        fill(stack.layer_norm, f"{side}.norm")
        for index, layer in enumerate(stack.layers):
            name = f"{side}.{index}"
            if side == "encoder":
                attention(layer.src_src_att, layer.layer_norm, f"{name}.self")
            else:
                attention(layer.trg_trg_att, layer.x_layer_norm, f"{name}.self")
                attention(layer.src_trg_att, layer.dec_layer_norm, f"{name}.source")
            fill(layer.feed_forward.layer_norm, f"{name}.feed_forward.norm")
            fill(layer.feed_forward.pwff_layer[0], f"{name}.feed_forward.in")
            fill(layer.feed_forward.pwff_layer[3], f"{name}.feed_forward.out")
    return model


def main(job):
    subwords = SentencePieceProcessor(job["subwords"])
    model = load(job, subwords)
    vocabulary, cpu = model.trg_vocab, torch.device("cpu")

    def searched(sources):
        ids, lengths, _ = vocabulary.sentences_to_ids(sources, bos=False)
        tensors = torch.tensor(ids), torch.tensor(lengths), None, None, None, torch.arange(len(ids))
        batch = Batch(*tensors, cpu, model.pad_index, model.eos_index, is_train=False)
        found = search(model, batch, job["longest"], job["beam"], ALPHA, generate_unk=False)[0]
        return subwords.decode(vocabulary.arrays_to_sentences(found))

    def translate(lines):
        """In batches of like length, as from a sorted file: it does not sort them itself."""
        sources = subwords.encode(lines, out_type=str, num_threads=1)
        order, texts = sorted(range(len(lines)), key=lambda index: len(sources[index])), {}
        for first in range(0, len(order), SENTENCES_IN_BATCH):
            batch = order[first : first + SENTENCES_IN_BATCH]
            texts.update(zip(batch, searched([sources[index] for index in batch]), strict=True))
        return [texts[index] for index in range(len(lines))]

    together = time_search(translate, job["together"])
    answer({"together": together, "alone": time_search(one_at_a_time(translate), job["alone"])})


if __name__ == "__main__":
    main(read_job())
