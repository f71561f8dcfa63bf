import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from signtext.cli import app
from signtext.core.clip import Clip
from signtext.corpora.manifest import CorpusInfo, write_corpus

pytestmark = pytest.mark.slow


@pytest.fixture
def compare(cluster, environment, data, tmp_path, monkeypatch):
    """Runs a command here, and then on the cluster, whose workers are killed after one file."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for video in sorted((data / "wlasl/videos").glob("*.mp4"))[:3]:
        shutil.copy(video, tmp_path / "in")
    (tmp_path / "in/text.mp4").write_text("not a video")
    out = tmp_path / "out"

    def files():
        found = (path for path in out.rglob("*") if path.is_file() and path.name[:2] != ".s")
        return {path: path.read_bytes() for path in found}

    def compare(arguments, written):
        here = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
        expected = files()
        shutil.rmtree(out)
        command = [sys.executable, "-m", "signtext", *arguments.split(), "--ray", cluster.address]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, "--ray-workers=1"], env=environment, **pipes) as run:
            while run.poll() is None and not any(out.glob(written)):
                time.sleep(0.005)
            children = psutil.Process(cluster.pid).children(recursive=True)
            [worker] = [p for p in children if p.is_running() and "RemoteWorker" in title(p)]
            worker.kill()
            stdout, stderr = run.communicate()
        assert "its worker died, and another takes it" in stderr
        assert "error: in/text.mp4: " in stderr and "Traceback" not in stderr
        assert (run.returncode, stdout, files()) == (1, here.stdout, expected)
        return expected

    return compare


def title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def test_translate_gives_the_same_bytes_though_a_worker_is_killed(compare):
    files = compare("translate in --format json --output out", "[0-9]*.json")
    assert len(files) == 3 and all(b'"gloss"' in content for content in files.values())


def test_extract_gives_the_same_bytes_though_a_worker_is_killed(compare, tmp_path):
    clips = [Clip(str(n), tmp_path / "in/69527.mp4", n / 4, n / 4 + 0.3) for n in range(3)]
    write_corpus(tmp_path / "corpus", CorpusInfo("tiny"), {"train": clips})
    arrays = [
        path for path in compare("extract in corpus --output out", "[0-9]*.npy") if path.suffix
    ]
    assert len(arrays) == 6 and any(np.isfinite(np.load(path)).any() for path in arrays)


@pytest.mark.parametrize(
    "arguments",
    [
        "translate --glosses - --ray auto",
        "translate a.mp4 --ray-workers 2",
        "extract a --ray-workers 2",
    ],
)
def test_wrong_usage(arguments):
    assert CliRunner().invoke(app, arguments.split()).exit_code == 2
