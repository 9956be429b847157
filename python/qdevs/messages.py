"""The types of ports, and their values in C."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.polynomial.polynomial import polyval

from ._library import Arena, CData, ffi, lib

# By name: float, int, bool, Job, Trajectory, None for a signal, or any other class.
Ports: TypeAlias = Mapping[str, type | None]


class Job(NamedTuple):
    """What the library's generators, queues and servers pass on."""

    number: int = 0
    born: float = 0.0
    value: float = 0.0
    priority: int = 0
    kind: int = 0


class Trajectory(NamedTuple):
    """A continuous signal, as a polynomial in the time since `origin` that holds until `expiry`."""

    coefficients: tuple[float, ...]
    origin: float
    expiry: float
    blur: float = 0.0  # how far it may be from the true signal

    def __call__(self, time: float) -> float:
        return float(polyval(time - self.origin, self.coefficients))


@dataclass(frozen=True)
class Carrier:
    """How the values of one type travel."""

    name: str  # in C; only ports with the same one can be coupled
    arithmetic: int
    read: Callable[[CData], Any]
    is_object: bool = False  # it travels as a handle, which its sender must keep alive

    @property
    def size(self) -> int:
        return 0 if self.name == "void" else int(ffi.sizeof(self.name))

    def pack(self, value: object, arena: Arena) -> CData:
        if self.name == "void":
            return ffi.NULL
        if self.is_object:
            value = arena.keep(ffi.new_handle(value))
        return arena.new(f"{self.name} *", value)

    def unpack(self, value: CData) -> Any:
        return None if self.name == "void" else self.read(ffi.cast(f"{self.name} *", value)[0])


def _job(it: CData) -> Job:
    return Job(it.number, it.born, it.value, it.priority, it.kind)


def _trajectory(it: CData) -> Trajectory:
    return Trajectory(tuple(it.coefficients), it.origin, it.expiry, it.blur)


_CARRIERS: dict[type | None, Carrier] = {
    float: Carrier("double", lib.QD_FLOATING_TYPE, float),
    int: Carrier("int", lib.QD_SIGNED_TYPE, int),
    bool: Carrier("bool", lib.QD_BOOL_TYPE, bool),
    None: Carrier("void", lib.QD_NOT_ARITHMETIC, repr),
    Job: Carrier("qd_job", lib.QD_NOT_ARITHMETIC, _job),
    Trajectory: Carrier("qd_trajectory", lib.QD_NOT_ARITHMETIC, _trajectory),
}
_OBJECT = Carrier("void *", lib.QD_NOT_ARITHMETIC, ffi.from_handle, is_object=True)


def carriers(ports: Ports) -> dict[str, Carrier]:
    return {name: _CARRIERS.get(kind, _OBJECT) for name, kind in ports.items()}


def declare(ports: Ports, arena: Arena) -> CData:
    """A list that ends with an empty port."""
    listed = [
        (arena.text(name), arena.text(carrier.name), carrier.size, 0, carrier.arithmetic)
        for name, carrier in carriers(ports).items()
    ]
    return arena.new("qd_port[]", [*listed, ()])
