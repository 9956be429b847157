"""Atomic models as Python classes, and the functions by which the kernel calls them."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, TypeAlias

from . import messages
from ._library import Arena, CData, encode, ffi, lib
from .errors import callback, has_escaped
from .parts import Distribution

Bag: TypeAlias = dict[str, list[Any]]
Output: TypeAlias = Mapping[str, object] | Iterable[tuple[str, object]] | None


class Atomic:
    """An atomic model of Parallel DEVS. Its attributes are its state, and each run has a deep copy.

    All times are counted from the start of the run.
    """

    inputs: ClassVar[messages.Ports] = {}
    outputs: ClassVar[messages.Ports] = {}
    # The attributes that runs record, with their units. A method is called with the time.
    probes: ClassVar[Mapping[str, str]] = {}

    _context: CData = None  # while the kernel calls it

    def start(self) -> None:
        """Called once in each run, before the first time_advance()."""

    def time_advance(self) -> float:
        """The time until output() and internal(), asked for after each transition."""
        return math.inf

    def output(self) -> Output:
        """Returns {port: value}, or yields (port, value) for each message."""
        return None

    def internal(self) -> None:
        """The transition when the time is up."""

    def external(self, elapsed: float, inputs: Bag) -> None:
        """The transition when messages arrive: a list of them for each port that has any."""
        raise NotImplementedError(f"{type(self).__name__} has inputs, but no external()")

    def confluent(self, inputs: Bag) -> None:
        """The transition when both happen at once."""
        self.internal()
        self.external(0.0, inputs)

    def __repr__(self) -> str:
        state = ", ".join(f"{k}={v!r}" for k, v in vars(self).items() if not k.startswith("_"))
        return f"{type(self).__name__}({state})"

    def _kernel(self) -> CData:
        if self._context is None:
            raise RuntimeError("this is only for start(), output() and the transitions")
        return self._context

    @property
    def now(self) -> float:
        return float(lib.qd_now(self._kernel()))

    def draw(self, distribution: Distribution) -> float:
        """From the atomic's own random stream, which depends only on the seed and its path."""
        return float(lib.qd_random_from(self._kernel(), distribution.value))

    def finish(self) -> None:
        """Ends the run in good order, after this cycle."""
        lib.qd_finish(self._kernel())


@dataclass
class Faults:
    """The first exceptions from the user's code, for the caller of the library to raise."""

    cause: Exception | None = None  # of a failure that the library reports
    unreported: Exception | None = None  # as a probe has no means to stop a run

    def note(self, fault: Exception) -> CData:
        """Returns its words, for the library's message."""
        self.cause = self.cause or fault
        words = f"{type(fault).__name__}: {fault}".replace("\0", "")
        return ffi.new("char[]", words.encode(errors="replace"))


@dataclass
class _Member:
    """An atomic in a model, or its copy in a run."""

    atomic: Atomic
    faults: Faults
    inputs: list[tuple[str, messages.Carrier]]
    outputs: dict[str, tuple[int, messages.Carrier]]
    sent: Arena = field(default_factory=Arena)  # until its next output, long after all is received

    def bag(self, bag: CData) -> Bag:
        received: Bag = {}
        for message in bag.messages[0 : bag.count]:
            name, carrier = self.inputs[message.port]
            received.setdefault(name, []).append(carrier.unpack(message.value))
        return received


# The state in C is one handle: at first of the model's member, and from start() on of the run's.
_running: dict[CData, CData] = {}


def member_of(state: CData) -> _Member:
    member: _Member = ffi.from_handle(ffi.cast("void **", state)[0])
    return member


def _start(state: CData) -> None:
    first = member_of(state)
    handle = ffi.new_handle(
        _Member(copy.deepcopy(first.atomic), first.faults, first.inputs, first.outputs)
    )
    _running[handle] = ffi.cast("void **", state)[0] = handle


def _destroy(state: CData) -> None:
    _running.pop(ffi.cast("void **", state)[0], None)


