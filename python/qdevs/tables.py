"""Tables of inputs, measurements and cases, from files, pandas, xarray or plain arrays."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import xarray as xr

from ._library import Arena, Array, CData, decode, encode, ffi, lib, view
from .errors import Refused, call, create, warn
from .system import Path, System

TableLike: TypeAlias = Path | Mapping[str, npt.ArrayLike] | xr.Dataset | pd.DataFrame


@dataclass(frozen=True)
class Table:
    pointer: CData
    first_date: float  # in seconds since 1970; NaN if the times are plain numbers

    @property
    def times(self) -> Array:
        return view(self.pointer.times, self.pointer.row_count)


def check_same_start(inputs: Table | None, other: Table) -> None:
    if inputs and abs(inputs.first_date - other.first_date) > 0:
        raise Refused("the inputs and the other table must start at the same date, which is time 0")


def _read(function: CData, path: Path, *system: CData) -> Table:
    pointer = create(function, lib.qd_table_free, encode(path), *system)
    if note := decode(lib.qd_table_note(pointer)):
        warn(f"{os.fsdecode(path)}: {note}")
    return Table(pointer, lib.qd_table_first_date(pointer))


def _match(heading: str, column: object, system: System) -> CData:
    """What the heading stands for, in the unit that it or the column's attributes give."""
    match = ffi.new("qd_column *")
    call(lib.qd_match_heading, system.pointer, encode(heading), match)
    if unit := getattr(column, "attrs", {}).get("units"):
        if decode(match.unit) not in ("", unit):
            raise Refused(f"the column {heading} has the attribute units = {unit!r}")
        match.unit = encode(str(unit))[: len(match.unit) - 1] + b"\0"
    return match


def _convert(match: CData, values: npt.ArrayLike, system: System) -> Array:
    copy = np.array(values, float, order="C")
    numbers = ffi.from_buffer("double[]", copy)
    call(lib.qd_convert_column, system.pointer, match, numbers, copy.size)
    if note := decode(match.note):
        warn(f"the table: {note}")
    return copy


def _times(heading: str, times: object, system: System) -> tuple[Array, float]:
    """Dates count from the earliest, which is returned too."""
    array, match = np.asarray(times), _match(heading, times, system)
    if array.ndim != 1 or not array.size:
        raise Refused(f"the times must be a list of one or more, not of the shape {array.shape}")
    match.is_time = True
    if array.dtype.kind not in "mM" and not hasattr(array[0], "isoformat"):
        return _convert(match, _numbers("time", times), system), math.nan
    index, match.is_dated = pd.Index(array), True
    if index.dtype.kind == "m":
        return _convert(match, index.total_seconds(), system), math.nan
    return _convert(match, (index - index.min()).total_seconds(), system), index.min().timestamp()


def _named(table: Any) -> dict[str, Any]:
    if isinstance(table, pd.Series):
        table = table.to_frame()
    if not hasattr(table, "items"):
        raise TypeError(f"a table is a path, a DataFrame, a Dataset or a dict, not {table!r:.80}")
    columns = {str(name): column for name, column in table.items()}
    if len(columns) < len(table.keys()):
        raise Refused("the table has two columns of the same name")
    return columns


def _is_index_of_times(index: pd.Index, system: System) -> bool:
    """Whole numbers without a name are what a filter leaves of the rows' numbers."""
    if index.dtype.kind in "mM" or index.inferred_type in ("date", "datetime"):
        return True
    if index.name is None:
        return bool(index.dtype.kind == "f")
    return bool(_match(str(index.name), None, system).is_time)


def _split(table: Any, system: System) -> tuple[str, object, dict[str, Any]]:
    """The heading of the times, the times, and the other columns. "time" itself comes first, then
    the table's own axis, and then a heading such as "t" or "time (h)"."""
    columns = _named(table)
    for name in columns:
        if name.lower() == "time":
            return name, columns.pop(name), columns
    if isinstance(table, xr.Dataset) and "time" in table.coords:
        return "time", table["time"], {k: v.transpose("time", ...) for k, v in columns.items()}
    names = [name for name in columns if _match(name, None, system).is_time]
    index = table.index if isinstance(table, pd.DataFrame | pd.Series) else None
    if index is not None and (index.name or not names) and _is_index_of_times(index, system):
        return str(index.name), index, columns
    if len(names) > 1:
        raise Refused(f"the times may be any of {', '.join(names)}; name one column time")
    if not names:
        raise Refused("the table has no column named time, nor an index of that name or of dates")
    return names[0], columns.pop(names[0]), columns


