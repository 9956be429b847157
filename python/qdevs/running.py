"""One run, into memory."""

import xarray as xr

from . import datasets
from ._library import decode, ffi, lib, owned
from .errors import Stopped, call, warn
from .progress import Progress, watch
from .settings import Job


def run(job: Job) -> xr.Dataset:
    job.note_inputs()
    settings, summary = job.settings, ffi.new("qd_summary *")
    span = settings.stop - settings.start
    with owned(lib.qd_collector_new(), lib.qd_collector_free) as collector:
        recorder, rows = lib.qd_collector_recorder(collector), lib.qd_collected(collector)
        try:
            with (
                Progress(job.display) as progress,
                watch(settings, lambda now: progress.show((now - settings.start) / span)),
            ):
                call(lib.qd_run, job.system.pointer, settings, recorder, summary)
        except Stopped as stop:
            stop.result = datasets.of_run(rows, summary, settings.time_unit)
            raise
        warn(decode(summary.warning))
        warn(decode(summary.note))
        return datasets.of_run(rows, summary, settings.time_unit)