def _output(member: _Member, context: CData) -> None:
    member.sent = Arena()
    output = member.atomic.output() or ()
    for name, value in output.items() if isinstance(output, Mapping) else output:
        if name not in member.outputs:
            raise KeyError(f"there is no output {name!r}")
        port, carrier = member.outputs[name]
        lib.qd_send(context, port, carrier.pack(value, member.sent), carrier.size)


def _step(
    signature: str, act: Callable[..., object], *, holds: bool = True, starts: bool = False
) -> CData:
    """A function for the kernel, in which an exception stops the run."""

    def step(state: CData, context: CData, *arguments: object) -> None:
        if has_escaped():
            lib.qd_stop(context, lib.QD_INTERRUPTED, b"interrupted")
            return
        member = member_of(state)
        try:
            if starts:
                _start(state)
                member = member_of(state)
            member.atomic._context = context
            act(member, context, *arguments)
            if holds:
                lib.qd_hold(context, member.atomic.time_advance())
        except Exception as fault:
            lib.qd_stop(context, lib.QD_STOPPED, b"%s", member.faults.note(fault))
        finally:
            member.atomic._context = None

    return callback(signature, step)


def _describe(state: CData, text: CData, capacity: int) -> None:
    words = encode(repr(member_of(state).atomic))[: capacity - 1] + b"\0"
    ffi.memmove(text, words, len(words))


_PLAIN = "void(void *, qd_context *)"
_FUNCTIONS = {
    "start": _step(_PLAIN, lambda it, _: it.atomic.start(), starts=True),
    "output": _step(_PLAIN, _output, holds=False),
    "internal": _step(_PLAIN, lambda it, _: it.atomic.internal()),
    "external": _step(
        "void(void *, qd_context *, double, qd_bag)",
        lambda it, _, elapsed, bag: it.atomic.external(elapsed, it.bag(bag)),
    ),
    "confluent": _step(
        "void(void *, qd_context *, qd_bag)", lambda it, _, bag: it.atomic.confluent(it.bag(bag))
    ),
    "destroy": callback("void(void *)", _destroy),
    "describe": callback("void(void *, char *, size_t)", _describe),
}


@cache
def _reader(name: str) -> CData:
    """One for each name, so that the kernel sees atomics of one class as of one type."""

    def read(state: CData, now: float) -> float:
        member = member_of(state)
        try:
            value = getattr(member.atomic, name)
            return float(value(now) if callable(value) else value)
        except Exception as fault:
            member.faults.unreported = member.faults.unreported or fault
            return math.nan

    return callback("double(void *, double)", read, on_error=math.nan)


def _probes(atomic: Atomic, arena: Arena) -> CData:
    probes = [
        {
            "name": arena.text(name),
            "read": _reader(name),
            "unit": arena.text(unit),
            "continuous": callable(getattr(type(atomic), name, None)),
        }
        for name, unit in atomic.probes.items()
    ]
    return arena.new("qd_atomic_probe[]", [*probes, {}])


def add(
    model: CData, parent: CData, name: bytes, atomic: Atomic, faults: Faults, arena: Arena
) -> CData:
    """The arena must outlive the model."""
    inputs = list(messages.carriers(atomic.inputs).items())
    outputs = {k: (i, v) for i, (k, v) in enumerate(messages.carriers(atomic.outputs).items())}
    handle = arena.keep(ffi.new_handle(_Member(atomic, faults, inputs, outputs)))
    lists = Arena()
    kind = {
        "state_size": ffi.sizeof("void *"),
        "inputs": messages.declare(atomic.inputs, lists),
        "outputs": messages.declare(atomic.outputs, lists),
        "probes": _probes(atomic, lists),
        **_FUNCTIONS,
    }
    pointer, state = ffi.new("qd_atomic_type *", kind), ffi.new("void **", handle)
    return lib.qd_add_atomic(model, parent, name, pointer, state)
