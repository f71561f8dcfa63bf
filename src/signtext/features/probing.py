"""What can be learnt of a source without reading it through."""

from signtext.core.clip import Source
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


def picture_size(source: Source) -> tuple[int, int]:
    """Width and height, upright and cropped."""
    if keypoints := open_keypoints(source):
        return keypoints_size(keypoints, source)

    from signtext.formats.video import video_size

    return video_size(source)
