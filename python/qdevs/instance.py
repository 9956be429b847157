"""A model of equations that a program steps itself."""

import threading
from typing import Any

import numpy as np
import numpy.typing as npt

from . import datasets
from ._library import CData, ffi, lib, owned
from .errors import Refused, call, create
from .progress import watch
from .settings import Job


class Instance:
    """Made by Model.instance(). Reads and sets variables by name: `instance["u"] = 1`.

    Until the first advance() it takes parameters, start values and inputs, and from then on inputs
    and states. Its accuracy is not checked.
    """

    def __init__(self, job: Job) -> None:
        job.refuse("an instance", "times", "interval", "record", "accuracy", "threads", "progress")
        if job.system.build:
            raise Refused(f"{job.system.name} is made of a Coupled; see Model.simulation()")
        self._system, self._lock = job.system, threading.Lock()
        self._watch = job.arena.keep(watch(job.settings, lambda now: None))
        job.arena.keep(job.inputs)
        arguments = job.system.pointer, job.arena.lend(job.settings)
        self._pointer = create(lib.qd_instantiate, lib.qd_system_instance_free, *arguments)

    def _call(self, function: CData, *arguments: object) -> None:
        with self._lock:
            lib.qd_watch_interrupt(self._watch, False)
            call(function, self._pointer, *arguments)

    @property
    def time(self) -> float:
        return float(lib.qd_system_instance_time(self._pointer))

    @property
    def summary(self) -> dict[str, Any]:
        """The counts and messages since the start, named as a run's attributes are."""
        with self._lock:
            return datasets.summarize(lib.qd_system_instance_summary(self._pointer))

    def __getitem__(self, name: str) -> Any:
        """A number, or an array."""
        found = self._system.require(name)
        values = np.empty(found.shape)
        self._call(lib.qd_get_values, found.handle, ffi.from_buffer("double[]", values))
        typed = found.variable.typed(values)
        return typed if found.shape else typed.item()

    def __setitem__(self, name: str, value: npt.ArrayLike) -> None:
        found, values = self._system.require(name), np.array(value, float, order="C")
        if not values.shape:
            self._call(lib.qd_set_value, found.handle, float(values))
        elif values.shape == found.shape:
            self._call(lib.qd_set_values, found.handle, ffi.from_buffer("double[]", values))
        else:
            raise Refused(f"{name} has the shape {found.shape}, not {values.shape}")

    def set_slope(self, name: str, slope: float) -> None:
        """Has a continuous input change at this rate, until it is next set."""
        self._call(lib.qd_set_slope, self._system.require(name).handle, slope)

    def advance(self, time: float) -> None:
        """Simulates up to `time`, which is not after the stop time."""
        self._call(lib.qd_advance, time)

    def reset(self) -> None:
        """Goes back to the start, and forgets all that has been set since."""
        with self._lock:
            lib.qd_reset(self._pointer)

    def save(self) -> bytes:
        """The whole state, for restore() of any instance with the same model and settings."""
        block, size = ffi.new("void **"), ffi.new("size_t *")
        self._call(lib.qd_save_state, block, size)
        with owned(block[0], lib.free) as state:
            return bytes(ffi.buffer(state, size[0]))

    def restore(self, state: bytes) -> None:
        self._call(lib.qd_restore_state, ffi.from_buffer(state), len(state))
