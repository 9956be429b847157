"""The keywords that describe a simulation, as the library's settings."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy.typing as npt

from . import tables
from ._library import Arena, CData, decode, ffi, lib
from .errors import Refused, call, callback, warn
from .progress import Display
from .system import Path, System


class Settings(TypedDict, total=False):
    """Each is as the command's option of that name. None stands for the model's own."""

    start: float | None
    stop: float | None
    interval: float | None
    times: Path | npt.ArrayLike | None
    record: str | Sequence[str] | None
    inputs: tables.TableLike | list[tables.TableLike] | None  # a list is for fit()
    method: str | None
    accuracy: float | None
    rtol: float | None
    atol: float | None
    seed: int | None
    threads: int | None
    progress: Display


_NUMBERS = {"start", "stop", "interval", "accuracy", "rtol", "atol"}

_FORK = callback("int(void)", os.fork, on_error=-1)


def whole(name: str, value: int) -> int:
    if not 0 <= value < 2**64:
        raise Refused(f"{name} takes a whole number, 0 or more, not {value}")
    return value


class Job:
    """A system with the settings for it, and all that those point to."""

    def __init__(self, system: System, values: Mapping[str, float], given: Settings) -> None:
        self.system, self.arena = system, Arena()
        self.given: dict[str, Any] = {k: v for k, v in given.items() if v is not None}
        self.display: Display = given.get("progress")
        self.inputs: tables.Table | None = None
        self.settings = self.arena.new("qd_settings *")
        self.choices = self._choices()
        call(lib.qd_choose_settings, system.loader, system.pointer, self.choices, self.settings)
        self._values = values
        if values:
            self.settings.assignments = self.arena.assignments(values)
            self.settings.assignment_count = len(values)
        if system.source.builder:
            self.settings.fork = _FORK

    def _choices(self) -> CData:
        choices = ffi.new("qd_choices *", lib.qd_no_choices())
        if "inputs" in self.given:
            self.inputs = tables.read_series(self.given["inputs"], self.system)
            choices.inputs = self.inputs.pointer
        for name, value in self.given.items():
            if name not in Settings.__optional_keys__:
                known = ", ".join(sorted(Settings.__optional_keys__))
                raise TypeError(f"there is no setting {name!r}; there are {known}")
            self._choose(choices, name, value)
        return choices

    def _choose(self, choices: CData, name: str, value: Any) -> None:
        if name in _NUMBERS:
            if math.isnan(value):
                raise Refused(f"{name} takes a number, not NaN")
            setattr(choices, name, value)
        elif name in ("seed", "threads"):
            setattr(choices, name, whole(name, value))
            choices.has_seed |= name == "seed"
        elif name in ("method", "record"):
            text = value if isinstance(value, str) else ",".join(value)
            setattr(choices, name, self.arena.text(text))
        elif name == "times":
            times = self.arena.keep(tables.read_times(value, self.system))
            tables.check_same_start(self.inputs, times)
            choices.times, choices.time_count = times.pointer.times, times.pointer.row_count

    def refuse(self, purpose: str, *names: str) -> None:
        """Those settings that would otherwise be ignored."""
        for name in names:
            if name in self.given:
                raise TypeError(f"{purpose} takes no {name}")

    def measurements(self, reference: tables.TableLike) -> tables.Table:
        table: tables.Table = self.arena.keep(tables.read_measurements(reference, self.system))
        tables.check_same_start(self.inputs, table)
        return table

    def note_inputs(self, varied: Sequence[str] = ()) -> None:
        """Warns of inputs that nothing feeds, and of a run that goes beyond their table."""
        if self.inputs:
            first, last = self.inputs.times[[0, -1]]
            if first > self.settings.start or last < self.settings.stop:
                warn(f"the inputs cover only t = {first:.12g} to {last:.12g}; outside, they hold")
        elif self.system.has_inputs or self.system.source.builder:
            fed = dict.fromkeys([*self.system.source.values, *self._values, *varied], 0.0)
            unfed = ffi.new("qd_unfed *")
            assigned = self.arena.assignments(fed)
            call(lib.qd_find_unfed_inputs, self.system.pointer, assigned, len(fed), unfed)
            if unfed.count:
                warn(f"nothing feeds the input{'s' * (unfed.count > 1)} {decode(unfed.names)}")
