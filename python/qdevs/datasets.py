"""Recorded values as xarray Datasets, with the names and attributes of a result file."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ._library import Array, CData, decode, ffi, view
from .variables import Variable, describe


@dataclass(frozen=True)
class Columns:
    """The recorded elements of one variable."""

    variable: Variable
    place: slice  # in a row
    subscripts: dict[str, Any]  # the coordinates of each of its dimensions

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.subscripts.values()))

    def shaped(self, leading: tuple[str, ...], values: Any) -> xr.Variable:
        """`values` has the leading dimensions, and then one of its columns."""
        variable = self.variable
        attributes = {
            "long_name": variable.description or variable.name,
            "variability": variable.variability,
        }
        if variable.unit:
            attributes["units"] = variable.unit
        data = values.reshape(values.shape[:-1] + self.shape)
        return xr.Variable((*leading, *self.subscripts), data, attributes, fastpath=True)


def _subscripts(variable: Variable, selection: CData) -> dict[str, Any]:
    """Arrays of one size share a dimension, so that xarray combines them element by element."""
    if selection.count < selection.variable.size:
        elements = ffi.unpack(selection.elements, selection.count)
        return {f"{variable.name}-element": np.array(elements) + 1}
    return {
        f"{chr(ord('i') + axis)}-{extent}": np.arange(1, extent + 1)
        for axis, extent in enumerate(variable.shape)
    }


def columns_of(layout: CData) -> Iterator[Columns]:
    first = 0
    for index in range(layout.selection_count):
        selection = layout.selections[index]
        variable = describe(selection.variable)
        place = slice(first, first + selection.count)
        yield Columns(variable, place, _subscripts(variable, selection))
        first = place.stop


def time_coordinate(times: Array, unit: CData) -> xr.Variable:
    units = decode(unit) if unit else "s"
    return xr.IndexVariable("time", times.copy(), {"units": units, "long_name": "time"})


def summarize(summary: CData) -> dict[str, Any]:
    """Empty texts are left out."""
    accuracy = summary.accuracy
    facts = {
        "method_used": decode(summary.method),
        "method_reason": decode(summary.reason),
        "terminated": decode(summary.farewell),
        "warning": decode(summary.warning),
        "unchecked": decode(accuracy.unchecked),
        "complete": int(summary.complete),
        "steps": summary.steps,
        "evaluations": summary.evaluations,
        "events": summary.events,
        "end_time": summary.end_time,
        "simulate_seconds": summary.simulate_seconds,
        "slides": summary.sliding.count,
    }
    if accuracy.runs and not facts["unchecked"]:
        facts["accuracy"] = accuracy.estimate
        facts["accuracy_variable"] = decode(accuracy.variable)
        facts["accuracy_holds_until"] = accuracy.holds_until
        facts["rtol_used"] = accuracy.rtol
    return {name: fact for name, fact in facts.items() if fact != ""}


def of_run(collection: CData, summary: CData, time_unit: CData) -> xr.Dataset:
    layout = collection.layout
    rows = view(collection.values, layout.row_count, layout.column_count)
    coordinates = {"time": time_coordinate(view(collection.times, layout.row_count), time_unit)}
    data: dict[Hashable, xr.Variable] = {}
    for each in columns_of(layout):
        data[each.variable.name] = each.shaped(("time",), each.variable.typed(rows[:, each.place]))
        coordinates |= each.subscripts
    return xr.Dataset(data, coordinates, {"model": decode(layout.model), **summarize(summary)})
