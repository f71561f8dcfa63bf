"""Takes four real How2Sign clips through prepare, extract, train and translate, for each front end.

SOURCE holds How2Sign's CSVs and some of its clips. I3D and Swin are untrained, and the model learns
the clips by heart: this checks the path at full size, and says nothing of accuracy.
"""

from experiments import parser_of, print_table, signtext, trained, within

from signtext.corpora.manifest import read_corpus, write_corpus

UNTRAINED = {"weights": "untrained", "stride": 16}
KINDS = {"hands": {}, "holistic": {}, "cnn": {"stride": 4}, "i3d": UNTRAINED, "swin": UNTRAINED}
BRIEF = within("network", width=64, feed_forward=64, dropout=0, token_dropout=0)
BRIEF |= within("training", steps=120, warmup=10) | {"subwords.kind": "word"}


def main():
    given, lines = parser_of(__doc__).parse_args(), []
    if not (corpus := given.work / "four").exists():
        signtext("prepare", "how2sign", given.source, "--output", given.work / "how2sign")
        whole = read_corpus(given.work / "how2sign")
        filmed = [clip for clip in whole.splits["dev"] if clip.media and len(clip.text) < 60]
        write_corpus(corpus, whole.info, {"train": filmed[:4]})
    clips = read_corpus(corpus).splits["train"]
    for kind in given.only or KINDS:
        options = [f"--{key}={value}" for key, value in KINDS[kind].items()]
        signtext("extract", corpus, "--features", kind, *options)
        settings = BRIEF | {"input": kind} | within("backbone", **KINDS[kind])
        trained(given.work / kind, "gloss-free", corpus, settings)
        said = signtext(
            "translate", "--model", given.work / kind, "--raw", *(c.media for c in clips)
        )
        right = sum(clip.text.lower() in said.lower() for clip in clips)
        lines.append([kind, f"{right} of {len(clips)}"])
    print_table(["Front end", "Training sentences given back from their videos"], lines)


if __name__ == "__main__":
    main()
