"""Loading a model, and all that can be done with one."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import count, takewhile
from typing import Any, TextIO, Unpack

import numpy.typing as npt
import xarray as xr

from . import comparing, exporting, fitting, running, summarizing, sweeping
from ._library import decode, lib
from .coupled import Builder, Coupled
from .instance import Instance
from .settings import Job, Settings
from .simulation import Simulation
from .system import Path, Source, System, Values
from .tables import TableLike
from .variables import Variable


class Model:
    """Made by load(). It is constant, so threads may share it.

    Every method takes `set`, a mapping from the names of parameters and start values to numbers,
    arrays, enumerations' literals or strings, and those of the Settings that apply to it.
    """

    def __init__(self, system: System) -> None:
        self._system = system

    def __repr__(self) -> str:
        return f"<qdevs.Model {self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        """Another process loads it again."""
        return _load, (self._system.source,)

    @property
    def name(self) -> str:
        return self._system.name

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        return {variable.name: variable for variable in self._system.declared()}

    def run(self, *, set: Values | None = None, **settings: Unpack[Settings]) -> xr.Dataset:
        """Simulates from start to stop, and checks the accuracy."""
        with self._system.context:
            return running.run(Job(*self._system.prepare(set), settings))

    def summary(
        self,
        window: tuple[float, float] | None = None,
        *,
        fundamental: float = 0,
        harmonics: int = 0,
        set: Values | None = None,
        **settings: Unpack[Settings],
    ) -> xr.Dataset:
        """Runs, and gives each variable's mean, RMS and extremes over the `window` of time. With a
        `fundamental` frequency, that is cut to whole periods, and there are `harmonics` too."""
        wanted = summarizing.plan(window, fundamental, harmonics)
        with self._system.context:
            return summarizing.summarize(Job(*self._system.prepare(set), settings), wanted)

    def export_fmu(
        self, path: Path, *, fmi: int = 2, set: Values | None = None, **settings: Unpack[Settings]
    ) -> None:
        """Writes a model in Modelica as a co-simulation FMU, which holds its text."""
        with self._system.context:
            exporting.export_fmu(Job(self._system.with_values(set), {}, settings), path, fmi)

    def sweep(
        self,
        vary: Mapping[str, npt.ArrayLike] | None = None,
        *,
        spans: Mapping[str, tuple[float, float]] | None = None,
        samples: int = 0,
        cases: TableLike | None = None,
        seeds: int = 0,
        reference: TableLike | None = None,
        set: Values | None = None,
        **settings: Unpack[Settings],
    ) -> xr.Dataset:
        """Runs every combination of the rows of `cases`, the lists of `vary`, Latin hypercube
        `samples` of the `spans`, and `seeds`. With a `reference`, each case gets a misfit."""
        with self._system.context:
            job = Job(self._system.with_values(set), {}, settings)
            options = sweeping.plan(job, vary or {}, spans or {}, samples, cases, seeds, reference)
            return sweeping.sweep(job, options)

    def compare(
        self,
        methods: Sequence[str] | None = None,
        *,
        tolerances: npt.ArrayLike | None = None,
        reference: TableLike | None = None,
        budget: float | None = None,
        set: Values | None = None,
        **settings: Unpack[Settings],
    ) -> xr.Dataset:
        """Measures the error and the cost of methods, each at several values of rtol."""
        with self._system.context:
            job = Job(self._system.with_values(set), {}, settings)
            return comparing.compare(job, methods, tolerances, reference, budget)

    def fit(
        self,
        reference: TableLike | list[TableLike],
        vary: Mapping[str, tuple[float, float]],
        *,
        sigma: Mapping[str, fitting.Sigma] | None = None,
        starts: int = 0,
        set: Values | None = None,
        **settings: Unpack[Settings],
    ) -> fitting.Fit:
        """Finds the values, between the bounds of `vary`, that best fit the measurements.

        A list of references is several experiments, and `inputs` may then be a list too. A `sigma`
        is a column's standard deviation: absolute, or a pair of an absolute and a relative part.
        """
        references = reference if isinstance(reference, list) else [reference]
        inputs: Any = settings.pop("inputs") if isinstance(settings.get("inputs"), list) else []
        with self._system.context:
            job = Job(self._system.with_values(set), {}, settings)
            options = fitting.plan(job, references, inputs, vary, sigma or {}, starts)
            return fitting.fit(job, options)

    def instance(self, *, set: Values | None = None, **settings: Unpack[Settings]) -> Instance:
        """For stepping a model of equations."""
        return Instance(Job(*self._system.prepare(set), settings))

    def simulation(
        self,
        *,
        trace: TextIO | None = None,
        set: Values | None = None,
        **settings: Unpack[Settings],
    ) -> Simulation:
        """For stepping a Coupled model. `trace` gets a line for each message and transition."""
        with self._system.context:
            return Simulation(Job(self._system.with_values(set), {}, settings), trace)


def load(
    source: Path | Coupled | Callable[..., Coupled] | None = None,
    *,
    text: str | None = None,
    model: str | None = None,
    files: Sequence[Path] = (),
    libraries: Sequence[Path] = (),
    set: Values | None = None,
) -> Model:
    """Loads a model from a file, a package folder, a library's class of that name, or `text`.

    The source may also be a Coupled, or a function that returns one, whose arguments with numbers
    for defaults are then the model's parameters. `model` chooses a class, `files` are further
    files to read, `libraries` are folders to search first, and `set` holds for every run.
    """
    builder = None
    if isinstance(source, Coupled) or callable(source):
        builder = Builder(source)
        source = builder.name
    if (source is None and text is None) or (builder and text is not None):
        raise TypeError("load() needs either a source or a text")
    if text is None and isinstance(source, str) and source.rstrip().endswith(";"):
        raise TypeError("load() takes Modelica text as text=")
    path = _lasting(source) if source and text is None and not builder else source or "text"
    given = Source(path, text, builder, model, _paths(files), _paths(libraries))
    return _load(given.with_values(set or {}))


def _load(source: Source) -> Model:
    with source.context:
        return Model(System(source))


def _lasting(path: Path) -> Path:
    """A variant is read later, when the current folder may be another."""
    return os.path.abspath(path) if os.path.exists(path) else path


def _paths(paths: Sequence[Path]) -> list[Path]:
    return [_lasting(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def methods() -> list[str]:
    """The names that `method` takes."""
    return list(takewhile(bool, (decode(lib.qd_method_name(index)) for index in count())))
