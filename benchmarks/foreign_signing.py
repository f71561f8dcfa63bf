"""How often a model is sure of signing that it cannot read. Every sure segment counts as wrong.

python benchmarks/foreign_signing.py FOLDER_OF_VIDEOS... [--store FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import signtext
from signtext.core.clip import Source
from signtext.features.front_ends import front_end
from signtext.features.store import FeatureStore

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="asl")
    parser.add_argument("--store", type=Path, help="keeps the landmarks for another run")
    options = parser.parse_args()
    translator = signtext.load(options.model)
    with tempfile.TemporaryDirectory() as scratch:
        store, reads = FeatureStore(options.store or Path(scratch)), translator.reads
        for folder in options.folders:
            videos = sorted(folder.glob("*.mp4"))
            rows = (store.get(Source(video), front_end(reads.kind), reads.rate) for video in videos)
            segments = [segment for clip in rows for segment in translator.stream_rows([clip])]
            sure = [segment.text for segment in segments if segment.sure]
            print(
                f"{folder}: {len(videos)} clips, sure of {len(sure)} of {len(segments)} segments",
                sure,
            )
