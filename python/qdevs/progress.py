"""Shows how far a long call has come, and lets Ctrl-C end it."""

import math
import sys
import time
from collections.abc import Callable
from typing import TypeAlias

from ._library import CData, ffi, lib, owned
from .errors import callback, has_escaped

Display: TypeAlias = bool | Callable[[float], object] | None

PERIOD = 0.1  # seconds between looks: prompt for a person, and rare beside the interpreter's turns
_QUIET = 0.5  # seconds before anything is drawn
_WIDTH = 30


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class Progress:
    """A context in which to call show(), with a share from 0 to 1 or with NaN."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._started = time.monotonic()
        self._drawn = 0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn:
            self._draw(" " * self._drawn + "\r")

    def _draw(self, line: str) -> None:
        print("\r" + line, end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def show(self, share: float) -> None:
        elapsed = time.monotonic() - self._started
        if callable(self._display):
            self._display(share)
        elif self._display or (self._display is None and elapsed > _QUIET and _is_watched()):
            bar = "working,"
            if not math.isnan(share):
                bar = f"[{'#' * int(share * _WIDTH):{_WIDTH}}] {int(100 * share):3} %,"
            self._draw(f"{bar} {elapsed:.0f} s so far")


def _ask(context: CData, now: float) -> bool:
    """Python handles a signal as soon as it runs any code, so this is where Ctrl-C is raised."""
    ffi.from_handle(context)(now)
    return not has_escaped()


_ASK = callback("bool(void *, double)", _ask, on_error=False)


def watch(settings: CData, look: Callable[[float], None] | None) -> CData:
    """Has runs call `look` with the time now and then. The result must outlive them."""
    handle = ffi.new_handle(look)
    made = owned(
        lib.qd_watch_new(_ASK if look else ffi.NULL, handle, PERIOD), lib.qd_watch_free, handle
    )
    lib.qd_watch_runs(made, settings)
    return made
