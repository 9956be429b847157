"""Which method to trust with a model, and which is fastest."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import xarray as xr

from . import datasets, tables
from ._library import CData, decode, lib, view
from .errors import create
from .progress import Progress, watch
from .settings import Job

_NUMBERS = ["rtol", "atol", "error", "mean_error", "within_trust", "events", "event_error"]
_COSTS = ["steps", "evaluations", "seconds"]


def _trials(comparison: CData) -> dict[Hashable, Any]:
    reference = comparison.reference
    trials = [comparison.trials[i] for i in range(comparison.trial_count)]
    lists = {name: [getattr(trial, name) for trial in trials] for name in _NUMBERS + _COSTS}
    lists["method"] = [decode(trial.method) for trial in trials]
    lists["failure"] = [decode(trial.failure) for trial in trials]
    lists["worst"] = [
        "" if it.failure or not reference.column_count else decode(reference.names[it.worst_column])
        for it in trials
    ]
    errors = np.full((len(trials), reference.row_count), math.nan)
    for row, trial in zip(errors, trials, strict=True):
        if trial.errors:
            row[:] = view(trial.errors, reference.row_count)
    data: dict[Hashable, Any] = {name: ("trial", values) for name, values in lists.items()}
    return data | {"error_by_time": (("trial", "time"), errors)}


def _dataset(comparison: CData, model: str) -> xr.Dataset:
    reference, data = comparison.reference, _trials(comparison)
    advice = [comparison.advice[i] for i in range(comparison.advice_count)]
    values = view(reference.values, reference.row_count, reference.column_count)
    data["reference"] = (("time", "column"), values.copy())
    data["fastest"] = ("accuracy", np.array([it.trial - comparison.trials for it in advice], int))
    coordinates = {
        "trial": np.arange(comparison.trial_count),
        "accuracy": [each.accuracy for each in advice],
        "time": datasets.time_coordinate(
            view(reference.times, reference.row_count), reference.time_unit
        ),
        "column": [decode(reference.names[i]) for i in range(reference.column_count)],
        "unit": ("column", [decode(reference.units[i]) for i in range(reference.column_count)]),
    }
    attributes = {
        "model": model,
        "note": decode(reference.note),
        "trust": reference.trust,
        "advice_by_mean": int(comparison.advice_by_mean),
    }
    return xr.Dataset(data, coordinates, attributes)


def compare(
    job: Job,
    methods: Sequence[str] | None,
    tolerances: npt.ArrayLike | None,
    reference: tables.TableLike | None,
    budget: float | None,
) -> xr.Dataset:
    job.refuse("compare", "method", "rtol", "accuracy")
    job.note_inputs()
    arena, options = job.arena, job.arena.new("qd_compare_options *")
    if methods is not None:
        names = methods.split(",") if isinstance(methods, str) else methods
        options.methods, options.method_count = arena.texts(names), len(names)
    if tolerances is not None:
        numbers = arena.numbers(tolerances)
        options.tolerances, options.tolerance_count = numbers, len(numbers)
    if reference is not None:
        data = arena.keep(tables.read_series(reference, job.system))
        tables.check_same_start(job.inputs, data)
        options.reference = data.pointer
    options.budget = budget or 0
    options.keeps_stop = "stop" in job.given or "times" in job.given
    arguments = job.system.pointer, job.settings, options
    with (
        Progress(job.display) as progress,
        watch(job.settings, lambda now: progress.show(math.nan)),
        create(lib.qd_compare, lib.qd_comparison_free, *arguments) as comparison,
    ):
        return _dataset(comparison, job.system.name)
