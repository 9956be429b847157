"""The library's ready-made components, for Coupled.add(), and its probability distributions.

Their ports, probes and arguments are those of the C functions qd_add_NAME and qd_NAME.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ._library import Arena, CData, encode, ffi, lib


@dataclass(frozen=True)
class Part:
    function: CData
    arguments: tuple[object, ...]
    arena: Arena | None = None


class Distribution:
    def __init__(self, name: str, *parameters: float) -> None:
        self._arguments = name, *parameters
        self.value = getattr(lib, f"qd_{name}")(*parameters)

    def __reduce__(self) -> tuple[object, ...]:
        return Distribution, self._arguments

    def __repr__(self) -> str:
        return f"{self._arguments[0]}({', '.join(map(str, self._arguments[1:]))})"


Random: TypeAlias = Distribution | float


def _random(value: Random) -> CData:
    return value.value if isinstance(value, Distribution) else lib.qd_fixed(value)


def uniform(low: float, high: float) -> Distribution:
    return Distribution("uniform", low, high)


def triangular(low: float, mode: float, high: float) -> Distribution:
    return Distribution("triangular", low, mode, high)


def exponential(mean: float) -> Distribution:
    return Distribution("exponential", mean)


def normal(mean: float, deviation: float) -> Distribution:
    return Distribution("normal", mean, deviation)


def lognormal(mean: float, deviation: float) -> Distribution:
    """Both are those of the logarithm."""
    return Distribution("lognormal", mean, deviation)


def gamma(shape: float, scale: float) -> Distribution:
    return Distribution("gamma", shape, scale)


def weibull(shape: float, scale: float) -> Distribution:
    return Distribution("weibull", shape, scale)


def pareto(shape: float, least: float) -> Distribution:
    return Distribution("pareto", shape, least)


def poisson(mean: float) -> Distribution:
    return Distribution("poisson", mean)


# ---- Jobs ----


def generator(
    interval: Random,
    *,
    first: float = 0,
    count: int = 0,
    value: Random = 0,
    priority: int = 0,
    kind: int = 0,
) -> Part:
    """ "out" sends each Job, its value as a float, and a signal. A count of 0 has no end."""
    fields = _random(interval), first, count, _random(value), priority, kind
    return Part(lib.qd_add_generator, (fields,))


def timetable(rows: Sequence[Sequence[float]]) -> Part:
    """A Job for each row of time and, if given, value, priority and kind."""
    table = ffi.new("qd_arrival[]", [tuple(row) for row in rows])
    return Part(lib.qd_add_timetable, (table, len(rows)))


def queue(capacity: int = 0, *, by_priority: bool = False) -> Part:
    """Takes jobs at "in", and sends one from "out" for each signal at "next"."""
    return Part(lib.qd_add_queue, ((capacity, by_priority),))


def server(
    service: Random,
    *,
    count: int = 1,
    by_value: bool = False,
    uptime: Random = 0,
    repair: Random = 0,
    fails_only_when_busy: bool = False,
    awaits_repair: bool = False,
) -> Part:
    """Serves the jobs at "in", and sends them from "out". "ready" signals each free place."""
    failures = _random(uptime), _random(repair), fails_only_when_busy, awaits_repair
    return Part(lib.qd_add_server, ((_random(service), count, by_value, *failures),))


def delay(duration: Random) -> Part:
    """A server with a place for every job."""
    return Part(lib.qd_add_delay, (_random(duration),))


def resource(count: int = 1, *, needs: Sequence[int] = (), by_priority: bool = False) -> Part:
    """Units that a job at "in" seizes until "release". With needs, each port is one per user."""
    arena = Arena()
    table = arena.keep(ffi.new("uint32_t[]", list(needs))) if needs else ffi.NULL
    return Part(lib.qd_add_resource, ((count, len(needs), table, by_priority),), arena)


def batcher(size: int, *, least: int = 0, patience: float = 0, places: int = 0) -> Part:
    """Sends the jobs at "in" from "out" as one. With places, "done" frees them at "jobs"."""
    return Part(lib.qd_add_batcher, ((size, least, patience, places),))


def router(
    count: int,
    routing: Literal["in_turn", "at_random", "by_kind", "least_loaded"] = "in_turn",
    weights: Sequence[float] | None = None,
) -> Part:
    """Passes each job from "in" to one of "out[0]", "out[1]" and so on."""
    if weights is not None and len(weights) != count:
        raise ValueError(f"a router of {count} outputs needs as many weights")
    arena = Arena()
    shares = ffi.NULL if weights is None else arena.numbers(weights)
    fields = count, getattr(lib, f"QD_{routing.upper()}"), shares
    return Part(lib.qd_add_router, (fields,), arena)


def counter(limit: int = 0) -> Part:
    """Counts what comes to "in". "reached" signals each multiple of the limit."""
    return Part(lib.qd_add_counter, (limit,))


def machine(rows: Sequence[tuple[str, str, str | float, str | None]]) -> Part:
    """A state machine. A row is: from, to, the input or the wait that takes it, any output."""
    arena = Arena()
    table = ffi.new("qd_machine_row[]", len(rows))
    for index, (source, target, cause, signal) in enumerate(rows):
        on, after = (cause, 0.0) if isinstance(cause, str) else (None, cause)
        table[index] = *map(arena.text, (source, target, on, signal)), after
    return Part(lib.qd_add_machine, (table, len(rows)), arena)


def statistics(
    *, over_time: bool = False, warm_up: float = 0, quantiles: Sequence[float] = ()
) -> Part:
    """Records "count", "mean", "deviation", "min", "max" and "p50" of the floats or jobs' ages."""
    fields = ffi.new("qd_statistics *", (over_time, warm_up, list(quantiles)))
    return Part(lib.qd_add_statistics, (fields[0],))


