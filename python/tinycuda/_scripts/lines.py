"""The line of the user's code that is running."""

import linecache
import os
import sys
from types import FrameType
from typing import NamedTuple

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}"

    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()


def current() -> Line:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno) if frame else Line("", 0)
