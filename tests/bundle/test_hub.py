"""Models by their Hugging Face name, from a hub of our own on this machine."""

import hashlib
import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from signtext import SigntextError
from signtext.bundle import finding
from signtext.bundle.finding import builtin_models, find_model

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
COMMITS = {"main": "2" * 40, "first": "1" * 40}
ROUTE = re.compile(r"(?:/api/models)?/(\w+/\w+)/(revision|tree|resolve)/(\w+)/?(.*)")


def files_of(model, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in (STORED / model).iterdir()}


OTHERS = dict.fromkeys(
    ["setup.py", "model.bin", "checkpoints/a.safetensors", "a/b/model.json"], b"x"
)
REPOSITORIES = {
    "ann/tiny": {"1" * 40: files_of("model-1"), "2" * 40: files_of("model-2") | OTHERS},
    "ann/seeds": {"2" * 40: files_of("model-2", "seed-1/") | files_of("model-2", "seed-2/")},
    "ann/other": {"2" * 40: {"README.md": b"Not ours."} | OTHERS},
    "ann/climbs": {"2" * 40: files_of("model-2", "../")},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = ROUTE.fullmatch(unquote(urlsplit(self.path).path))
        repository, action, revision, name = route.groups() if route else [""] * 4
        commit = COMMITS.get(revision, revision)
        if repository == "ann/gated":
            return self.answer(403, b"{}", {"X-Error-Code": "GatedRepo"})
        if repository not in REPOSITORIES:
            return self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if (files := REPOSITORIES[repository].get(commit)) is None:
            return self.answer(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        digests = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if action == "resolve":
            self.server.fetched.add(name)
            if name in self.server.lost:
                return self.answer(404, b"{}", {"X-Error-Code": "EntryNotFound"})
            return self.answer(200, files[name], {"ETag": digests[name], "X-Repo-Commit": commit})
        tree = [
            {"type": "file", "path": n, "size": len(files[n]), "oid": digests[n]} for n in files
        ]
        described = tree if action == "tree" else {"id": repository, "sha": commit}
        return self.answer(200, json.dumps(described).encode(), {})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for header in {"Content-Length": len(body), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(cli, tmp_path):
    """Runs commands, since the library reads its address once, as it is imported."""
    pytest.importorskip("huggingface_hub")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        env = {k: v for k, v in os.environ.items() if not re.search(r"(?i)^hf_|hugging|_proxy$", k)}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        env |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        server.fetched, server.lost, server.env = set(), set(), env
        server.run = lambda *arguments, **options: cli(*arguments, env=env, cwd=tmp_path, **options)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_only_the_models_files_are_fetched_and_the_cache_serves_offline(hub):
    card = hub.run("models", "ann/tiny")
    assert card.stdout == (STORED / "model-2/README.md").read_text("utf-8")
    assert f"From Hugging Face: ann/tiny@{COMMITS['main']}" in card.stderr
    assert hub.fetched == set(files_of("model-2"))
    assert "model-1" in hub.run("models", "ann/tiny@first").stdout
    hub.shutdown()
    hub.server_close()
    typed = ["--glosses", "-", "--guess"]
    said = hub.run("translate", "--model", "ann/tiny", *typed, input="SUED BOEEN")
    assert said.stdout == "Im Süden gibt es Böen.\n"
    assert "cannot be reached" in hub.run("models", "ann/seeds", status=1).stderr


def test_a_folder_of_seeds_comes_whole_and_a_broken_fetch_is_never_used(hub):
    hub.lost.add("seed-2/display.json")
    assert "fetching it from Hugging Face failed" in hub.run("models", "ann/seeds", status=1).stderr
    hub.env["HF_HUB_OFFLINE"] = "1"
    assert "no whole copy" in hub.run("models", "ann/seeds", status=1).stderr
    del hub.env["HF_HUB_OFFLINE"]
    hub.lost.clear()
    assert "NEBEL" in hub.run("models", "ann/seeds", "--signs").stdout
    assert hub.fetched == set(REPOSITORIES["ann/seeds"][COMMITS["main"]])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("runs/best", "there is no such folder here, and Hugging Face has no such repository"),
        ("ann/tiny@lost", "no branch, tag or commit 'lost'"),
        ("ann/gated", "it is gated"),
        ("ann/other", "has no model.json"),
        ("ann/climbs", "failed (Invalid filename"),
    ],
)
def test_a_failure_is_one_line_with_its_cause(hub, tmp_path, name, cause):
    [line] = hub.run("models", name, status=1).stderr.splitlines()
    assert line.startswith(f"error: no model {name!r}") and cause in line
    assert not list(tmp_path.rglob("model.json"))


def test_what_could_be_a_local_path_is_never_looked_up(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(finding, "snapshot", lambda *given: asked.append(given[:2]) or STORED)
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    Path("runs/best").symlink_to(STORED / "model-2")
    Path("unmounted").symlink_to("nowhere")
    assert find_model("runs/best") == Path("runs/best")
    assert find_model("asl") == builtin_models()["asl"]
    slips = ["runs/bets", "runs/best@2", "unmounted/best", "./a/b", "../a", "a/b/", "a/b/c", "a"]
    for name in [*slips, "~/a", "/a/b", "a/b@../c", "hf://a", Path("a/b")]:
        with pytest.raises(SigntextError, match=r"no model .* give a folder"):
            find_model(name)
    assert not asked
    with pytest.raises(SigntextError, match="hf://runs/bets if it is on Hugging Face"):
        find_model("runs/bets")
    assert find_model("hf://runs/best") == find_model("a/b@refs/pr/1") == STORED
    assert asked == [("runs/best", None), ("a/b", "refs/pr/1")]


def test_without_the_extra_both_causes_are_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(SigntextError, match=r'no such folder here, and .* install "\.\[hub\]"'):
        find_model("runs/best")
