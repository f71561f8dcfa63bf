"""What can be learnt of a source without reading it through."""

from pathlib import Path

from signtext.core.clip import Source
from signtext.core.features import DEFAULT_FPS
from signtext.features.keypoint_reading import keypoints_size, open_keypoints
from signtext.formats.media import stated_fps


def duration(source: Source) -> float:
    """Seconds of the whole file or folder, whatever the source's span."""
    if keypoints := open_keypoints(source):
        return keypoints.frames / keypoints.fps

    from signtext.formats.video import frame_files, video_duration

    if source.path.is_dir():
        return len(frame_files(source.path)) / stated_fps(source)
    return video_duration(source.path)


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


def picture_size(source: Source) -> tuple[int, int]:
    """Width and height, upright and cropped."""
    if keypoints := open_keypoints(source):
        return keypoints_size(keypoints, source)

    from signtext.formats.video import video_size

    return video_size(source)
