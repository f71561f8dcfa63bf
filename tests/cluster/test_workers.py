import json
import socket
import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.slow

PROGRAM = """
import json, logging, os, signal, sys
from pathlib import Path
from signtext.core.clip import Source
from signtext.core.errors import InputError, SigntextError
from signtext.system.cluster import workers_at
from signtext.system.workers import Work

def load(device):
    with open("loads", "a") as file:
        print(os.getpid(), file=file)
    def function(source):
        print("noise")
        if source.path.name == "deadly":
            os.kill(os.getpid(), signal.SIGKILL)
        if source.path.name == "bad":
            logging.getLogger("signtext.x").warning("100%s odd", "%")
            raise InputError(source.path, "is bad", 3)
        return f"{source.path} on {device}"
    return function

def said(workers, names, **options):
    try:
        done = workers.map(Work(load, **options), [Source(Path(n)) for n in names], ordered=True)
        return [str(result) for _, result in done]
    except SigntextError as error:
        return str(error)

# Only this process finds the folder by this name.
os.dup2(os.open(".", os.O_RDONLY), 900)
with workers_at(sys.argv[1]) as workers:
    results = {
        "many": said(workers, ["bad", "deadly", *map(str, range(40))]),
        "loads": Path("loads").read_text().split(),
        "gpu": said(workers, ["a"], gains_from_gpu=True),
        "input": said(workers, ["/dev/fd/900/loads"]),
        "output": said(workers, ["a"], writes=[Path("/dev/fd/900/out")]),
    }
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def run(cluster, environment, tmp_path_factory):
    command, folder = [sys.executable, "-c", PROGRAM, cluster.address], tmp_path_factory.mktemp("a")
    run = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    # Neither the workers' prints nor Ray's notices of their deaths are on stdout.
    return json.loads(run.stdout) | {"stderr": run.stderr}


def test_an_item_that_fails_or_kills_its_workers_costs_no_other(run):
    bad, deadly, *others = run["many"]
    assert (bad, others) == ("bad, line 3: is bad", [f"{n} on cpu" for n in range(40)])
    assert deadly.startswith("deadly: 3 workers died on it")
    assert "100% odd" in run["stderr"]


def test_a_worker_loads_once(run):
    assert 3 <= len(run["loads"]) == len(set(run["loads"])) <= 5


def test_work_that_gains_from_a_gpu_is_given_one(run):
    assert run["gpu"] == ["a on cuda"]


def test_paths_that_a_worker_cannot_see_are_named(run):
    assert f"{socket.gethostname()}: it cannot see /dev/fd/900/loads; put it on" in run["input"]
    assert "cannot see the folder /dev/fd/900/out" in run["output"]


def test_the_cluster_keeps_to_this_machine(cluster, run):
    processes = psutil.Process(cluster.pid).children(recursive=True)
    sockets = [each for each in psutil.net_connections() if each.pid in {p.pid for p in processes}]
    hosts = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}


def test_an_address_with_no_cluster_fails_in_one_line(cli, environment, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        result = cli("extract", "a.mp4", "--ray", address, status=1, env=environment)
    [line] = result.stderr.splitlines()
    assert f"cannot join the Ray cluster at {address}" in line
