import threading
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.features import backbones
from signtext.features.backbones import backbone_front_end, frames_front_end
from signtext.features.store import FeatureStore
from signtext.formats.media import LiveSource
from signtext.formats.video import read_pictures
from signtext.models.backbones.backbone import Backbone
from signtext.models.backbones.settings import BackboneSettings

pytestmark = pytest.mark.slow

timm = pytest.importorskip("timm")


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for number, frame in enumerate(np.random.default_rng(0).integers(0, 256, (45, 40, 50, 3))):
        cv2.imwrite(str(folder / f"{number}.png"), frame.astype(np.uint8))
    return Source(folder)


@pytest.fixture(scope="module")
def i3d():
    return Backbone(BackboneSettings(name="i3d", size=32, window=4, stride=2))


@pytest.fixture(scope="module")
def how2sign(data):
    return Source(min((data / "how2sign/videos/val").iterdir()), end=0.7)


class FirstAndLast(torch.nn.Module):
    """Stands for a network: a row is the brightness of its window's two ends."""

    def forward(self, windows):
        return (windows[:, 0, [0, -1], 0, 0] + 0.5) * 255


@pytest.fixture(scope="module")
def probe():
    backbone = Backbone(BackboneSettings(name="i3d"))
    backbone.trunk.network, backbone.trunk.forward = torch.nn.Identity(), FirstAndLast().forward
    return backbone


def numbered(count, then=None):
    yield from (np.full((8, 8, 3), number, np.uint8) for number in range(count))
    if then:
        raise then


@given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 12), st.integers(1, 9))
def test_windows_are_those_of_brute_force(probe, count, window, stride, chunk):
    probe.settings = BackboneSettings(name="i3d", size=16, window=window, stride=stride)
    probe.trunk.chunk_pixels = chunk * window * 16**2
    source = LiveSource(Path("frames"), fps=25, frames=numbered(count))
    chunks = list(backbone_front_end(probe).read(source, 25))
    expected = [[s, s + window - 1] for s in range(0, count - window + 1, stride)]
    rows = np.concatenate([chunk.values for chunk in chunks]).round().tolist()
    assert rows == (expected or [[0, count - 1]])
    assert chunks[-1].end == pytest.approx(len(rows) * stride / 25)


def test_rows_come_as_frames_do_and_before_a_damaged_ending(probe):
    probe.settings = BackboneSettings(name="i3d", size=16, window=4, stride=1)
    probe.trunk.chunk_pixels = 8 * 4 * 16**2
    frames = numbered(24, then=InputError("camera", "cut short"))
    chunks = backbone_front_end(probe).read(LiveSource(Path("frames"), fps=25, frames=frames), 25)
    assert [len(next(chunks).values) for _ in range(3)] == [8, 8, 5]
    with pytest.raises(InputError, match="cut short"):
        next(chunks)


@pytest.mark.parametrize("short", [False, True])
def test_frozen_rows_are_the_backbones_own(footage, i3d, monkeypatch, short):
    monkeypatch.setattr("signtext.system.devices.gains_from_bfloat16", lambda device: short)
    frames = frames_front_end(i3d.settings).read_whole(replace(footage, end=0.6), 25).values
    rows = backbone_front_end(i3d).read_whole(replace(footage, end=0.6), 25).values
    with torch.no_grad():
        expected = i3d(torch.from_numpy(frames)).numpy()
    assert (rows.shape, rows.dtype) == ((6, 1024), np.float32)
    assert np.linalg.norm(rows - expected) <= (0.03 if short else 1e-5) * np.linalg.norm(expected)
    assert next(i3d.parameters()).dtype == torch.float32


def test_the_store_keeps_rows_at_their_rate_and_reads_one_clip_at_a_time(tmp_path, footage, i3d):
    store, reader, inside = FeatureStore(tmp_path), backbone_front_end(i3d), threading.Lock()

    def alone(source, rate):
        assert inside.acquire(blocking=False)
        time.sleep(0.05)
        yield from reader.read(source, rate)
        inside.release()

    sources = [replace(footage, start=start, end=start + 0.4) for start in (0, 1)]
    assert store.fill(sources, replace(reader, read=alone), 25) == {}
    kept = store.get(sources[1], replace(reader, read=None), 25)
    assert (kept.start, kept.rate) == (1, 12.5)
    fresh = reader.read_whole(sources[1], 25).values
    np.testing.assert_array_equal(kept.values, fresh.astype(np.float16))
    other = Backbone(i3d.settings)
    torch.nn.init.normal_(next(other.parameters()))
    assert backbone_front_end(other).key != reader.key


def test_frames_stay_bytes_are_not_stored_and_have_a_limit(tmp_path, footage, i3d, monkeypatch):
    store, reader = FeatureStore(tmp_path / "store"), frames_front_end(i3d.settings)
    frames = reader.prepare(store.get(footage, reader, 25).values)
    assert (frames.shape, frames.dtype) == ((45, 32, 32, 3), np.uint8)
    np.save(tmp_path / "hands.npy", np.zeros((9, 2, 21, 3)))
    monkeypatch.setattr(backbones, "MOST_FRAMES", 25)
    landmarks = Source(tmp_path / "hands.npy")
    failed = store.fill([footage, landmarks, replace(footage, end=1)], reader, 25)
    assert list(failed) == [footage, landmarks]
    assert "limit of 1 s" in str(failed[footage])
    assert "give the video" in str(failed[landmarks])
    assert not store.folder.exists()


def test_frames_are_cut_as_each_published_pipeline_cuts_them(how2sign):
    from PIL import Image

    source = replace(how2sign, end=0.03)
    [picture] = read_pictures(source, 25)

    def frame(name):
        return frames_front_end(BackboneSettings(name=name)).read_whole(source, 25).values[0]

    for name in ("i3d", "swin"):
        np.testing.assert_array_equal(frame(name), cv2.resize(picture, (256, 256))[16:240, 16:240])
    np.testing.assert_array_equal(frame("alexnet"), cv2.resize(picture, (227, 227)))
    config = timm.data.resolve_data_config(timm.get_pretrained_cfg("resnet18.a1_in1k").to_dict())
    theirs = timm.data.create_transform(**config, normalize=False)(Image.fromarray(picture))
    assert np.abs(frame("resnet18.a1_in1k") - theirs.permute(1, 2, 0).float().numpy()).mean() < 1


@pytest.mark.parametrize(("name", "width"), [("resnet18", 512), ("i3d", 1024), ("swin", 768)])
def test_a_real_clip_at_full_size(how2sign, name, width):
    reader = backbone_front_end(Backbone(BackboneSettings(name=name, stride=32)))
    rows = reader.read_whole(how2sign, 25)
    assert (rows.values.shape, rows.rate) == ((1, width), 25 / 32)
    assert np.isfinite(rows.values.astype(np.float16)).all() and rows.values.std() > 0
