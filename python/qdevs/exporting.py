"""Writing a model as an FMU."""

import math

from ._library import decode, encode, ffi, lib
from .errors import call, warn
from .progress import Progress, watch
from .settings import Job
from .system import Path


def export_fmu(job: Job, path: Path, version: int) -> None:
    job.refuse("export_fmu", "inputs", "times", "record", "threads")
    source, settings, summary = job.system.source.pointer(), job.settings, ffi.new("qd_summary *")
    with Progress(job.display) as progress, watch(settings, lambda _: progress.show(math.nan)):
        options = ffi.new(
            "qd_fmu_options *", (version, job.choices, settings.keep_going, settings.context)
        )
        call(lib.qd_export_fmu, source, options, encode(path), summary)
    warn(decode(summary.warning))
