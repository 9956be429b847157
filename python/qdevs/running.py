"""One run, into memory."""

import xarray as xr

from . import datasets
from ._library import CData, decode, ffi, lib, owned
from .errors import Stopped, call, warn
from .progress import Progress, watch
from .settings import Job


def record(job: Job, recorder: CData, summary: CData) -> None:
    job.note_inputs()
    settings = job.settings
    span = settings.stop - settings.start
    with (
        Progress(job.display) as progress,
        watch(settings, lambda now: progress.show((now - settings.start) / span)),
    ):
        call(lib.qd_run, job.system.pointer, settings, recorder, summary)
    warn(decode(summary.warning))
    warn(decode(summary.note))


def run(job: Job) -> xr.Dataset:
    summary, time_unit = ffi.new("qd_summary *"), job.settings.time_unit
    with owned(lib.qd_collector_new(), lib.qd_collector_free) as collector:
        rows = lib.qd_collected(collector)
        try:
            record(job, lib.qd_collector_recorder(collector), summary)
        except Stopped as stop:
            stop.result = datasets.of_run(rows, summary, time_unit)
            raise
        return datasets.of_run(rows, summary, time_unit)
