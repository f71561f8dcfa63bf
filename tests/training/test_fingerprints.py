import os

from signtext.core.clip import Clip
from signtext.core.features import FrontEndSettings
from signtext.evaluation.inputs import ClipReader
from signtext.features.store import FeatureStore
from signtext.training.fingerprints import fingerprint_of


def test_a_frame_written_over_makes_it_another_corpus(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    (frames / "1.png").write_bytes(b"one")
    for path in (frames / "1.png", frames):
        os.utime(path, (1e9, 1e9))
    reader = ClipReader(FrontEndSettings("hands", 12.5, 0), FeatureStore(tmp_path / "store"))
    before = fingerprint_of([], [Clip("a", frames)], reader)
    assert fingerprint_of([], [Clip("a", frames)], reader) == before
    (frames / "1.png").write_bytes(b"two")
    assert fingerprint_of([], [Clip("a", frames)], reader) != before
