"""A loaded system, and the variants of it that other values make."""

import enum
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from numbers import Real
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from . import variables
from ._library import FOLDER, LIBRARY, Arena, CData, decode, encode, ffi, lib
from .coupled import Builder
from .errors import Refused, create

Path: TypeAlias = str | os.PathLike[str]
Value: TypeAlias = npt.ArrayLike | enum.Enum | os.PathLike[str]
Values: TypeAlias = Mapping[str, Value]

_KEPT_VARIANTS = 8  # enough to go to and fro between a few, without holding many large systems

# A model in C is linked to the library, whose symbols the interpreter does not export.
_COMPILER_FLAGS = [f"-I{FOLDER / 'include'}", "-Wl,--no-as-needed", str(LIBRARY)]


def _literal(value: object) -> str:
    """As Modelica writes it."""
    if isinstance(value, list):
        return "{" + ",".join(map(_literal, value)) + "}"
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return str(value).lower()


def _plain(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.name
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _convert(name: str, value: object) -> float | npt.NDArray[np.generic] | str:
    """A number, an array of numbers, or the value of a modifier."""
    value = _plain(value)
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, str):
        return value
    array = np.asarray(value)
    if array.dtype.kind in "biuf":
        return array if array.ndim else float(array)
    items = [_plain(item) for item in array.flat]
    if not array.ndim or not all(isinstance(item, str) for item in items):
        raise TypeError(f"cannot set {name} to {value!r:.80}: it is no number, text or array")
    return _literal(np.reshape(np.array(items), array.shape).tolist())


def _for_loading(value: float | npt.NDArray[np.generic] | str) -> float | str:
    return _literal(value.tolist()) if isinstance(value, np.ndarray) else value


@dataclass(frozen=True)
class Source:
    path: Path
    text: str | None = None
    builder: Builder | None = None
    model: str | None = None
    files: Sequence[Path] = ()
    libraries: Sequence[Path] = ()
    values: Mapping[str, float | str] = field(default_factory=dict)

    @property
    def context(self) -> AbstractContextManager[None]:
        """For calls of the library that may run the user's code."""
        return self.builder or nullcontext()

    def with_values(self, values: Values) -> "Source":
        """A value for a whole array takes the place of earlier ones for its elements."""
        kept = {k: v for k, v in self.values.items() if k.partition("[")[0] not in values}
        more = {k: _for_loading(_convert(k, v)) for k, v in values.items()}
        return replace(self, values=kept | more)

    def pointer(self) -> CData:
        arena = Arena()
        numbers = {k: v for k, v in self.values.items() if not isinstance(v, str)}
        modifiers = [f"{k}={v}" for k, v in self.values.items() if isinstance(v, str)]
        options = {
            "model": arena.text(self.model),
            "libraries": arena.texts(self.files),
            "library_count": len(self.files),
            "library_folders": arena.texts(self.libraries),
            "library_folder_count": len(self.libraries),
            "assignments": arena.assignments(numbers),
            "assignment_count": len(numbers),
            "modifiers": arena.texts(modifiers),
            "modifier_count": len(modifiers),
        }
        source = {
            "path": arena.text(self.path),
            "text": arena.text(self.text),
            "build": self.builder.function if self.builder else ffi.NULL,
            "options": options,
            "flags": arena.texts(_COMPILER_FLAGS),
            "flag_count": len(_COMPILER_FLAGS),
        }
        return arena.lend(arena.new("qd_model_source *", source))


class System:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.loader = create(lib.qd_loader_new, lib.qd_loader_free, source.pointer())
        self.pointer = create(lib.qd_load, lib.qd_system_free, self.loader, ffi.NULL, 0)
        self.build = source.builder.take_latest() if source.builder else None
        self.context = source.context
        self._found: dict[str, variables.Elements | None] = {}
        self._variant = lru_cache(_KEPT_VARIANTS)(lambda it: System(source.with_values(dict(it))))

    @cached_property
    def name(self) -> str:
        return decode(lib.qd_system_name(self.pointer))

    @cached_property
    def has_inputs(self) -> bool:
        return bool(lib.qd_system_structure(self.pointer).inputs)

    def declared(self) -> Iterator[variables.Variable]:
        for index in range(lib.qd_system_variable_count(self.pointer)):
            yield variables.describe(lib.qd_system_variable(self.pointer, index))

    def find(self, name: str) -> variables.Elements | None:
        if name not in self._found:
            self._found[name] = variables.find(self.pointer, name)
        return self._found[name]

    def require(self, name: str) -> variables.Elements:
        error = ffi.new("qd_error *")
        found = self.find(name) or variables.find(self.pointer, name, error)
        if not found:
            raise Refused(decode(error.message))
        return found

    def _assignments(self, name: str, value: object) -> dict[str, float] | None:
        """None if the value takes another loading."""
        found = self.find(name)
        if not found or isinstance(value, str) or lib.qd_is_structural(self.pointer, encode(name)):
            return None
        if isinstance(value, float):
            return {name: value}
        array = np.asarray(value, float)
        if array.shape != found.shape:
            return None
        return dict(zip(found.names(), array.ravel().tolist(), strict=True))

    def prepare(self, values: Values | None) -> tuple["System", dict[str, float]]:
        """The system to run, and the assignments of the run. Each value that shapes the model may
        change what the others mean, so they are looked at again in the variant."""
        system, loaded = self, dict[str, float | str]()
        rest = {name: _convert(name, value) for name, value in (values or {}).items()}
        while True:
            found = {name: system._assignments(name, value) for name, value in rest.items()}
            more = [name for name, it in found.items() if it is None]
            if not more:
                return system, {k: v for it in found.values() for k, v in (it or {}).items()}
            loaded |= {name: _for_loading(rest.pop(name)) for name in more}
            system = self._variant(tuple(loaded.items()))

    def with_values(self, values: Values | None) -> "System":
        """A variant that holds all of them."""
        return System(self.source.with_values(values)) if values else self
