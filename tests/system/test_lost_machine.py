"""A cluster of one machine cannot lose a machine, so a stand-in for Ray does."""

from pathlib import Path
from types import SimpleNamespace

from signtext.system import cluster
from signtext.system.cluster import Reply
from signtext.system.workers import Work


class DeadError(Exception):
    pass


class Call:
    def __init__(self, worker, item=None):
        self.worker, self.name = worker, item.path.name if item else ""


class LosingRay:
    """Every worker dies at once, when only the input "last" is still running."""

    exceptions = SimpleNamespace(RayActorError=DeadError, OutOfMemoryError=DeadError)
    put = kill = staticmethod(lambda value: value)

    def __init__(self):
        self.made, self.dead = 0, 0

    def nodes(self):
        return [{"Alive": True, "Resources": {"CPU": 4}}]

    def remote(self, **needs):
        return lambda kind: SimpleNamespace(remote=self.worker)

    def worker(self):
        self.made = number = self.made + 1
        return SimpleNamespace(
            start=SimpleNamespace(remote=lambda *_: Call(number)),
            run=SimpleNamespace(remote=lambda item, _: Call(number, item)),
        )

    def wait(self, calls, timeout):
        first = min(calls, key=lambda call: call.name)
        if first.name == "last":
            self.dead = self.dead or self.made
        return [first], []

    def get(self, call):
        if call.worker <= self.dead:
            raise DeadError
        return Reply("done")


def test_idle_workers_on_a_lost_machine_do_not_count_against_an_input(monkeypatch):
    ray = LosingRay()
    monkeypatch.setattr(cluster, "require", lambda *_: ray)
    items = [SimpleNamespace(path=Path(name)) for name in ("last", "a", "b", "c")]
    results = [result for _, result in cluster.Cluster("cpu").map(Work(None), items)]
    assert (results, ray.dead) == (["done"] * 4, 4)
