"""Yield and speed of each rephraser on How2Sign's sentences, short ones apart.

`mock` is the API back end against a local server that waits half a second and puts a word before
the sentence. It measures the client and the filter, and says nothing of a real model.
"""

import argparse
import json
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch

from signtext.formats.tables import read_table
from signtext.rephrasing.backend import PREFIX
from signtext.rephrasing.filtering import MeaningFilter
from signtext.rephrasing.rephraser import Rephraser

SHORT = 6


class Mock(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["messages"][-1]["content"].removeprefix(PREFIX)
        said = "\n".join(f"{word}, {text[0].lower()}{text[1:]}" for word in ("Well", "So", "Now"))
        time.sleep(0.5)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": said}}]}).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def mock_api() -> Iterator[str]:
    os.environ |= {"OPENAI_API_KEY": "none", "no_proxy": "127.0.0.1"}
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def main(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path)
    parser.add_argument("backends", nargs="+")
    parser.add_argument("--sentences", type=int, default=200)
    parser.add_argument("--examples", type=int, default=0, help="sentences to show on each row")
    given = parser.parse_args()
    torch.set_num_threads(1)
    every = list(dict.fromkeys(row["sentence"] for row in read_table(given.table, ["sentence"])))
    texts = random.Random(0).sample(every, given.sentences)
    groups = {
        "short": [text for text in texts if len(text.split()) <= SHORT],
        "longer": [text for text in texts if len(text.split()) > SHORT],
    }
    MeaningFilter("cpu")
    print(f"Short is up to {SHORT} words. CPU seconds are the process's, with torch on one thread.")
    print("| Back end | Sentences | Paraphrases each | With any | With three | CPU s | Wall s |")
    for spec in given.backends:
        with mock_api() if spec == "mock" else nullcontext() as url:
            rephraser = Rephraser.named("api:mock" if url else spec, device="cpu", api_url=url)
            # Loading is not timed.
            rephraser.rephrase(["Hello."])
            for kind, group in groups.items():
                if group:
                    print(f"| {spec} | {len(group)} {kind} |", end=" ")
                    measure(rephraser, group, given.examples)


def measure(rephraser: Rephraser, texts: list[str], examples: int) -> None:
    cpu, wall = time.process_time(), time.perf_counter()
    found = rephraser.rephrase(texts)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    sizes = [len(ones) for ones in found]
    some, full = 1 - sizes.count(0) / len(sizes), sizes.count(3) / len(sizes)
    print(f"{sum(sizes) / len(sizes):.2f} | {some:.0%} | {full:.0%} | {cpu:.1f} | {wall:.1f} |")
    for text, ones in list(zip(texts, found, strict=True))[:examples]:
        print("   ", text, "->", ones, flush=True)
