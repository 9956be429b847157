"""The library's failures as exceptions, and exceptions that arise while the library calls us."""

import sys
import threading
import warnings
from collections.abc import Callable
from types import FrameType

import xarray as xr

from ._library import CData, decode, ffi, lib, owned


class Error(Exception):
    """A failure that the library reports, with its cause and place."""


class Refused(Error, ValueError):
    """A faulty model, table, setting or call."""


class Stopped(Error, RuntimeError):
    """The simulation cannot go on. From run(), `result` has the valid rows up to there."""

    result: xr.Dataset | None = None


class SimulationWarning(UserWarning):
    """A doubt about a result, or about what a run was given."""


_EXCEPTIONS: dict[int, type[BaseException]] = {
    lib.QD_REFUSED: Refused,
    lib.QD_STOPPED: Stopped,
    lib.QD_INTERRUPTED: Stopped,
    lib.QD_NO_MEMORY: MemoryError,
    lib.QD_IO_FAILED: OSError,
}

# By thread: an exception that has escaped from a callback, as Ctrl-C may at any point. It cannot
# pass through C, so it waits until the library has returned.
_escaped: dict[int, BaseException] = {}


def _hold(kind: object, exception: BaseException, traceback: object) -> None:
    _escaped.setdefault(threading.get_ident(), exception)


def callback(signature: str, function: Callable[..., object], on_error: object = None) -> CData:
    return ffi.callback(signature, function, error=on_error, onerror=_hold)


def has_escaped() -> bool:
    return bool(_escaped) and threading.get_ident() in _escaped


def raise_escaped() -> None:
    if has_escaped():
        raise _escaped.pop(threading.get_ident())


def call(function: CData, *arguments: object) -> None:
    """Calls a function that takes an error last, and returns a status."""
    error = ffi.new("qd_error *")
    status = function(*arguments, error)
    raise_escaped()
    if status != lib.QD_OK:
        raise _EXCEPTIONS[status](decode(error.message))


def create(function: CData, free: CData, *arguments: object) -> CData:
    """Calls one that returns a new object, or NULL. The arguments live as long as that does.

    If `free` is None, the object is for the caller to hand on.
    """
    error = ffi.new("qd_error *")
    made = function(*arguments, error)
    if made and free:
        made = owned(made, free, arguments)
    raise_escaped()
    if not made:
        raise _EXCEPTIONS[error.status](decode(error.message))
    return made


def warn(message: str) -> None:
    """Warns at the user's own line, unless the message is empty."""
    if not message:
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SimulationWarning, stacklevel=level)
