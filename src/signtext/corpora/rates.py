"""The frame rate of a clip's media."""

from pathlib import Path

from signtext.core.clip import Source
from signtext.core.features import DEFAULT_FPS
from signtext.features.keypoint_reading import open_keypoints
from signtext.formats.media import stated_fps


def frame_rate(path: Path, fps: float | None = None) -> float:
    """The file's own or, for media that has none, `fps`."""
    source = Source(path, fps=fps)
    if keypoints := open_keypoints(source):
        return keypoints.fps
    if path.is_dir():
        return stated_fps(source)
    from signtext.formats.containers import open_pictures

    with open_pictures(path) as (_, stream):
        # A browser's WebM states no average rate, or a thousand.
        return float(rate) if (rate := stream.average_rate) and rate < 1000 else DEFAULT_FPS
