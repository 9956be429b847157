"""A DEVS model that a program steps itself."""

import math
import threading
from typing import Any, TextIO

from . import atomics, messages
from ._library import Arena, CData, decode, encode, ffi, lib, owned
from .errors import Refused, call, callback, create
from .settings import Job


class Simulation:
    """Made by Model.simulation(). Times count from the start, and accuracy is not checked."""

    def __init__(self, job: Job, trace: TextIO | None) -> None:
        job.refuse("a simulation", "times", "interval", "record", "accuracy", "inputs", "progress")
        self._system, self._lock = job.system, threading.Lock()
        if not job.system.build:
            raise Refused(f"{job.system.name} is not made of a Coupled; see Model.instance()")
        self._build = job.system.build
        self._arena, self._trace = job.arena, trace
        self._arena.keep(job.system)
        self.outputs: list[tuple[float, str, Any]] = []  # time, port, value: of the model's own
        model = lib.qd_system_model(job.system.pointer)
        with job.system.context:
            arguments = model, self._arena.lend(job.settings)
            self._pointer = create(lib.qd_simulation_create, lib.qd_simulation_free, *arguments)
        self._observe()
        if trace:
            self._start_trace()

    def _observe(self) -> None:
        carriers, outputs = messages.carriers(self._build.top.outputs), self.outputs

        def take(_: CData, output: CData) -> None:
            port = decode(output.port.name)
            outputs.append((output.time, port, carriers[port].unpack(output.value)))

        observer = self._arena.new("qd_observer *")
        observer.output = self._arena.keep(callback("void(void *, qd_output *)", take))
        call(lib.qd_observe, self._pointer, observer)

    def _start_trace(self) -> None:
        text, size = self._text, self._size = ffi.new("char **"), ffi.new("size_t *")

        def close(stream: CData) -> None:
            lib.fclose(stream)
            lib.free(text[0])

        self._stream = self._arena.keep(owned(lib.open_memstream(text, size), close, size))
        call(lib.qd_trace, self._pointer, self._stream, ffi.NULL)

    def _call(self, function: CData, *arguments: object) -> None:
        try:
            with self._lock, self._system.context:
                call(function, self._pointer, *arguments)
        finally:
            if self._trace:
                lib.fflush(self._stream)
                self._trace.write(ffi.unpack(self._text[0], self._size[0]).decode(errors="replace"))
                lib.rewind(self._stream)

    @property
    def time(self) -> float:
        return float(lib.qd_simulation_time(self._pointer))

    @property
    def next_time(self) -> float:
        """When the next cycle is due; infinite if there is none."""
        with self._lock:
            return float(lib.qd_next_time(self._pointer))

    def step(self) -> None:
        """Runs the next cycle, if there is one."""
        self._call(lib.qd_step)

    def advance(self, time: float = math.inf) -> None:
        """Runs all cycles up to and at `time`, or until nothing is left to do."""
        while (due := self.next_time) < time:
            self._call(lib.qd_run_until, due)
        self._call(lib.qd_run_until, time)

    def inject(self, port: str, value: object = None, time: float | None = None) -> None:
        """Sends a value to one of the model's own inputs, now or later."""
        carrier = messages.carriers(self._build.top.inputs).get(port)
        if not carrier:
            raise Refused(f"{self._system.name} has no input {port}")
        packed = carrier.pack(value, self._arena if carrier.is_object else Arena())
        when = self.time if time is None else time
        self._call(lib.qd_inject, when, encode(port), packed, carrier.size)

    def __getitem__(self, path: str) -> Any:
        """The Atomic of that path as it is now, or the value of "component.variable"."""
        places = self._build.places
        with self._lock, self._system.context:
            if path in places and isinstance(places[path][1], atomics.Atomic):
                return atomics.member_of(lib.qd_state(self._pointer, places[path][0])).atomic
            owner = path
            while owner and owner not in places:
                owner = owner.rpartition(".")[0]
            self._system.require(path)
            if not owner:
                raise Refused(f"{path} is no variable of a component")
            name = encode(path.removeprefix(f"{owner}."))
            value = ffi.new("double *")
            call(lib.qd_read_probe, self._pointer, places[owner][0], name, value)
            return value[0]
