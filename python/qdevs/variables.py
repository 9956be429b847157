"""A model's variables, and the names of their elements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ._library import Array, CData, decode, encode, ffi, lib

_TYPES = {lib.QD_REAL: float, lib.QD_INTEGER: int, lib.QD_BOOLEAN: bool}


@dataclass(frozen=True)
class Variable:
    name: str
    unit: str
    description: str
    type: type  # float, bool or int, which an enumeration is too
    variability: str  # constant, parameter, discrete or continuous
    causality: str  # local, input or output
    shape: tuple[int, ...]

    def typed(self, values: Array) -> npt.NDArray[Any]:
        """A copy in the variable's own type, unless that cannot show what is undefined."""
        is_exact = self.type is not float and np.isfinite(values).all()
        return values.astype(self.type if is_exact else float)


def _word(enumeration: str, value: int) -> str:
    return str(ffi.typeof(enumeration).elements[value]).removeprefix("QD_").lower()


def describe(variable: CData) -> Variable:
    return Variable(
        decode(variable.name),
        decode(variable.unit),
        decode(variable.description),
        _TYPES[variable.type],
        _word("qd_variability", variable.variability),
        _word("qd_causality", variable.causality),
        tuple(variable.extents[0 : variable.rank]),
    )


@dataclass(frozen=True)
class Elements:
    """What a name such as "A" or "A[1,2]" stands for."""

    handle: CData
    variable: Variable
    shape: tuple[int, ...]
    declared: CData

    def names(self) -> list[str]:
        first, names = self.handle.first, []
        for element in range(first, first + self.handle.count):
            size = lib.qd_element_name(self.declared, element, ffi.new("char[1]"), 1) + 1
            name = ffi.new("char[]", size)
            lib.qd_element_name(self.declared, element, name, size)
            names.append(decode(name))
        return names


def find(system: CData, name: str, error: CData = ffi.NULL) -> Elements | None:
    handle = ffi.new("qd_handle *")
    if lib.qd_find_variable(system, encode(name), handle, error) != lib.QD_OK:
        return None
    declared = lib.qd_system_variable(system, handle.variable)
    variable = describe(declared)
    return Elements(handle[0], variable, variable.shape if name == variable.name else (), declared)
