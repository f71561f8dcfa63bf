"""JoeyNMT's description of a network that has signtext's settings."""


def model_section(network):
    width, layers = network["width"], ("encoder_layers", "decoder_layers")
    attends = network["encoder"] == "transformer"
    shared = {
        "embeddings": {"embedding_dim": width, "scale": True},
        "hidden_size": width,
        "dropout": network["dropout"],
    }
    if attends:
        shared |= {
            "type": "transformer",
            "num_heads": network["heads"],
            "ff_size": network["feed_forward"],
            "layer_norm": "pre",
        }
    else:
        shared |= {"type": "recurrent", "rnn_type": network["encoder"]}
    encoder, decoder = ({**shared, "num_layers": network[count]} for count in layers)
    if not attends:
        encoder |= {"bidirectional": True, "hidden_size": width // 2}
        decoder |= {"attention": network["attention"], "hidden_dropout": network["dropout"]}
    tied = {"tied_embeddings": attends, "tied_softmax": attends}
    return {"encoder": encoder, "decoder": decoder, **tied}
