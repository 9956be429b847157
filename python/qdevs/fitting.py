"""Fitting parameters to measurements."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import TypeAlias

import pandas as pd

from . import tables
from ._library import CData, decode, lib, view
from .errors import Refused, create, warn
from .progress import PERIOD, Progress, watch
from .settings import Job, whole

Sigma: TypeAlias = float | tuple[float, float]


@dataclass(frozen=True)
class Fit:
    best: dict[str, float]
    errors: dict[str, float]  # standard
    # By name: value, error, unit, determined, at_bound, and its rival in an equally good fit.
    parameters: pd.DataFrame = field(repr=False)
    correlations: pd.DataFrame = field(repr=False)
    # A row for each measurement: experiment, variable, time, measured, fitted and sigma.
    residuals: pd.DataFrame = field(repr=False)
    chi_square: float
    degrees_of_freedom: int
    misfit: float
    converged: bool
    runs: int


def _parameters(result: CData) -> pd.DataFrame:
    best = [result.best[i] for i in range(result.unknown_count)]
    return pd.DataFrame(
        [(x.value, x.error, decode(x.unit), x.is_determined, x.is_at_bound, x.rival) for x in best],
        [decode(each.name) for each in best],
        ["value", "error", "unit", "determined", "at_bound", "rival"],
    )


def _residuals(series: CData) -> pd.DataFrame:
    columns = {
        "experiment": decode(series.experiment),
        "variable": decode(series.name),
        "time": view(series.times, series.count),
        "measured": view(series.measured, series.count),
        "fitted": view(series.fitted, series.count),
        "sigma": view(series.sigmas, series.count),
    }
    return pd.DataFrame(columns, copy=True)


def _present(result: CData) -> Fit:
    parameters, count = _parameters(result), result.unknown_count
    names = parameters.index
    warn(decode(result.warning))
    if not result.has_converged:
        warn("the fit has not converged")
    if not parameters["determined"].all():
        warn(f"the data do not determine {', '.join(names[~parameters['determined']])}")
    if parameters["at_bound"].any():
        warn(f"the fit has ended on a bound of {', '.join(names[parameters['at_bound']])}")
    if parameters["rival"].notna().any():
        warn("the data cannot tell this fit from another, which is in the parameters' column rival")
    if result.starts > 1 and result.starts_at_best == 1:
        warn("only one start ended this low, so more starts may find a better fit")
    series = [_residuals(result.series[i]) for i in range(result.series_count)]
    return Fit(
        parameters["value"].to_dict(),
        parameters["error"].to_dict(),
        parameters,
        pd.DataFrame(view(result.correlations, count, count), names, names, copy=True),
        pd.concat(series, ignore_index=True),
        result.chi_square,
        result.degrees_of_freedom,
        result.misfit,
        result.has_converged,
        result.runs,
    )


def _experiments(
    job: Job, references: Sequence[tables.TableLike], inputs: Sequence[tables.TableLike]
) -> CData:
    if inputs and len(inputs) != len(references):
        raise Refused("give one table of inputs, or one for each reference")
    data = job.arena.new("qd_fit_data[]", len(references))
    for index, reference in enumerate(references):
        measured = job.measurements(reference)
        data[index].name = job.arena.text(f"reference {index + 1}")
        data[index].measurements = measured.pointer
        if inputs:
            driving = job.arena.keep(tables.read_series(inputs[index], job.system))
            tables.check_same_start(driving, measured)
            data[index].inputs = driving.pointer
    return data


def plan(
    job: Job,
    references: Sequence[tables.TableLike],
    inputs: Sequence[tables.TableLike],
    vary: Mapping[str, tuple[float, float]],
    sigma: Mapping[str, Sigma],
    starts: int,
) -> CData:
    job.refuse("fit", "times", "record")
    arena, options = job.arena, job.arena.new("qd_fit_options *")
    unknowns = [(arena.text(name), low, high) for name, (low, high) in vary.items()]
    sigmas = [(arena.text(k), *(v if isinstance(v, tuple) else (v, 0))) for k, v in sigma.items()]
    options.unknowns, options.unknown_count = arena.new("qd_fit_unknown[]", unknowns), len(vary)
    options.sigmas, options.sigma_count = arena.new("qd_fit_sigma[]", sigmas), len(sigma)
    options.data, options.data_count = _experiments(job, references, inputs), len(references)
    options.starts, options.keeps_stop = whole("starts", starts), "stop" in job.given
    if references and not inputs and not job.inputs:
        table = options.data[0].measurements
        job.note_inputs([*vary, *(decode(table.names[i]) for i in range(table.column_count))])
    return options


def fit(job: Job, options: CData) -> Fit:
    """The library asks whether to go on from any of its threads, and only the caller's sees
    Ctrl-C, so that one waits."""
    interruption = watch(job.settings, None)
    arguments = job.system.pointer, job.settings, options
    with Progress(job.display) as progress, ThreadPoolExecutor(1) as pool:
        try:
            fitting = pool.submit(create, lib.qd_fit, lib.qd_fit_free, *arguments)
            while wait([fitting], PERIOD).not_done:
                progress.show(math.nan)
        finally:
            lib.qd_watch_interrupt(interruption, True)
    with fitting.result() as result:
        return _present(result)
