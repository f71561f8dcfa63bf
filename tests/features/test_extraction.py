import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from signtext.core.clip import Source
from signtext.features import store
from signtext.features.front_ends import front_end


def test_a_run_that_ends_does_not_wait_for_another_threads_long_video(monkeypatch):
    begun, stopped, chunks = threading.Event(), threading.Event(), []

    def long(source, rate):
        for chunk in range(1000):
            begun.set()
            time.sleep(0.005)
            yield chunk

    def task(reader, source):
        if source.path.name == "fatal":
            begun.wait(5)
            raise OSError("no room")
        try:
            chunks.extend(reader.read(source, 25))
        finally:
            stopped.set()

    monkeypatch.setattr(store, "usable_cores", lambda: 2)
    run = store.Extraction(replace(front_end("hands"), read=long))
    with pytest.raises(OSError, match="no room"):
        list(run.map(task, [Source(Path("long")), Source(Path("fatal"))], []))
    assert stopped.wait(10) and len(chunks) < 1000
