"""The signer's landmarks from any kind of media: what `hands` and `holistic` both start from."""

from collections.abc import Iterator

from signtext.core.clip import Source
from signtext.core.errors import InputError
from signtext.core.features import Floats
from signtext.features.keypoint_reading import keypoints_size, open_keypoints, read_signer
from signtext.formats.media import LiveSource


def read_landmarks(
    source: Source, rate: float, hands_only: bool
) -> Iterator[tuple[Floats, tuple[int, int]]]:
    """Chunks of rows x POINTS x 3 (x and y in pixels, z in widths), with the picture's size."""
    keypoints = None if isinstance(source, LiveSource) else open_keypoints(source)
    if keypoints is None:
        # Stored landmarks need neither the decoder nor the networks, which are slow to import.
        from signtext.features.video_reading import track_signer

        yield from track_signer(source, rate, hands_only)
    elif hands_only or keypoints.has_body:
        size = keypoints_size(keypoints, source)
        yield from ((points, size) for points in read_signer(keypoints, source, rate))
    else:
        problem = "it holds no body, which the holistic front end needs; give the video instead"
        raise InputError(source.path, problem)
