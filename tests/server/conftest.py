import io
import json
import tempfile
import threading
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from types import SimpleNamespace

import numpy as np
import pytest

import signtext
from signtext.bundle.description import Description
from signtext.core.clip import Source
from signtext.core.features import FrontEndSettings
from signtext.core.segment import Gloss, Segment
from signtext.features.front_ends import front_end
from signtext.server.api import create_app
from signtext.server.limits import Limits
from signtext.server.running import in_background
from signtext.translation.confidence import Diagnosis

MARKUP = '<img src=x onerror="document.title=1"> & <b>'


class FakeTranslator:
    """Reads the input for real, says fixed things, and carries on for as long as it is held."""

    reads = FrontEndSettings("hands", 12.5, 274)
    description = Description.model_construct(
        name="fake",
        summary=f"Says {MARKUP}",
        limits="it knows three signs",
        terms="none",
        sign_language="ase",
        written_language="en",
        front_end=reads,
        stages=(SimpleNamespace(network=SimpleNamespace(decoder_layers=1)),),
        glosses=("THANK-YOU", "BOOK", MARKUP),
    )
    segments = (
        Segment(0.2, 0.8, MARKUP, 0.9, True, (Gloss("BOOK", 0.2, 0.8, 0.9),)),
        Segment(1.0, 1.8, "A book.", 0.4, False, (Gloss("BOOK", 1.1, 1.7, 0.4),), (MARKUP,), "why"),
    )

    def __init__(self):
        self.held = threading.Event()
        self.paths = []

    def diagnosis(self, path, *, fps):
        return Diagnosis("hands", path, fps)

    def stream(self, path, *, fps=None, on_rows):
        self.paths.append(path)
        for rows in front_end("hands").read(Source(path, fps=fps), 12.5):
            on_rows(rows)
        yield self.segments[0]
        while self.held.is_set():
            time.sleep(0.02)
            on_rows(rows)
        yield from self.segments[1:]


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=60)

    def send(self, method, path, body=None, headers=()):
        connection = self.connect()
        connection.request(method, path, body, {"Connection": "close", **dict(headers)})
        return connection.getresponse()

    def announce(self, size, path="/api/translations?name=a.npy"):
        """A request whose body has not been sent."""
        connection = self.connect()
        connection.putrequest("POST", path)
        connection.putheader("Content-Length", size)
        connection.endheaders()
        return connection

    def upload(self, body, query="name=a.npy"):
        return self.send("POST", f"/api/translations?{query}", body)

    def events(self, body, query="name=a.npy"):
        return [json.loads(line) for line in self.upload(body, query)]

    def wait_for_jobs(self, count):
        deadline = time.monotonic() + 20
        while (jobs := json.load(self.send("GET", "/health"))["jobs"]) != count:
            assert time.monotonic() < deadline, f"{jobs} jobs, not {count}"
            time.sleep(0.02)


@pytest.fixture
def client_of():
    return Client


@pytest.fixture
def markup():
    return MARKUP


@pytest.fixture
def fake():
    return FakeTranslator()


@pytest.fixture(scope="session")
def translator():
    return signtext.load("asl", "cpu")


@pytest.fixture
def scratch(tmp_path):
    """The temporary folder of the servers in this test."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def stored(scratch):
    return lambda: list(scratch.glob("signtext-uploads-*/*"))


@pytest.fixture
def serve(fake, scratch, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with ExitStack() as servers:

        def start(translator=fake, token=None, origins=(), **limits):
            app = create_app(translator, Limits(**limits), tmp_path / "corrections", token, origins)
            return Client(servers.enter_context(in_background(app)))

        start.stop = servers.close
        yield start
    assert not list(scratch.glob("signtext-*"))


@pytest.fixture(scope="session")
def hands():
    """Two seconds of one waving hand."""
    frames = np.full((50, 2, 21, 3), np.nan, np.float32)
    frames[:, 0] = np.random.default_rng(0).uniform(0.3, 0.45, (21, 3))
    frames[:, 0, :, 0] += 0.2 * np.sin(np.arange(50) / 4)[:, None]
    return frames


@pytest.fixture(scope="session")
def npy(hands):
    np.save(file := io.BytesIO(), hands)
    return file.getvalue()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One server for a module's tests, with its `fake` translator and its corrections `folder`."""
    fake, folder = FakeTranslator(), tmp_path_factory.mktemp("site") / "corrections"
    app = create_app(fake, Limits(), folder)
    with in_background(app) as port:
        client = Client(port)
        client.fake, client.folder = fake, folder
        yield client
