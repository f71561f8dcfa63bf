import numpy as np
import pytest

pytestmark = pytest.mark.slow

IMPORTS = [
    "english",
    "signtext.cli.batches.jobs",
    "signtext.translation.translator",
    "signtext.features.hands",
]


@pytest.fixture(scope="module")
def folder(data, forked, tmp_path_factory):
    """Seven short clips in `in`, of which one is already translated."""
    folder = tmp_path_factory.mktemp("translate")
    (folder / "in").mkdir()
    stored = np.load(min((data / "wlasl").rglob("*.npz")))["hands"]
    hands = np.where(stored[:280] == -32768, np.nan, stored[:280] / 1024)
    for number, clip in enumerate(np.split(hands, 7)):
        np.save(folder / f"in/{number}.npy", clip)
    assert forked(folder, "translate in/3.npy --format json --output out/", IMPORTS).status == 0
    return folder


@pytest.fixture(scope="module")
def trial(ordeal, folder):
    trial = ordeal(folder, "translate in --format json --output out", "out", IMPORTS)
    assert sum(b'"gloss"' in content for content in trial.whole.values()) >= 4
    return trial


def test_it_survives_kills(trial):
    assert {len(files) for files in trial.killed()} == set(range(1, 8))


def test_it_survives_a_full_disk(trial):
    trial.out_of_room()


def test_a_second_run_is_refused(trial):
    trial.raced("out: another run is writing here")


def test_a_file_replaced_just_before_a_kill_does_not_pass_for_the_old_one(trial, forked, folder):
    command = "translate in/3.npy --format json --output out/"
    trial.reset()
    other = f"{command} --fps 10 --overwrite"
    last = forked(folder, other, IMPORTS).changes - 1
    trial.reset()
    assert forked(folder, other, IMPORTS, moment=last).status < 0
    assert (folder / "out/3.json").read_bytes() != trial.whole["3.json"]
    assert "was not finished" in forked(folder, command, IMPORTS).stderr
