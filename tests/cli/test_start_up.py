import subprocess
import sys

import pytest

SCRIPT = """
import contextlib, gc, sys, weakref
from signtext.cli import main

sys.argv = ["signtext", "models"]
with contextlib.suppress(SystemExit):
    main()
gc.collect()
assert gc.get_freeze_count() > 10 * len(gc.get_objects())

class Loop:
    def __init__(self):
        self.me = self

loops = [weakref.ref(Loop()) for _ in range(100_000)]
assert sum(loop() is not None for loop in loops) < 10_000
"""


@pytest.mark.slow
def test_imports_are_spared_from_collection_and_later_garbage_is_not():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
