"""How often ONNX Runtime says what torch does, and what an earlier release did.

DATA holds phoenix14t/ and wlasl/. `dgs-weather` translates PHOENIX's dev glosses, and `asl` the
landmarks of WLASL's dev clips, each with its own search. The text that is compared is the best
guess, sure or not, so that two different guesses cannot agree by both being [unclear].
"""

import json

from benchmarks.inputs import Inputs
from benchmarks.results import print_table, share
from benchmarks.running import OURS, add_baseline, add_data_and_work

# This uses only what every release documents, apart from the keywords that `load` is given.
PROGRAM = """
import json, sys
from pathlib import Path
import signtext

model, keywords, source = sys.argv[1], json.loads(sys.argv[2]), Path(sys.argv[3])
translator = signtext.load(model, "cpu", **keywords)
if source.is_dir():
    said = map(translator.translate, sorted(source.glob("*.npy")))
else:
    said = ([each] for each in translator.translate_glosses(source.read_text().splitlines()))
print(json.dumps([[[s.text for s in each], [bool(s.sure) for s in each]] for each in said]))
"""


def main(parser):
    add_data_and_work(parser)
    add_baseline(parser)
    parser.add_argument("--inputs", type=int, help="only this many of each dev set")
    parser.add_argument("--int8", action="store_true", help="also compare onnx-int8 with torch")
    options = parser.parse_args()
    made = Inputs(options.data, options.work)
    sets = {
        "PHOENIX dev": ("dgs-weather", made.dev_glosses(options.inputs)),
        "WLASL dev": ("asl", made.wlasl(options.inputs, "dev")),
    }
    engines = ["onnx", "torch", *["onnx-int8"] * options.int8]
    sides = {engine: (OURS, {"engine": engine}) for engine in engines}
    pairs = [(engine, "torch") for engine in engines if engine != "torch"]
    if old := options.baseline:
        sides[old.name] = old, {}
        pairs += [("onnx", old.name), ("torch", old.name)]

    def lines():
        for title, (model, source) in sets.items():
            said = {
                side: json.loads(
                    release.python("-c", PROGRAM, model, json.dumps(keywords), source).printed
                )
                for side, (release, keywords) in sides.items()
            }
            for one, other in pairs:
                both = list(zip(said[one], said[other], strict=True))
                texts, wholes = [a[0] == b[0] for a, b in both], [a == b for a, b in both]
                yield f"{title}, `{model}`", f"{one} and {other}", share(texts), share(wholes)

    print_table(["Inputs", "Sides", "The same text", "The same text and `sure`"], lines())
