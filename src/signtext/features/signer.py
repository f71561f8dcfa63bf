"""Following one signer among several people, whatever order each frame lists them in."""

import numpy as np

from signtext.core.features import Floats
from signtext.formats import skeleton

TAKEOVER = 2.0
"""Someone else becomes the signer on having moved their hands this many times as far in all."""
GONE_AFTER = 25
"""Rows without the signer after which someone else is followed."""
JITTER = 0.05
"""In shoulder widths: a smaller step between rows is the estimator's noise."""


def mean_of_found(values: Floats, axis: int) -> Floats:
    """`np.nanmean`, without its warning where nothing was found."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.isfinite(values).sum(axis, dtype=np.float32)


def positions(people: Floats) -> Floats:
    """Where each person is: between the shoulders or, failing that, amid their points."""
    neck = people[..., skeleton.SHOULDERS, :2].mean(-2)
    return np.where(np.isnan(neck), mean_of_found(people[..., :2], -2), neck)


class SignerFollower:
    """Give it consecutive chunks of rows x people x POINTS x 3; it returns the signer's rows."""

    def __init__(self) -> None:
        self._last_seen: list[Floats] = []
        self._travelled = np.zeros(0)
        self._signer = 0

    def __call__(self, people: Floats) -> Floats:
        places = positions(people)
        slots = [self._identify(row) for row in places]
        if not self._last_seen:
            return skeleton.nobody(len(people))
        tracks = skeleton.nobody(len(people), len(self._last_seen))
        for row, pairs in enumerate(slots):
            tracks[row, list(pairs)] = people[row, list(pairs.values())]
        self._choose(tracks)
        return tracks[:, self._signer]

    def _identify(self, places: Floats) -> dict[int, int]:
        """Known person -> their slot in this row, nearest pairs first; the rest are newcomers."""
        present = np.flatnonzero(np.isfinite(places).all(-1)).tolist()
        pairs: dict[int, int] = {}
        for _, person, slot in sorted(
            (float(np.hypot(*(places[slot] - seen))), person, slot)
            for person, seen in enumerate(self._last_seen)
            for slot in present
        ):
            if person not in pairs and slot not in pairs.values():
                pairs[person] = slot
                self._last_seen[person] = places[slot]
        for slot in present:
            if slot not in pairs.values():
                pairs[len(self._last_seen)] = slot
                self._last_seen.append(places[slot])
        return pairs

    def _choose(self, tracks: Floats) -> None:
        # Wrists are measured from the neck, so walking past is not signing, and in the
        # picture's units, so of two who sign alike the nearer is chosen.
        wrists = tracks[:, :, skeleton.WRISTS, :2] - positions(tracks)[:, :, None]
        left, right = (tracks[:, :, shoulder, :2] for shoulder in skeleton.SHOULDERS)
        width = np.nan_to_num(mean_of_found(np.linalg.norm(left - right, axis=-1), 0))
        steps = np.linalg.norm(np.diff(wrists, axis=0), axis=-1) - JITTER * width[:, None]
        moved = np.nansum(steps.clip(0), (0, 2)) + JITTER * width
        undecided = len(self._travelled) == 0
        self._travelled = moved + np.pad(self._travelled, (0, len(moved) - len(self._travelled)))
        seen = np.isfinite(tracks).sum((0, 2, 3)) > 0
        if len(tracks) >= GONE_AFTER and seen.any() and not seen[self._signer]:
            self._travelled[~seen] = 0
            self._signer = int(seen.argmax())
        lead = 1.0 if undecided else TAKEOVER
        if self._travelled.max() > lead * self._travelled[self._signer]:
            self._signer = int(self._travelled.argmax())
