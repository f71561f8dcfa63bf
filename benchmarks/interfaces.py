"""Commands at a small and a large size, through the command line, Python and HTTP, on Linux.

    python benchmarks/interfaces.py DATA WORK [--only JOB...] [--scale FACTOR]

DATA holds wlasl/videos and how2sign/train_text.tsv. Inputs are made under WORK on first use.
`--only video --scale 40` gives an hour of video.

Each figure is one run in a process of its own, with that process's peak memory. The command line is
timed whole. Python is timed from the call, with the model loaded, and HTTP from the request to the
last event of a server that is listening. Neither has translated anything before.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

SIGNTEXT = (sys.executable, "-m", "signtext")
WEIGHED = """
import time
from pathlib import Path
{}
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""
Cost = tuple[float, float]
"""Seconds, and peak megabytes."""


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
    lines = ", ".join(f"Path({str(file)!r}).read_text().splitlines()" for file in files)
    load = "from signtext.metrics.scoring import score_text"
    return Ways(("score", *files), (load, f"score_text({lines}, resamples=1000)"))


def training(corpus: Path) -> Ways:
    settings = ["training.steps=20", "training.dev_metric=bleu4"]
    load = (
        "from signtext.corpora.manifest import read_corpus\n"
        "from signtext.training.recipe import load_recipe\n"
        "from signtext.training.trainer import train"
    )
    given = f"load_recipe('gloss-free', {settings}), read_corpus(Path({str(corpus)!r}))"
    arguments = "train", "gloss-free", "--corpus", corpus, "--output", "out"
    return Ways(
        (*arguments, *(f"--set={s}" for s in settings)), (load, f"train({given}, Path('out'))")
    )


def evaluating(corpus: Path) -> Ways:
    load = (
        "import signtext; model = signtext.load().model\n"
        "from signtext.corpora.manifest import read_corpus\n"
        "from signtext.evaluation.evaluating import evaluate"
    )
    call = f"evaluate(model, read_corpus(Path({str(corpus)!r})))"
    return Ways(("evaluate", "asl", corpus), (load, call))


def translating_many(folder: Path) -> Ways:
    load = "import signtext; translator = signtext.load()"
    call = f"for clip in Path({str(folder)!r}).glob('*.npy'): translator.translate(clip)"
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
        lambda made, n: Ways(("prepare", "table", made.table(n), "--output", "out")),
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


def prepared(name: str, size: int, data: Path, work: Path) -> Ways:
    """Runs in another process, since a child's peak memory starts from its parent's."""
    from interface_inputs import Inputs

    return JOBS[name].ways(Inputs(data, work / "inputs"), size)


def weighed(command: Sequence[object], folder: Path) -> tuple[Cost, str]:
    """With what it printed."""
    with (folder / "stdout").open("w+") as output, (folder / "stderr").open("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
    if status:
        raise RuntimeError((folder / "stderr").read_text()[-2000:])
    return (seconds, usage.ru_maxrss / 1024), (folder / "stdout").read_text()


def by_command(ways: Ways, folder: Path) -> Cost:
    return weighed([*SIGNTEXT, *ways.arguments], folder)[0]


def by_python(ways: Ways, folder: Path) -> Cost | None:
    if ways.python is None:
        return None
    (_, peak), printed = weighed([sys.executable, "-c", WEIGHED.format(*ways.python)], folder)
    return float(printed), peak


def by_http(ways: Ways, folder: Path) -> Cost | None:
    if ways.upload is None:
        return None
    limits = "--max-minutes", "1440", "--max-megabytes", "100000"
    command = [*SIGNTEXT, "serve", "--port", "0", "--corrections", folder / "kept", *limits]
    settings = {key: value for key, value in os.environ.items() if key != "SIGNTEXT_TOKEN"}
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
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def cell(by: Callable[[Ways, Path], Cost | None], ways: Ways, work: Path) -> str:
    folder = Path(tempfile.mkdtemp(dir=work))
    try:
        cost = by(ways, folder)
    except RuntimeError as error:
        print(*ways.arguments, "failed:", error, file=sys.stderr)
        return "failed"
    finally:
        shutil.rmtree(folder)
    return "{:.2f} s, {:,.0f} MB".format(*cost) if cost else ""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", metavar="DATA", type=lambda path: Path(path).resolve())
    add("work", metavar="WORK", type=lambda path: Path(path).resolve())
    add("--only", nargs="+", choices=JOBS, default=[*JOBS], metavar="JOB", help=", ".join(JOBS))
    add("--scale", type=float, default=1, help="multiplies the large sizes; 0 leaves the small")
    options = parser.parse_args()

    cases = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as maker:
        for name in options.only:
            small, *large = JOBS[name].sizes
            for size in sorted({small, *(max(small, round(n * options.scale)) for n in large)}):
                ways = maker.submit(prepared, name, size, options.data, options.work).result()
                cases.append((JOBS[name].title.format(size), ways))
    print("| Work | Command line | Python | HTTP |\n|---|--:|--:|--:|")
    failed = False
    for title, ways in cases:
        cells = [cell(by, ways, options.work) for by in (by_command, by_python, by_http)]
        failed |= "failed" in cells
        print(f"| {' | '.join([title, *cells])} |", flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
