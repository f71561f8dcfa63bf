"""Which network reads the pictures, at what size and in what windows. Imports no torch."""

import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from signtext.models.settings import Settings

Kind = Literal["cnn", "i3d", "swin"]

DEFAULT_BACKBONES: dict[Kind, str] = {"cnn": "resnet18.a1_in1k", "i3d": "i3d", "swin": "swin"}
IMAGENET, UNTRAINED = "imagenet", "untrained"
"""Weights that are named in place of a file."""

_PUBLISHED: dict[str, tuple[Kind, dict[str, int]]] = {
    "alexnet": ("cnn", {"size": 227}),
    "i3d": ("i3d", {"window": 16}),
    "i3d-wlasl": ("i3d", {"window": 16}),
    "swin": ("swin", {"window": 16, "stride": 2}),
}
_SMALLEST_FOR_ALEXNET = 63


class BackboneSettings(Settings):
    """What is left out takes the value that the named network was published with."""

    name: str = DEFAULT_BACKBONES["cnn"]
    """alexnet, i3d, i3d-wlasl, swin, or a model in timm's registry."""
    size: int = Field(default=224, ge=16, le=1024)
    """Pixels along each side of a frame."""
    window: int = Field(default=1, ge=1, le=128)
    """Frames that make one row."""
    stride: int = Field(default=1, ge=1, le=128)
    """Frames from one window's start to the next's."""

    @property
    def kind(self) -> Kind:
        return _PUBLISHED[self.name][0] if self.name in _PUBLISHED else "cnn"

    @property
    def from_timm(self) -> bool:
        return self.name not in _PUBLISHED

    def rows_of(self, frames: int) -> int:
        """One for each whole window, and one for a clip that is shorter than a window."""
        return max(min(frames, 1), (frames - self.window) // self.stride + 1)

    def frames_of(self, rows: int) -> int:
        """How many frames that many consecutive windows cover."""
        return (rows - 1) * self.stride + self.window

    @model_validator(mode="before")
    @classmethod
    def _published_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        _, defaults = _PUBLISHED.get(str(given.get("name")).lower(), (None, {}))
        return defaults | {key: value for key, value in given.items() if value is not None}

    @field_validator("name")
    @classmethod
    def _is_no_address(cls, name: str) -> str:
        # timm takes "hf-hub:..." and "local-dir:..." as places to fetch a model's definition from.
        if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
            raise ValueError(f"{name!r} is not a plain name, such as resnet50.a1_in1k or i3d")
        return name.lower()

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.kind == "cnn" and self.window != 1:
            raise ValueError(f"{self.name} reads single frames, so its window is 1")
        if self.name == "alexnet" and self.size < _SMALLEST_FOR_ALEXNET:
            raise ValueError(f"alexnet needs a size of at least {_SMALLEST_FOR_ALEXNET}")
        return self