def _numbers(name: str, column: Any) -> Array:
    """What is missing or masked gives NaN."""
    try:
        if (dtype := np.asarray(column).dtype).kind in "mMc":
            raise TypeError(f"it has {dtype}")
        if isinstance(column, pd.Series):
            return np.asarray(column.to_numpy(float, na_value=math.nan))
        if isinstance(column, np.ma.MaskedArray):
            return np.where(column.mask, math.nan, np.asarray(column, float))
        return np.asarray(column, float)
    except (TypeError, ValueError) as fault:
        raise Refused(f"the column of {name} is not all numbers: {fault}") from None


def _expand(name: str, values: Array, system: System) -> dict[str, Array]:
    """A column for each element."""
    found = system.require(name)
    if values.ndim == 1:
        return {name: values}
    if values.ndim == 0 or values.shape[1:] != found.shape:
        raise Refused(f"{name} needs rows of the shape {found.shape}, but has {values.shape}")
    return dict(zip(found.names(), values.reshape(len(values), -1).T, strict=True))


def _make(times: Array | None, columns: Mapping[str, Array], first_date: float) -> Table:
    lengths = {name: len(column) for name, column in columns.items()}
    if times is not None:
        lengths["time"] = len(times)
    if len(set(lengths.values())) != 1:
        raise Refused(f"a table needs columns that are equally long, not {lengths}")
    arena = Arena()
    table = arena.new("qd_table *")
    table.row_count, table.column_count = max(lengths.values()), len(columns)
    table.names = arena.texts(columns)
    table.times = arena.numbers([] if times is None else times)
    table.values = arena.numbers(np.transpose(list(columns.values())))
    return Table(arena.lend(table), first_date)


def _is_numeric(column: Any) -> bool:
    return bool(pd.api.types.is_numeric_dtype(getattr(column, "dtype", np.asarray(column).dtype)))


def _columns(given: Mapping[str, Any], system: System) -> tuple[dict[str, Array], list[str]]:
    """The model's columns, and the headings of the others that hold numbers. A heading in the
    model's own spelling displaces one in another case, such as V beside v."""
    matches = {heading: _match(heading, column, system) for heading, column in given.items()}
    exact = {decode(match.name) for match in matches.values() if not match.differs_in_case}
    columns: dict[str, Array] = {}
    strangers = []
    for heading, match in matches.items():
        name = decode(match.name)
        if name and not (match.differs_in_case and name in exact):
            more = _expand(name, _convert(match, _numbers(name, given[heading]), system), system)
            if more.keys() & columns.keys():
                raise Refused(f"the table has two columns for {name}")
            columns |= more
        elif _is_numeric(given[heading]):
            strangers.append(heading)
    return columns, strangers


def _timed(table: TableLike, system: System) -> tuple[Array, dict[str, Array], float, list[str]]:
    """The times, the model's columns, the first date, and the other columns that hold numbers."""
    heading, times, given = _split(table, system)
    instants, first_date = _times(heading, times, system)
    columns, strangers = _columns(given, system)
    return instants, columns, first_date, strangers


def read_series(table: TableLike, system: System) -> Table:
    if isinstance(table, str | os.PathLike):
        return _read(lib.qd_table_read, table, system.pointer)
    return _make(*_timed(table, system)[:3])


def read_measurements(table: TableLike, system: System) -> Table:
    if isinstance(table, str | os.PathLike):
        return _read(lib.qd_table_read_measurements, table, system.pointer)
    instants, columns, first_date, strangers = _timed(table, system)
    if strangers:
        warn(f"{system.name} has nothing named {', '.join(strangers)}, which is left out")
    if not np.isfinite(instants).all() or any(np.isinf(each).any() for each in columns.values()):
        raise Refused("a measurement has no time, or is infinite")
    order = np.argsort(instants, kind="stable")
    in_order = {k: v[order] if len(v) == len(order) else v for k, v in columns.items()}
    return _make(instants[order], in_order, first_date)


def read_cases(table: TableLike, system: System) -> Table:
    if isinstance(table, str | os.PathLike):
        return _read(lib.qd_table_read_cases, table, system.pointer)
    columns, strangers = _columns(_named(table), system)
    if strangers:
        system.require(strangers[0])  # which says why not
    return _make(None, columns, math.nan)


def read_times(times: Path | npt.ArrayLike, system: System) -> Table:
    if isinstance(times, str | os.PathLike):
        return _read(lib.qd_table_read_times, times, system.pointer)
    instants, first_date = _times(str(getattr(times, "name", "time")), times, system)
    return _make(instants, {}, first_date)
