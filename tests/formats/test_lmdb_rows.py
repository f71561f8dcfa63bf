import io
from concurrent.futures import ThreadPoolExecutor

import lmdb
import numpy as np
import pytest

from signtext.core.errors import InputError
from signtext.formats.arrays import LmdbRows, data_file, stored_videos

ROWS = np.random.default_rng(0).random((30, 768)).astype(np.float16)


def write(folder, videos):
    with lmdb.open(str(folder), lock=False) as store, store.begin(write=True) as transaction:
        for video, rows in videos.items():
            for number, row in enumerate(rows, 1):
                if row is not None:
                    transaction.put(f"{video}/{number:07d}.np".encode(), bytes(row))
    return data_file(folder)


def test_each_video_has_its_own_rows_on_any_thread_and_nothing_is_written(tmp_path):
    videos = {"a": ROWS[:12], "a-1": ROWS[12:15], "a_1": ROWS[15:], "z": ROWS[:1]}
    path = write(tmp_path, videos)
    assert stored_videos(path, ["-", "a", "b", "z", "zz"]) == {"a", "z"}
    with ThreadPoolExecutor(4) as pool:
        read = pool.map(lambda video: LmdbRows(path, video)[0:99], [*videos] * 20)
    assert all(map(np.array_equal, read, [*videos.values()] * 20))
    assert np.array_equal(LmdbRows(path, "a_1")[[14, 2]], ROWS[[29, 17]])
    assert LmdbRows(path, "a")[20:30].shape == (0, 768)
    assert list(tmp_path.iterdir()) == [path]


def test_faults_are_named(tmp_path):
    np.save(saved := io.BytesIO(), ROWS[0])
    videos = {
        "gap": [ROWS[0], None, ROWS[2]],
        "ragged": [b"ab", ROWS[0]],
        "npy": [saved.getvalue()],
    }
    path = write(tmp_path, videos)
    for video, message in {
        "gap": "gap/0000002.np is missing",
        "ragged": "ragged/0000001.np is not 768 wide",
        "npy": "not raw float16",
        "absent": "no rows under absent/",
    }.items():
        with pytest.raises(InputError, match=message):
            LmdbRows(path, video)[0:3]


@pytest.mark.parametrize("kept", [0, 100, 8192, 30_000])
def test_a_download_that_broke_off_is_refused(tmp_path, kept):
    path = write(tmp_path, {"a": ROWS})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut short|cannot be read as an LMDB"):
        LmdbRows(path, "a")
