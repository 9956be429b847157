"""The C library, and the passing of texts and arrays to and from it.

cffi releases the interpreter's lock for each call. A C structure does not keep alive what it
points to, so an Arena holds that for as long as the structure is in use.
"""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from qdevs._declarations import ffi as _ffi
from qdevs._declarations import version as _version

CData: TypeAlias = Any
Array: TypeAlias = npt.NDArray[np.float64]

FOLDER = Path(__file__).parent
LIBRARY = (FOLDER / "libqdevs.so").resolve()

version: str = _version
ffi: Any = _ffi
# It is never unloaded, since a thread may still be in it as the interpreter ends.
lib: Any = ffi.dlopen(str(LIBRARY), os.RTLD_NOW | os.RTLD_NODELETE)


def encode(text: str | os.PathLike[str]) -> bytes:
    data = os.fspath(text).encode(errors="surrogateescape")
    if b"\0" in data:
        raise ValueError(f"there is a null character in {text!r:.80}")
    return data


def decode(text: CData) -> str:
    return str(ffi.string(text), errors="replace") if text else ""


def view(values: CData, *shape: int) -> Array:
    """The library's own memory, which is to be copied before that is freed."""
    size = ffi.sizeof("double")
    for extent in shape:
        size *= extent
    return np.frombuffer(ffi.buffer(values, size)).reshape(shape) if size else np.empty(shape)


# What each object of the library needs. Within a cycle Python would free things in any order, so
# these are held from outside it.
_needs: dict[CData, object] = {}


def owned(pointer: CData, free: CData, *needs: object) -> CData:
    """Has `pointer` freed when it is collected, or as a context ends, and before what it needs."""
    if not pointer:
        raise MemoryError
    _needs[pointer] = needs

    def release(it: CData, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            needed = _needs.pop(it)  # before its address can be used again
            free(it)
            del needed

    return ffi.gc(pointer, release)


class Arena:
    def __init__(self) -> None:
        self._kept: list[object] = []

    def keep(self, thing: CData) -> CData:
        self._kept.append(thing)
        return thing

    def new(self, declaration: str, value: object = None) -> CData:
        return self.keep(ffi.new(declaration, value))

    def text(self, text: str | os.PathLike[str] | None) -> CData:
        return ffi.NULL if text is None else self.new("char[]", encode(text))

    def texts(self, texts: Iterable[str | os.PathLike[str]]) -> CData:
        return self.new("const char *[]", [self.text(each) for each in texts])

    def numbers(self, values: npt.ArrayLike) -> CData:
        """A copy, which no other thread can change during a run."""
        return self.keep(ffi.from_buffer("double[]", np.array(values, float, order="C").ravel()))

    def assignments(self, values: Mapping[str, float]) -> CData:
        return self.new("qd_assignment[]", [(self.text(k), v) for k, v in values.items()])

    def lend(self, pointer: CData) -> CData:
        """The same pointer, which keeps the arena alive."""
        return ffi.gc(pointer, lambda _, arena=self: None)
