"""The command's warnings as Python's."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class VxcWarning(UserWarning):
    """Something that did not stop the work, but may surprise a reader of its result."""


def warn(messages: Iterable[str]) -> None:
    """Issues each message at the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == "vxc":
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, VxcWarning, stacklevel=level)
