import argparse
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

from benchmarks import __main__ as benchmarks  # noqa: E402
from benchmarks import running  # noqa: E402
from benchmarks.peers.comparing import Row  # noqa: E402
from benchmarks.speed import peers  # noqa: E402

FILES = sorted((ROOT / "benchmarks").rglob("*.py"))


def test_the_docs_cite_every_benchmark_and_no_other():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    cited = set(re.findall(r"python\s+-m\s+benchmarks\s+([a-z][\w-]*)", text))
    assert cited == set(benchmarks.BENCHMARKS)


def test_every_module_is_named_by_another():
    texts = {file: file.read_text("utf-8") for file in FILES}

    def is_used(file):
        # A peer's side is run by name: whole, or as its peer and its kind of work.
        names = [rf"\.{file.stem}(:| import )", rf'"{file.stem}[:"]']
        if file.parent.name == "sides":
            names.append(rf'"{{peer}}_{file.stem.partition("_")[2]}"')
        return any(re.search("|".join(names), texts[other]) for other in FILES if other != file)

    assert not [file for file in FILES if not file.stem.startswith("__") and not is_used(file)]


def test_a_bare_run_lists_every_benchmark_with_a_summary(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["benchmarks"])
    benchmarks.main()
    listed = re.findall(r"^  (\S+) +\S.*\.$", capsys.readouterr().out, re.MULTILINE)
    assert listed == list(benchmarks.BENCHMARKS)


@pytest.mark.slow
@pytest.mark.parametrize("name", benchmarks.BENCHMARKS)
def test_a_benchmark_imports_and_shows_its_help(name, capsys):
    with pytest.raises(SystemExit) as ended:
        benchmarks.run(name, ["--help"])
    assert ended.value.code == 0
    assert capsys.readouterr().out.startswith(f"usage: python -m benchmarks {name} ")


@pytest.mark.slow
@pytest.mark.parametrize("name", peers.ROWS)
def test_a_row_of_the_peers_table_imports(name):
    assert callable(peers.measurer(name))


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_an_example_imports(example):
    assert runpy.run_path(str(example))["__doc__"]


def test_a_target_is_met_only_from_its_own_side():
    def met(ratio, **target):
        return Row("work", "peer", 1, 500, "s", ratio, **target).met

    assert [met(ratio, at_least=5) for ratio in (4.99, 5)] == [False, True]
    assert [met(ratio, at_most=0.7) for ratio in (0.7, 0.71)] == [True, False]
    assert [met(None, at_most=most) for most in (400, 750)] == [False, True]
    assert met(3) is None


def test_a_baseline_runs_its_own_source(tmp_path):
    with pytest.raises(argparse.ArgumentTypeError, match="no src/signtext"):
        running.baseline(str(tmp_path))
    (tmp_path / "src/signtext").mkdir(parents=True)
    (tmp_path / "src/signtext/__init__.py").touch()
    (tmp_path / "src/signtext/__main__.py").write_text("print('the earlier one')")
    (tmp_path / "pyproject.toml").write_text('[project]\nversion = "0.0.1"')
    release = running.baseline(str(tmp_path))
    assert (release.name, release.command().printed) == ("signtext 0.0.1", "the earlier one\n")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count memory in other units")
@pytest.mark.slow
def test_peak_memory_is_the_childs_alone_and_a_failure_is_no_result():
    held = b"x" * (150 << 20)
    assert 50 < running.OURS.python("-c", "b'x' * (50 << 20)").megabytes < len(held) >> 20
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        running.OURS.python("-c", "1 / 0")
