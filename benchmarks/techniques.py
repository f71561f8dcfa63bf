"""What each part of the gloss-to-text recipe adds on dev, for a prepared corpus (SOURCE)."""

import shutil

from experiments import parser_of, print_table, scored, trained, within

# Each row undoes one more part than the row below it. All see the corpus about 24 times.
UNDONE = {
    "reranked": {},
    "both-directions": within("search", back_weight=0, beam=5),
    "consistency": within("training", backwards=0, steps=1500, batch=1280, dev_every=1500),
    "token-dropout": {"training.consistency": 0, "network.dropout": 0.25},
    "muon": {"network.token_dropout": 0, "network.dropout": 0.3},
    "adamw": within(
        "training", optimizer="adamw", learning_rate=2e-3, warmup=200, weight_decay=0.1
    ),
}


def main():
    given, settings, lines = parser_of(__doc__).parse_args(), {}, []
    for name, undone in UNDONE.items():
        settings = settings | undone
        if given.only and name not in given.only:
            continue
        # The search can change without training again, so those two rows share their weights.
        folder = given.work / name
        if name == "both-directions" and not folder.exists() and (given.work / "reranked").exists():
            shutil.copytree(given.work / "reranked", folder)
        seconds = trained(folder, "gloss-to-text", given.source, settings)
        result = scored(folder, given.source, "dev")
        text, details = result["scores"]["text"], result["details"]["text"]["all"]["share"]
        lines.append([name, text["bleu4"], f"{details:.1f}%", f"{seconds / 60:.1f}"])
    print_table(["With", "Dev BLEU-4", "Details kept", "Core-minutes"], lines[::-1])
    print(text["signature"])


if __name__ == "__main__":
    main()
