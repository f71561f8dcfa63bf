import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-made-up-for-tests"


class MockApi(ThreadingHTTPServer):
    """A chat API. `reply(text, times_asked)` gives a status, a whole body, or what is said."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}/v1", KEY
        self.asked, self.requests = [], []
        self.reply = lambda text, times: self.usual(text)

    @staticmethod
    def usual(text):
        return f"Well, {text}\nSo, {text}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["messages"][-1]["content"].removeprefix("reformulate: ")
        self.server.requests.append((self.headers["Authorization"], request))
        self.server.asked.append(text)
        status, body = 200, self.server.reply(text, self.server.asked.count(text))
        if isinstance(body, int):
            status, body = body, {"error": {"message": f"refused {KEY}"}}
        elif not isinstance(body, dict):
            body = {"choices": [{"finish_reason": "stop", "message": {"content": body}}]}
        content = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After", "0.01")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def api(monkeypatch):
    pytest.importorskip("openai")
    with MockApi() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
