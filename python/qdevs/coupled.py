"""Coupled models, and building them for the kernel."""

import inspect
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from . import atomics, messages
from ._library import Arena, CData, encode, ffi, lib
from .errors import Error, Refused, callback, create
from .parts import Part

if TYPE_CHECKING:
    from .model import Model

Component: TypeAlias = "atomics.Atomic | Coupled | Part | Model"

ROOT = (0, 1)  # QD_ROOT, which the library does not export


class Coupled:
    """Components and the couplings between them. Pass it to qdevs.load() to run it.

    `select` makes the whole model one of Classic DEVS: it gets the names of the components that
    are imminent together, and returns the one that acts.
    """

    def __init__(
        self,
        name: str = "model",
        *,
        inputs: messages.Ports | None = None,
        outputs: messages.Ports | None = None,
        select: Callable[[Sequence[str]], str] | None = None,
    ) -> None:
        self.name, self.select = name, select
        self.inputs, self.outputs = dict(inputs or {}), dict(outputs or {})
        self.components: dict[str, Component] = {}
        self.couplings: list[tuple[str, str]] = []

    def add(self, name: str, component: Component) -> None:
        """An Atomic, one of qdevs.parts, a loaded model of equations, or another Coupled."""
        if name in self.components:
            raise Refused(f"{self.name} has a component named {name} already")
        self.components[name] = component

    def couple(self, source: str, target: str) -> None:
        """Each is "component.port", or the name of one of this model's own ports."""
        self.couplings.append((source, target))


@dataclass
class Build:
    """One building of a model, with all that the kernel's copy points to."""

    model: CData
    faults: atomics.Faults
    top: Coupled
    arena: Arena = field(default_factory=Arena)
    places: dict[str, tuple[CData, Component]] = field(default_factory=dict)  # by path

    def _add_equations(self, parent: CData, name: bytes, model: "Model") -> CData:
        if model._system.build:
            raise Refused(f"add the Coupled itself, not the model {model.name} loaded from it")
        loader = self.arena.keep(model._system.loader)
        system = create(lib.qd_load, None, loader, ffi.NULL, 0)
        return lib.qd_add_system(self.model, parent, name, system)

    def _add(self, parent: CData, name: bytes, component: Component) -> CData:
        if isinstance(component, atomics.Atomic):
            return atomics.add(self.model, parent, name, component, self.faults, self.arena)
        if isinstance(component, Part):
            return component.function(self.model, parent, name, *component.arguments)
        if isinstance(component, Coupled):
            return lib.qd_add_coupled(self.model, parent, name, *self._ports(component))
        if hasattr(component, "_system"):
            return self._add_equations(parent, name, component)
        raise TypeError(f"{component!r:.80} is no Atomic, part, Model or Coupled")

    def _ports(self, coupled: Coupled) -> list[CData]:
        return [messages.declare(each, self.arena) for each in (coupled.inputs, coupled.outputs)]

    def _set_select(
        self, own: CData, select: Callable[[Sequence[str]], str], names: dict[int, str]
    ) -> None:
        def choose(data: CData, children: CData, count: int) -> int:
            imminent = [names[children[i].number] for i in range(count)]
            try:
                return imminent.index(select(list(imminent)))
            except Exception as fault:
                self.faults.unreported = self.faults.unreported or fault
                return 0

        function = self.arena.keep(callback("qd_select_function", choose))
        lib.qd_set_select(self.model, own, function, ffi.NULL)

    def _fill(self, own: CData, coupled: Coupled, prefix: str) -> None:
        ids = {}
        for name, component in coupled.components.items():
            ids[name] = self._add(own, encode(name), component)
            self.places[prefix + name] = ids[name], component
            if isinstance(component, Coupled):
                self._fill(ids[name], component, f"{prefix}{name}.")

        def end(text: str) -> tuple[CData, bytes]:
            name, dot, port = text.partition(".")
            if dot and name not in ids:
                raise Refused(f"cannot couple {text}: {coupled.name} has no component {name}")
            return (ids[name], encode(port)) if dot else (own, encode(text))

        for source, target in coupled.couplings:
            lib.qd_couple(self.model, *end(source), *end(target))
        if coupled.select:
            self._set_select(own, coupled.select, {it.number: name for name, it in ids.items()})

    def complete(self) -> None:
        lib.qd_set_ports(self.model, *self._ports(self.top))
        self._fill(ROOT, self.top, "")


class Builder(AbstractContextManager[None]):
    """Builds a model whenever the library asks. Calls of the library are made within its context,
    which gives their failures the exceptions of the user's code as causes."""

    def __init__(self, source: Coupled | Callable[..., Coupled]) -> None:
        self._source = source
        self.name = (
            source.name if isinstance(source, Coupled) else getattr(source, "__name__", "model")
        )
        self._faults = atomics.Faults()
        # A thread is done with a case of a sweep or a fit before it builds the next.
        self._latest: dict[int, Build] = {}
        self.function = callback("qd_build_function", self._build)

    def __reduce__(self) -> tuple[object, ...]:
        return Builder, (self._source,)

    def _coupled(self, model: CData) -> Coupled:
        """The arguments of a function that default to numbers are the model's parameters."""
        if isinstance(self._source, Coupled):
            return self._source
        arguments = {}
        for name, parameter in inspect.signature(self._source).parameters.items():
            if isinstance(parameter.default, int | float):
                value = lib.qd_parameter(model, encode(name), parameter.default)
                own = type(parameter.default)(value)
                arguments[name] = own if own == value else value
        coupled = self._source(**arguments)
        if not isinstance(coupled, Coupled):
            raise TypeError(f"{self.name}() must return a Coupled, not {coupled!r:.80}")
        return coupled

    def _build(self, model: CData) -> None:
        try:
            build = Build(model, self._faults, self._coupled(model))
            self._latest[threading.get_ident()] = build
            build.complete()
        except Exception as fault:
            lib.qd_model_fail(model, lib.QD_REFUSED, b"%s", self._faults.note(fault))

    def take_latest(self) -> Build:
        """What this thread has just built, for a system that is to last."""
        return self._latest.pop(threading.get_ident())

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        faults = self._faults
        cause, unreported = faults.cause, faults.unreported
        faults.cause = faults.unreported = None
        if isinstance(exception, Error) and cause:
            exception.__cause__ = cause
        if unreported and not exception:
            raise unreported
