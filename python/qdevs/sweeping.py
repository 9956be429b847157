"""Many cases, on threads and into memory."""

import itertools
import os
from collections.abc import Hashable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import numpy.typing as npt
import xarray as xr

from . import datasets, tables
from ._library import Array, CData, decode, ffi, lib, view
from .errors import Refused, call, create, warn
from .progress import PERIOD, Progress, watch
from .settings import Job, whole


def _list(job: Job, name: str, values: npt.ArrayLike) -> dict[str, object]:
    if np.ndim(values) != 1:
        raise Refused(f"{name} must be varied over a list of numbers")
    numbers = job.arena.numbers(values)
    return {"kind": lib.QD_LIST, "values": numbers, "count": len(numbers)}


def plan(
    job: Job,
    vary: Mapping[str, npt.ArrayLike],
    spans: Mapping[str, tuple[float, float]],
    samples: int,
    cases: tables.TableLike | None,
    seeds: int,
    reference: tables.TableLike | None,
) -> CData:
    arena = job.arena
    factors = [{"name": arena.text(k), **_list(job, k, values)} for k, values in vary.items()]
    for name, (low, high) in spans.items():
        factors.append({"name": arena.text(name), "kind": lib.QD_SPAN, "from": low, "to": high})
    options = arena.new("qd_sweep_options *")
    options.factors, options.factor_count = arena.new("qd_factor[]", factors), len(factors)
    options.samples, options.seeds = whole("samples", samples), whole("seeds", seeds)
    if cases is not None:
        options.cases = arena.keep(tables.read_cases(cases, job.system)).pointer
    if reference is not None:
        job.refuse("a sweep with a reference", "times", "interval")
        options.reference = job.measurements(reference).pointer
    options.keeps_stop, options.keeps_record = "stop" in job.given, "record" in job.given
    return options


def _run_cases(job: Job, ensemble: CData, records: Array, interruption: CData) -> None:
    """The caller's thread only waits, so that it sees Ctrl-C."""
    count, size = records.shape
    memory, tickets, taken = ffi.from_buffer("double[]", records), itertools.count(), 0

    def work() -> None:
        nonlocal taken
        while (index := next(tickets)) < count:
            taken = max(taken, index)
            call(lib.qd_ensemble_run, ensemble, index, memory + index * size)

    threads = min(job.given.get("threads") or len(os.sched_getaffinity(0)), count)
    with Progress(job.display) as progress, ThreadPoolExecutor(threads) as pool:
        try:
            running = {pool.submit(work) for _ in range(threads)}
            while running:
                ended, running = wait(running, PERIOD, FIRST_EXCEPTION)
                for worker in ended:
                    worker.result()
                progress.show(taken / count if running else 1)
        finally:
            tickets = itertools.count(count)
            lib.qd_watch_interrupt(interruption, True)


def _facts(places: CData, records: Array) -> dict[Hashable, Any]:
    def column(place: int) -> Array:
        return records[:, place // records.itemsize]

    facts: dict[Hashable, Any] = {
        f"run-{name}": ("run", column(getattr(places, name)).astype(int))
        for name in ("seed", "status", "steps", "events")
    }
    texts = ffi.from_buffer(records) + places.reason
    reasons = [decode(texts + start) for start in range(0, records.nbytes, records.strides[0])]
    facts["run-end"] = (
        "run",
        column(places.end),
        {"units": decode(places.layout.settings.time_unit)},
    )
    facts["run-reason"] = ("run", np.array(reasons, object))
    return facts


def _dataset(cases: CData, places: CData, records: Array) -> xr.Dataset:
    """The variables are views of the records, so a large sweep is in memory only once."""
    layout, count = places.layout, len(records)
    last, rows = (records[:, place // records.itemsize :] for place in (places.last, places.rows))
    coordinates: dict[Hashable, Any] = {
        "run": np.arange(count),
        "time": datasets.time_coordinate(
            view(places.times, layout.row_count), layout.settings.time_unit
        ),
    }
    data: dict[Hashable, Any] = {}
    for each in datasets.columns_of(layout):
        name, first, end = each.variable.name, each.place.start, each.place.stop
        block = rows[:, first * layout.row_count : end * layout.row_count]
        values = block.reshape(count, layout.row_count, end - first)
        data["%72un" if name == "run" else name] = each.shaped(("run", "time"), values)
        data[f"{name}-last"] = each.shaped(("run",), last[:, each.place])
        coordinates.update(each.subscripts.items())
    for index in range(cases.name_count):
        name = decode(cases.names[index])
        values = records[:, places.values // records.itemsize + index]
        coordinates[f"{name}-start" if name in data or name == "run" else name] = ("run", values)
    if cases.reference:
        data["run-misfit"] = ("run", records[:, places.misfit // records.itemsize])
    return xr.Dataset(data | _facts(places, records), coordinates, {"model": decode(layout.model)})


def _report(result: xr.Dataset) -> None:
    reasons, has_failed = result["run-reason"].values, result["run-status"].values != 0
    for verb, chosen in ("failed", has_failed), ("warned", ~has_failed & (reasons != "")):
        if chosen.any():
            first = chosen.argmax()
            warn(f"{chosen.sum()} of {len(chosen)} cases {verb}; run {first}: {reasons[first]}")


def sweep(job: Job, options: CData) -> xr.Dataset:
    system, interruption = job.system, watch(job.settings, None)
    arguments = system.loader, system.pointer, job.settings, options
    planned = create(lib.qd_sweep_new, lib.qd_sweep_free, *arguments)
    cases = lib.qd_sweep_cases(planned)
    with create(lib.qd_ensemble_new, lib.qd_ensemble_free, cases) as ensemble:
        places = lib.qd_ensemble_records(ensemble)
        job.settings.stop = places.layout.settings.stop
        job.note_inputs([decode(cases.names[i]) for i in range(cases.name_count)])
        numbers = lib.qd_ensemble_record_size(ensemble) // ffi.sizeof("double")
        records = np.zeros((cases.count, numbers))
        _run_cases(job, ensemble, records, interruption)
        result = _dataset(cases, places, records)
    _report(result)
    return result
