"""CTranslate2's beam search over signtext's weights, at the best of a few settings."""

import ctranslate2
import numpy as np
from sentencepiece import SentencePieceProcessor

from benchmarks.peers.sides.timing import answer, one_at_a_time, read_job, time_search

SENTENCES_IN_BATCH = (16, 64)


def convert(job, subwords, folder):
    weights, network = np.load(job["weights"]), job["network"]
    layers = network["encoder_layers"], network["decoder_layers"]
    spec = ctranslate2.specs.TransformerSpec.from_config(layers, network["heads"])

    def norm(into, name):
        into.gamma, into.beta = weights[f"{name}.norm.weight"], weights[f"{name}.norm.bias"]

    def sublayer(into, linears, name, *groups):
        norm(into.layer_norm, name)
        for linear, group in zip(linears, groups, strict=True):
            linear.weight, linear.bias = (
                np.concatenate([weights[f"{name}.{part}.{kind}"] for part in group.split()])
                for kind in ("weight", "bias")
            )

    for table in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        table.weight = weights["embedding"]
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights["positions"]
        norm(stack.layer_norm, side)
        for index, layer in enumerate(stack.layer):
            name, own, last = f"{side}.{index}", layer.self_attention, layer.ffn
            sublayer(own, own.linear, f"{name}.self", "query key value", "output")
            if side == "decoder":
                source = layer.attention
                sublayer(source, source.linear, f"{name}.source", "query", "key value", "output")
            sublayer(last, (last.linear_0, last.linear_1), f"{name}.feed_forward", "in", "out")
    pieces = subwords.id_to_piece(list(range(len(subwords))))
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.add_source_eos, spec.config.layer_norm_epsilon = True, job["epsilon"]
    spec.validate()
    spec.optimize()
    spec.save(folder)


def main(job):
    subwords, cores = SentencePieceProcessor(job["subwords"]), job["cores"]
    convert(job, subwords, ".")

    def translator(replicas, threads, batch):
        model = ctranslate2.Translator(
            ".", compute_type=job["precision"], inter_threads=replicas, intra_threads=threads
        )

        def translate(lines):
            results = model.translate_batch(
                subwords.encode(lines, out_type=str, num_threads=1),
                max_batch_size=batch,
                beam_size=job["beam"],
                max_decoding_length=job["longest"],
                disable_unk=True,
            )
            return [subwords.decode(result.hypotheses[0]) for result in results]

        return translate

    # Its performance guide prefers a replica a core for much text, and threads for little.
    runs = {
        "together": [
            time_search(translator(cores, 1, batch), job["together"])
            for batch in SENTENCES_IN_BATCH
        ],
        "alone": [
            time_search(one_at_a_time(translator(1, threads, 1)), job["alone"])
            for threads in {1, cores}
        ],
    }
    answer({way: min(each, key=lambda run: run["seconds"]) for way, each in runs.items()})


if __name__ == "__main__":
    main(read_job())
