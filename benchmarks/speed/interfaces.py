"""Commands at a small and a large size, through the command line, Python and HTTP, on Linux.

DATA holds phoenix14t/, wlasl/ and how2sign/. Inputs are made under WORK on first use.
`--only video --scale 40` gives an hour of video.

Each figure is one run in a process of its own, with that process's peak memory. The command line is
timed whole. Python is timed from the call, with the model loaded, and HTTP from the request to the
last event of a server that is listening. Neither has translated anything before.
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.inputs import Inputs
from benchmarks.results import print_table
from benchmarks.running import OURS, Cost, Release, add_data_and_work

TIMED = """
import time
from pathlib import Path
{}
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""


@dataclass(frozen=True)
class Ways:
    """One piece of work through each interface that has it. Outputs go to the working folder."""

    arguments: Sequence[object]
    python: tuple[str, str] | None = None
    """What is run before the clock starts, and what is timed."""
    upload: Path | None = None


def translating(path: Path, model: Path | None = None) -> Ways:
    name = str(model or "asl")
    load = f"import signtext; translator = signtext.load({name!r})"
    # The server refuses a model of dense features.
    upload = None if model else path
    call = f"assert translator.translate({str(path)!r})"
    return Ways(("translate", path, "--model", name, "--format", "srt"), (load, call), upload)


def translating_glosses(path: Path) -> Ways:
    load = "import signtext; translator = signtext.load('dgs-weather')"
    call = f"translator.translate_glosses(Path({str(path)!r}).read_text().splitlines())"
    return Ways(("translate", "--model", "dgs-weather", "--glosses", path), (load, call))


def aligning(path: Path, glosses: str) -> Ways:
    call = f"translator.align({str(path)!r}, {glosses!r})"
    load = "import signtext; translator = signtext.load()"
    return Ways(("align", "asl", path, "--glosses", glosses), (load, call))


def extracting(path: Path, features: str, *options: str) -> Ways:
    return Ways(("extract", path, "--features", features, "--output", "out", *options))


def rephrasing(text: Path) -> Ways:
    load = "from signtext.rephrasing.rephraser import Rephraser; r = Rephraser.named('synonyms')"
    call = f"r.rephrase(Path({str(text)!r}).read_text().splitlines())"
    return Ways(("rephrase", text, "--backend", "synonyms"), (load, call))


def scoring(*files: Path) -> Ways:
    paths = ", ".join(repr(str(file)) for file in files)
    return Ways(("score", *files), ("from signtext import score", f"score({paths})"))


def training(corpus: Path) -> Ways:
    settings = {"training.steps": 20, "training.dev_metric": "bleu4"}
    call = f"train('gloss-free', {str(corpus)!r}, 'out', settings={settings})"
    arguments = ["train", "gloss-free", "--corpus", corpus, "--output", "out"]
    arguments += [f"--set={key}={value}" for key, value in settings.items()]
    return Ways(arguments, ("from signtext import train", call))


def evaluating(corpus: Path) -> Ways:
    load = "from signtext import evaluate, load; model = load()"
    return Ways(("evaluate", "asl", corpus), (load, f"evaluate(model, {str(corpus)!r})"))


def preparing(table: Path) -> Ways:
    call = f"prepare('table', {str(table)!r}, output='out')"
    return Ways(
        ("prepare", "table", table, "--output", "out"), ("from signtext import prepare", call)
    )


def translating_many(folder: Path) -> Ways:
    load = "import signtext; translator = signtext.load()"
    call = f"translator.translate_many(Path({str(folder)!r}).glob('*.npy'))"
    return Ways(("translate", folder, "--output", "out/"), (load, call))


@dataclass(frozen=True)
class Job:
    title: str
    """With a place for the size."""
    sizes: tuple[int, ...]
    ways: Callable[..., Ways]
    """From the inputs and a size."""


def video_job(title: str, height: int, fps: int, sizes: tuple[int, int]) -> Job:
    title = f"`translate`, {{:,}} s of {title}"
    return Job(title, sizes, lambda made, n: translating(made.video(height, fps, n)))


