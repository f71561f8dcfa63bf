"""A Ray cluster of two cores that listens on, and talks to, the loopback address alone."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

# With a number for TPUs, Ray never asks Google's metadata server what they are.
HEAD = """
import ray, sys
options = dict(num_cpus=2, num_gpus=1, resources={"TPU": 0}, object_store_memory=80 << 20)
ray.init("local", include_dashboard=False, log_to_driver=False, _temp_dir=sys.argv[1], **options)
print(ray.get_runtime_context().gcs_address, flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture(scope="package")
def environment():
    if not find_spec("ray"):
        pytest.skip("the ray extra is not installed")
    # Not under pytest's folder, whose path is too long for a socket's.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks three clouds' metadata servers where it runs, even with usage
        # statistics and the dashboard off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield {name: value for name, value in os.environ.items() if name[:4] != "RAY_"} | {
            "HOME": home,
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_USAGE_STATS_ENABLED": "0",
            # On any system: take the loopback address, and not that of the route to 8.8.8.8.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }


@pytest.fixture(scope="package")
def cluster(environment):
    """Its one GPU is only declared."""
    command = [sys.executable, "-c", HEAD, environment["HOME"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield SimpleNamespace(address=address, pid=head.pid)
