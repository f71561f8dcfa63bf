"""Time `signtext prepare how2sign` on 35,000 rows and ten times as many, and the check of features.

    python benchmarks/preparing.py HOW2SIGN_TEST_CSV

The rows are those of the given realigned CSV, repeated under new names. Times are of the whole
command, start-up included.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from signtext.formats.tables import read_table

COLUMNS = ("VIDEO_NAME", "SENTENCE_NAME", "START_REALIGNED", "END_REALIGNED", "SENTENCE")


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "signtext", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def write_rows(sample: Path, folder: Path, count: int) -> list[str]:
    names = []
    with (folder / "how2sign_realigned_train.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(COLUMNS)
        for number, row in enumerate(islice(cycle(read_table(sample, COLUMNS)), count)):
            names.append(f"{number}{row['SENTENCE_NAME']}")
            table.writerow([row[COLUMNS[0]], names[-1], *(row[name] for name in COLUMNS[2:])])
    return names


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sample", type=Path)
    parser.add_argument("--rows", type=int, default=35_000)
    arguments = parser.parse_args()
    times = []
    for count, features in (
        (arguments.rows, False),
        (10 * arguments.rows, False),
        (arguments.rows, True),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            names = write_rows(arguments.sample, folder, count)
            if features:
                # Small files: the check reads a header and five rows, whatever the length.
                rows = np.random.default_rng(0).random((16, 64), np.float32)
                for name in names:
                    np.save(folder / f"{name}.npy", rows)
            times.append(seconds("prepare", "how2sign", folder, "--output", folder / "corpus"))
            print(f"prepare, {count:,} rows{', a file each' * features}: {times[-1]:.1f} s")
            if features:
                print(
                    f"check, {count:,} feature files: {seconds('check', folder / 'corpus'):.1f} s"
                )
    print(f"ten times the rows take {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    main()