# ---- Blocks ----


def integrator(start: float = 0, *, nominal: float = 0, method: str | None = None) -> Part:
    """Integrates "in". A float or a signal at "reset" sets the state."""
    arena = Arena()
    return Part(lib.qd_add_integrator, ((start, nominal, arena.text(method)),), arena)


def sampler(period: float = 0) -> Part:
    """Sends "in" as a float at each multiple of the period, and at each signal at "trigger"."""
    return Part(lib.qd_add_sampler, (period,))


def transport_delay(duration: float, initial: float = 0) -> Part:
    """ "in" as it was that long before."""
    return Part(lib.qd_add_transport_delay, (duration, initial))


def gain(factor: float) -> Part:
    """A multiple of "in"."""
    return Part(lib.qd_add_gain, (factor,))


def sum(weights: Sequence[float] = (1, 1)) -> Part:
    """The weighted sum of "in[0]", "in[1]" and so on."""
    return Part(lib.qd_add_sum, (list(weights), len(weights)))


def product() -> Part:
    """ "in[0]" times "in[1]"."""
    return Part(lib.qd_add_product, ())


def function(name: str) -> Part:
    """Such as "sin" of "in", or "max" of "in[0]" and "in[1]"."""
    return Part(lib.qd_add_function, (encode(name),))


def saturation(low: float, high: float) -> Part:
    """ "in", kept between the limits."""
    return Part(lib.qd_add_saturation, (low, high))


def switch() -> Part:
    """ "in[1]" while "control" is not 0, and otherwise "in[0]"."""
    return Part(lib.qd_add_switch, ())


def comparator(threshold: float = 0) -> Part:
    """1 while "in" - "reference" is above the threshold. "rise" and "fall" signal the edges."""
    return Part(lib.qd_add_comparator, (threshold,))


def hysteresis(low: float, high: float) -> Part:
    """1 from when "in" - "reference" rises above `high` until it falls to `low`."""
    return Part(lib.qd_add_hysteresis, (low, high))


def pwm(period: float) -> Part:
    """1 for the share "in" of each period."""
    return Part(lib.qd_add_pwm, (period,))


def constant(value: float) -> Part:
    """Sends the value once."""
    return Part(lib.qd_add_constant, (value,))


def step(time: float, before: float = 0, after: float = 1) -> Part:
    """Changes once."""
    return Part(lib.qd_add_step, (time, before, after))


def ramp(slope: float, *, offset: float = 0, time: float = 0, duration: float = 0) -> Part:
    """Rises from `time` on. A duration of 0 has no end."""
    return Part(lib.qd_add_ramp, ((offset, slope, time, duration),))


def sine(amplitude: float = 1, frequency: float = 1, phase: float = 0, offset: float = 0) -> Part:
    """offset + amplitude * sin(2 pi frequency t + phase)"""
    return Part(lib.qd_add_sine, ((amplitude, frequency, phase, offset),))


def pulse(
    period: float, width: float, *, first: float = 0, low: float = 0, high: float = 1
) -> Part:
    """`high` for `width` from each time first + k * period."""
    return Part(lib.qd_add_pulse, ((period, width, first, low, high),))
