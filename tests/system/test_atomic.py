import os
import subprocess
import sys

from signtext.system.atomic import atomic_path, sweep

DIES_WRITING = """
import os, pathlib
from signtext.system.atomic import atomic_path
with atomic_path(pathlib.Path("a.txt")) as file, atomic_path(pathlib.Path("b")) as folder:
    file.write_text("half")
    (folder / "inner").mkdir(parents=True)
    os._exit(0)
"""


def test_a_sweep_takes_only_what_nobody_is_writing(tmp_path):
    subprocess.run([sys.executable, "-c", DIES_WRITING], cwd=tmp_path, check=True)
    assert len(list(tmp_path.iterdir())) == 2
    far, far_and_old = (tmp_path / f".partial-0000000{n}-99999999-0a1b2c3d.txt" for n in (0, 1))
    users = [tmp_path / name for name in ("partial.txt", ".partial-notes.txt", ".partial-20240131")]
    for path in (far, far_and_old, *users):
        path.touch()
    for path in (far_and_old, *users):
        os.utime(path, (0, 0))
    with atomic_path(tmp_path / "live.txt") as partial:
        partial.write_text("whole")
        sweep(tmp_path)
    assert set(tmp_path.iterdir()) == {far, *users, tmp_path / "live.txt"}
