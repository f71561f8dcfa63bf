"""Whether a model is sure of a text that lost a negation put into its glosses.

python benchmarks/negations.py PHOENIX_CORPUS [--model dgs-weather] [--only-sure]

NICHT and KEIN each go into every position of every dev sentence. Exits with 1 if any is lost.
"""

import argparse
import re
from pathlib import Path

import signtext
from signtext.corpora.manifest import read_corpus

# Narrower than the guard's own list, so that the guard does not mark its own work.
NEGATION = re.compile(r"\b(nichts?|kein\w*|nie|ohne)\b")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="dgs-weather")
    parser.add_argument("--only-sure", action="store_true", help="of the sentences that are sure")
    options = parser.parse_args()
    translator = signtext.load(options.model, raw=True)
    sentences = [clip.glosses for clip in read_corpus(options.corpus).splits["dev"] if clip.glosses]
    plain = translator.translate_glosses(sentences)
    sure = [glosses for glosses, segment in zip(sentences, plain, strict=True) if segment.sure]
    print(f"Sure of {len(sure)} of {len(sentences)} sentences as they are.", flush=True)
    chosen, lost = dict.fromkeys(sure if options.only_sure else sentences), 0
    for negation in ("NICHT", "KEIN"):
        negated = [(*s[:at], negation, *s[at:]) for s in chosen for at in range(len(s) + 1)]
        said = translator.translate_glosses(negated)
        kept = [bool(NEGATION.search(segment.text)) for segment in said]
        wrong = [
            f"  {' '.join(glosses)}: {segment.text}"
            for glosses, segment, has in zip(negated, said, kept, strict=True)
            if segment.sure and not has
        ]
        print(
            f"{negation}: {len(negated)} inputs, {sum(kept)} texts with a negation, "
            f"{sum(segment.sure for segment in said)} sure, {len(wrong)} sure without one.",
            *wrong,
            sep="\n",
            flush=True,
        )
        lost += len(wrong)
    raise SystemExit(1 if lost else 0)


if __name__ == "__main__":
    main()
