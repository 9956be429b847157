"""A run in a few numbers, from its exact segments."""

import math
import os
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from . import running
from ._library import CData, decode, ffi, lib, view
from .errors import Refused, create, warn
from .settings import Job, whole

_FIGURES = ("mean", "rms", "least", "least_at", "greatest", "greatest_at")


def plan(window: tuple[float, float] | None, fundamental: float, harmonics: int) -> CData:
    start, stop = window or (-math.inf, math.inf)
    if not start < stop:
        raise Refused(f"the window from {start} to {stop} is empty")
    if harmonics and not fundamental:
        raise Refused("harmonics need a fundamental frequency")
    wanted = ffi.new("qd_window *", {"start": start, "stop": stop, "fundamental": fundamental})
    wanted.harmonic_count = whole("harmonics", harmonics)
    return wanted


def _present(summary: CData) -> xr.Dataset:
    columns = [summary.columns[i] for i in range(summary.column_count)]
    result = xr.Dataset(
        {name: ("name", [getattr(each, name) for each in columns]) for name in _FIGURES},
        {"name": [decode(each.name) for each in columns]},
        {"start": summary.start, "stop": summary.stop},
    )
    result["exact"] = "name", [each.is_exact for each in columns]
    result.coords["unit"] = "name", [decode(each.unit) for each in columns]
    if count := summary.harmonic_count:
        pairs = np.reshape([view(each.harmonics, count, 2) for each in columns], (-1, count, 2))
        result.coords["order"] = np.arange(1, count + 1)
        result["amplitude"] = ("name", "order"), pairs[..., 0]
        result["phase"] = ("name", "order"), pairs[..., 1]
        result["distortion"] = "name", [each.distortion for each in columns]
    if linear := [decode(each.name) for each in columns if not each.is_exact]:
        warn(f"{linear[0]} has no exact segments, so it is taken as linear between the rows")
    return result


def summarize(job: Job, window: CData) -> xr.Dataset:
    """The segments go through a file, since a long run has more than memory holds."""
    with TemporaryDirectory(prefix="qdevs-") as folder:
        path = job.arena.text(os.path.join(folder, "run.h5"))
        options = ffi.new("qd_writer_options *", {"exact": True})
        with create(lib.qd_writer_new, lib.qd_writer_free, path, options) as writer:
            running.record(job, lib.qd_writer_recorder(writer), ffi.new("qd_summary *"))
        with (
            create(lib.qd_result_open, lib.qd_result_close, path) as result,
            create(lib.qd_summarize, lib.qd_window_summary_free, result, window) as summary,
        ):
            return _present(summary)
