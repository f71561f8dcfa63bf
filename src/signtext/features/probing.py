"""What can be learnt of a source without reading it through."""

from signtext.core.clip import Source
from signtext.core.features import DEFAULT_FPS
from signtext.features.landmarks import keypoints_fps, keypoints_size, open_keypoints
from signtext.formats.media import media_kind, stated_fps


def duration(source: Source) -> float:
    """Seconds of the whole file or folder, whatever the source's span."""
    if keypoints := open_keypoints(source):
        return keypoints.frames / keypoints_fps(keypoints, source)

    from signtext.formats.video import frame_files, video_duration

    if source.path.is_dir():
        return len(frame_files(source.path)) / stated_fps(source)
    return video_duration(source.path)


def frame_rate(source: Source) -> float:
    """A video's own. For other media, the source's `fps` if it has one."""
    if keypoints := open_keypoints(source):
        return keypoints_fps(keypoints, source)
    if source.path.is_dir():
        return stated_fps(source)
    from signtext.formats.video.containers import open_pictures

    with open_pictures(source.path) as (_, stream):
        # A browser's WebM states no average rate, or a thousand.
        return float(rate) if (rate := stream.average_rate) and rate < 1000 else DEFAULT_FPS


def reading_notes(source: Source) -> list[str]:
    """What reading it would leave out or assume, and which settings would have no effect."""
    kind, keypoints = media_kind(source.path), open_keypoints(source)
    notes = list(keypoints.unused) if keypoints else []
    if kind == "video":
        if source.fps:
            notes.append("--fps is not used, since a video has a time for each of its frames")
    elif source.fps is None and not (keypoints and keypoints.fps is not None):
        notes.append(
            f"it records no frame rate, so {DEFAULT_FPS:g} is assumed; --fps gives another"
        )
    if source.landmark_order and kind not in ("array", "frame arrays"):
        notes.append("--landmark-order is not used, since it is for .npy files")
    return notes


def picture_size(source: Source) -> tuple[int, int]:
    """Width and height, upright and cropped."""
    if keypoints := open_keypoints(source):
        return keypoints_size(keypoints, source)

    from signtext.formats.video import video_size

    return video_size(source)
