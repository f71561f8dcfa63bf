"""Each page's commands and Python, run in order in a folder of stand-ins for the files it names."""

import ast
import asyncio
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import typer

from signtext.bundle.description import read_description
from signtext.bundle.finding import find_model
from signtext.cli import app
from signtext.corpora.manifest import read_corpus
from signtext.training.inheriting import FINE_TUNE
from signtext.training.recipe import load_recipe

from .manual import PAGES, ROOT, Command, blocks, commands, text_of
from .stand_ins import SENTENCES, StandIns

pytestmark = pytest.mark.slow

# A command that matches is only parsed. Every other one is run.
NOT_RUN = {
    r" --camera ": "it needs a camera",
    r" --api-url https://": "it needs a paid API",
    r" --ray ": "it needs a cluster; tests/cluster makes one",
    r" backbone.weights=video-swin": "it needs published weights, and a stand-in trains slowly",
    r"\b(accelerate launch|torchrun) ": "it needs several devices; see test_processes.py",
}
TUTORIAL, EXTENDING = "docs/tutorials/own-data.md", "docs/guides/extending.md"
PAPERS = "docs/results/papers.md"
# The tutorial has a test of its own here, and tests/test_own_parts.py follows the other page.
FOLLOWED = [
    page
    for page in PAGES
    if page not in (TUTORIAL, EXTENDING)
    and any(block.commands or block.language == "python" for block in blocks(page))
]
ADDRESS = "http://127.0.0.1:8000/"
WRITTEN = ("--output", "--corrections", "--dictionaries")
REPHRASERS = ("--backend", "--oracle", "--rephrased-references")


def can_be_run(command):
    return not any(re.search(pattern, f"{command} ") for pattern in NOT_RUN)


def after_options(arguments):
    """Each word, with the one before it."""
    return pairwise(["", *arguments])


def parsed(arguments):
    name, *rest = arguments
    return typer.main.get_command(app).commands[name].make_context(name, rest).params


def recipe_of(options):
    base = options["base"] and read_description(find_model(options["base"]))
    return load_recipe(options["recipe"] or FINE_TUNE, options["settings"] or (), base)


def brief_training(options):
    """Settings that cut a run to two steps of a narrow network, on small pictures."""
    recipe = recipe_of(options)
    stage = ["training.steps=2", *["network.width=32"] * (not options["base"])]
    settings = stage + [f"cascade.{each}" for each in stage if recipe.cascade]
    settings += ["network.members=2"] * (recipe.network.members > 1 and not options["base"])
    if backbone := recipe.backbone_settings:
        settings.append("backbone.size=32")
        if backbone.name == "alexnet":
            settings += ["backbone.name=test_resnet", "backbone.weights=untrained"]
    return [f"--set={each}" for each in settings]


def cut_down(arguments):
    options = parsed(arguments)
    arguments = [
        "model:google/flan-t5-small" if option in REPHRASERS and word == "model" else word
        for option, word in after_options(arguments)
    ]
    match arguments[0]:
        case "train":
            return [*arguments, *brief_training(options)]
        case "extract" if options["features"] in ("cnn", "i3d", "swin"):
            return [*arguments, "--size=32"]
        case "evaluate" if options["rephrased_references"]:
            # The filter may leave a small model's paraphrases of one sentence none.
            return [*arguments, "--no-filter"]
        case "serve":
            return [*arguments, "--host=127.0.0.1", "--port=0"]
    return arguments