JOBS = {
    "video": video_job("720p", 720, 30, (3, 90)),
    "60fps": video_job("720p at 60 fps", 720, 60, (3, 20)),
    "4k": video_job("4K", 2160, 30, (3, 10)),
    "4k60": video_job("4K at 60 fps", 2160, 60, (3, 10)),
    "landmarks": Job(
        "`translate`, {:,} s of landmarks", (60, 3600), lambda made, n: translating(made.hands(n))
    ),
    "features": Job(
        "`translate`, {:,} steps of features",
        (100, 1000),
        lambda made, n: translating(made.features(n), made.dense_model()),
    ),
    "batch": Job(
        "`translate`, {:,} landmark clips",
        (100, 10_000),
        lambda made, n: translating_many(made.clips(n)),
    ),
    "glosses": Job(
        "`translate`, {:,} sentences of glosses",
        (10, 500),
        lambda made, n: translating_glosses(made.dev_glosses(n)),
    ),
    "align": Job(
        "`align`, {:,} signs",
        (5, 50),
        lambda made, n: aligning(made.sentence(n), made.glosses(n)),
    ),
    "extract": Job(
        "`extract`, holistic, {:,} s of 720p",
        (3, 30),
        lambda made, n: extracting(made.video(720, 30, n), "holistic"),
    ),
    "extract-cnn": Job(
        "`extract`, cnn, {:,} s of 720p",
        (3, 30),
        lambda made, n: extracting(made.video(720, 30, n), "cnn", "--weights", "untrained"),
    ),
    "prepare": Job(
        "`prepare table`, {:,} clips",
        (100, 10_000),
        lambda made, n: preparing(made.table(n)),
    ),
    "check": Job(
        "`check`, {:,} clips", (100, 10_000), lambda made, n: Ways(("check", made.corpus(n)))
    ),
    "compose": Job(
        "`compose`, 300 signs and {:,} sentences",
        (3000, 30_000),
        lambda made, n: Ways(("compose", made.dictionary(300), made.text(n), "--output", "out")),
    ),
    "rephrase": Job(
        "`rephrase --backend synonyms`, {:,} sentences",
        (100, 1000),
        lambda made, n: rephrasing(made.text(n)),
    ),
    "score": Job(
        "`score`, {:,} lines",
        (2000, 20_000),
        lambda made, n: scoring(made.guesses(n), made.text(n)),
    ),
    "train": Job(
        "`train gloss-free`, 20 batches of {:,}-step features",
        (100, 1000),
        lambda made, n: training(made.dense_corpus(n)),
    ),
    "evaluate": Job(
        "`evaluate asl`, {:,} clips",
        (100, 1000),
        lambda made, n: evaluating(made.corpus(n)),
    ),
    "models": Job("`models`", (1,), lambda made, n: Ways(("models",))),
}


def by_command(ways: Ways, folder: Path, release: Release) -> Cost:
    return release.command(*ways.arguments, folder=folder)


def by_python(ways: Ways, folder: Path, release: Release) -> Cost | None:
    if ways.python is None:
        return None
    cost = release.python("-c", TIMED.format(*ways.python), folder=folder)
    return replace(cost, seconds=float(cost.printed))


def by_http(ways: Ways, folder: Path, release: Release) -> Cost | None:
    if ways.upload is None:
        return None
    limits = "--max-minutes", "1440", "--max-megabytes", "100000"
    command = [sys.executable, "-m", "signtext", "serve", "--port", "0", *limits]
    command += ["--corrections", folder / "kept"]
    settings = {key: value for key, value in release.variables.items() if key != "SIGNTEXT_TOKEN"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=settings
    ) as server:
        try:
            address = urlsplit(server.stdout.readline().strip()).netloc
            if not address:
                raise RuntimeError("`signtext serve` did not start")
            connection = http.client.HTTPConnection(address)
            connection.request("GET", "/health")
            connection.getresponse().read()
            with ways.upload.open("rb") as body:
                route = f"/api/translations?name={ways.upload.name}"
                length = {"Content-Length": str(ways.upload.stat().st_size)}
                began = time.perf_counter()
                connection.request("POST", route, body, length)
                last = json.loads(connection.getresponse().read().splitlines()[-1])
                seconds = time.perf_counter() - began
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    if last.get("event") != "done":
        raise RuntimeError(f"the server ended with {last}")
    return Cost(seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)


def measured(
    by: Callable[..., Cost | None], ways: Ways, work: Path, release: Release
) -> Cost | None:
    with tempfile.TemporaryDirectory(dir=work) as folder:
        return by(ways, Path(folder), release)


def main(parser: argparse.ArgumentParser) -> None:
    add_data_and_work(parser)
    add = parser.add_argument
    add("--only", nargs="+", choices=JOBS, default=[*JOBS], metavar="JOB", help=", ".join(JOBS))
    add("--scale", type=float, default=1, help="multiplies the large sizes; 0 leaves the small")
    options, failed = parser.parse_args(), []
    made = Inputs(options.data, options.work)

    def cell(by: Callable[..., Cost | None], ways: Ways) -> str:
        try:
            cost = measured(by, ways, options.work, OURS)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            failed.append(ways)
            return "failed"
        return f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB" if cost else ""

    def lines() -> Iterator[list[str]]:
        for job in map(JOBS.__getitem__, options.only):
            small, *large = job.sizes
            for size in sorted({small, *(max(small, round(n * options.scale)) for n in large)}):
                ways = job.ways(made, size)
                cells = [cell(by, ways) for by in (by_command, by_python, by_http)]
                yield [job.title.format(size), *cells]

    print_table(["Work", "Command line", "Python", "HTTP"], lines())
    sys.exit(1 if failed else 0)