class Reader:
    """Follows a page in the current folder. Commands run in this process, to import only once."""

    def __init__(self, stand_ins, monkeypatch):
        self._stand_ins, self._monkeypatch = stand_ins, monkeypatch
        picture = np.zeros((64, 64, 3), np.uint8)
        self._names = {"frames": [picture], "timed_frames": [(0.0, picture)]}

    def follow(self, page):
        for block in blocks(page):
            if block.language == "python":
                self.python(block.code)
            for command in block.commands:
                if can_be_run(command):
                    printed = self.run(command, page=page)
                    shown = block.printed
                    assert shown is None or (printed and shown.endswith(printed)), shown

    def run(self, command, *, page=None, shorten=cut_down):
        arguments = command.arguments
        read = [word for option, word in after_options(arguments) if option not in WRITTEN]
        self._supply(word.split("=")[-1] for word in read)
        with self._monkeypatch.context() as patch, self._stdin(command, patch) as stdin:
            patch.setattr(sys, "stdin", stdin)
            if arguments[0] == "serve":
                self._visit_once(page, patch)
            with redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as end:
                app(shorten(arguments), prog_name="signtext")
        assert not end.value.code, command
        output = parsed(arguments).get("output")
        assert output is None or Path(output).exists(), command
        if arguments[0] == "prepare":
            clips = [clip for split in read_corpus(Path(output)).splits.values() for clip in split]
            assert clips and all(clip.media or clip.features for clip in clips), command
        return printed.getvalue()

    def python(self, code):
        """Where a line's comment is a value, the line must give it."""
        tree, lines = ast.parse(code), code.splitlines()
        nodes = list(ast.walk(tree))
        written = [node.value for node in nodes if getattr(node, "arg", None) == "output"]
        constants = [node for node in nodes if isinstance(node, ast.Constant)]
        self._supply(str(node.value) for node in constants if node not in written)
        for statement in tree.body:
            source, comment = ast.unparse(statement), lines[statement.lineno - 1].split("  # ")[1:]
            if comment and re.fullmatch(r"[(\[{].*[)\]}]|True|False", comment[0]):
                assert eval(source, self._names) == ast.literal_eval(comment[0]), source
            else:
                exec(source, self._names)

    def _supply(self, words):
        self._stand_ins.supply(list(words), Path.cwd())

    def _stdin(self, command, patch):
        match command.before:
            case ["echo", line, "|"]:
                (typed := Path("stdin")).write_text(f"{line}\n", "utf-8")
                return typed.open(encoding="utf-8")
            case variables:
                for variable in variables:
                    assert "=" in variable, (
                        f"{command}: list it in NOT_RUN, or teach this to run it"
                    )
                    patch.setenv(*variable.split("=", 1))
                return Path(os.devnull).open()

    def _visit_once(self, page, patch):
        """The server starts as ever, answers the page's curl commands, and stops."""
        if not shutil.which("curl"):
            pytest.skip("curl is not installed")
        requests = [line for block in blocks(page) for line in block.lines if "curl " in line]
        self._supply(word for line in requests for word in line.split())

        def ask(line, port):
            assert re.findall(r"https?://[^/]+/", line) == [ADDRESS]
            ours = line.replace(ADDRESS, f"http://127.0.0.1:{port}/")
            reply = subprocess.run(ours, shell=True, capture_output=True, check=True, timeout=60)
            last = json.loads(reply.stdout.splitlines()[-1])
            assert last.get("status") == "ok" or last.get("event") == "done" or "saved" in last, (
                last
            )

        async def visit(server):
            port = server.servers[0].sockets[0].getsockname()[1]
            for line in [f"curl {ADDRESS}health", *requests]:
                await asyncio.to_thread(ask, line, port)

        patch.setattr("uvicorn.Server.main_loop", visit)
        for module in ("corrections", "dictionaries"):
            patch.setattr(f"signtext.server.{module}.user_data_path", Path.cwd().joinpath)
        patch.setenv("no_proxy", "127.0.0.1")
        # Or the server would leave its own handler in this process.
        patch.delattr(signal, "SIGHUP", raising=False)


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, data):
    return StandIns(tmp_path_factory.mktemp("stand-ins"), data)


@pytest.fixture
def reader(stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # No recipe sets this.
    monkeypatch.setattr("signtext.training.fine_tuning._REPLAYED_SENTENCES", 2)
    return Reader(stand_ins, monkeypatch)


@pytest.mark.parametrize("page", FOLLOWED)
def test_a_page_can_be_followed(page, reader):
    if "--backend synonyms" in text_of(page) and not Path("/usr/share/wordnet").is_dir():
        pytest.skip("WordNet is not installed")
    reader.follow(page)


@pytest.mark.parametrize(
    "wrong",
    [
        "```sh\nsigntext check corpus --jsn\n```\n",
        "```sh\npip install . && .venv/bin/signtext check nowhere\n```\n",
        "```sh\nsigntext train ctc --corpus corpus \\\n --output new --set training.step=1\n```\n",
        "```sh\nsrun signtext models\n```\n",
        "```sh\nsigntext models\n```\n\n```\nSomething else.\n```\n",
        "```python\n1 > 2  # True\n```\n",
    ],
)
def test_a_page_that_is_wrong_cannot_be_followed(wrong, reader, tmp_path):
    (page := tmp_path / "page.md").write_text(wrong)
    with pytest.raises(Exception, match=r"--jsn|nowhere|no such setting|NOT_RUN|else|1 > 2"):
        reader.follow(page)


def test_commands_that_cannot_be_run_here_are_still_understood():
    listed = [command for page in PAGES for command in commands(page) if not can_be_run(command)]
    assert listed
    for command in listed:
        options = parsed(command.arguments)
        if command.arguments[0] == "train":
            recipe_of(options)


def test_the_readme_shows_what_its_first_command_prints(cli):
    result = cli(*commands("README.md")[0].arguments, cwd=ROOT)
    assert result.stdout == "I love my family.\n"
    assert f"```\n{result.stderr}{result.stdout}```" in text_of("README.md")


def test_the_tutorial_goes_from_subtitled_videos_to_a_translation(reader, tmp_path):
    def run(*arguments):
        brief = ["--set=training.steps=200", "--set=training.warmup=5"] * (arguments[0] == "train")
        return reader.run(Command([], [*arguments, *brief]), shorten=list)

    steps = [command.arguments for command in commands(TUTORIAL)]
    names = ["prepare", "check", "train", "evaluate", "translate", "translate"]
    assert [step[0] for step in steps] == names
    *_, guess, _ = [run(*step) for step in steps]
    assert "[unclear]" in (tmp_path / "new.srt").read_text()
    assert (tmp_path / "corpus" / "preview.html").is_file() and (tmp_path / "report.html").is_file()
    assert '"chrf": 100.0' in run("evaluate", "model", "corpus", "--split", "train", "--json")
    assert guess.strip() in SENTENCES.values() and run(*steps[-2][:-1]) == "[unclear]\n"


def test_the_table_of_figures_has_what_the_released_outputs_score(reader):
    scoring = [command for command in commands(PAPERS) if command.arguments[0] == "score"]
    wer, bleu = (reader.run(command).split()[1] for command in scoring)
    assert f" / {wer} |" in text_of(PAPERS) and f"| {bleu} |" in text_of(PAPERS)
