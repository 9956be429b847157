import io
import math
import os
import signal
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import qdevs
from qdevs import parts


class Clock(qdevs.Atomic):
    outputs = {"tick": None, "count": int, "note": dict}
    probes = {"count": ""}

    def __init__(self, period=1.0):
        self.period, self.count = period, 0

    def time_advance(self):
        return self.period

    def output(self):
        yield from [("tick", None), ("count", self.count), ("note", {"at": self.now})]

    def internal(self):
        self.count += 1


class Log(qdevs.Atomic):
    inputs = {"count": int, "note": dict, "signal": qdevs.Trajectory}

    def start(self):
        self.entries = []

    def external(self, elapsed, inputs):
        self.entries.append((elapsed, inputs))


class Server(qdevs.Atomic):
    inputs = {"in": qdevs.Job}
    outputs = {"out": qdevs.Job}

    def __init__(self, service):
        self.service, self.jobs, self.left = service, [], math.inf

    def time_advance(self):
        return self.left

    def output(self):
        return {"out": self.jobs[0]}

    def internal(self):
        del self.jobs[0]
        self.left = self.draw(self.service) if self.jobs else math.inf

    def external(self, elapsed, inputs):
        self.left = self.left - elapsed if self.jobs else self.draw(self.service)
        self.jobs += inputs["in"]


def coupled(components, *couplings, **options):
    model = qdevs.Coupled(**options)
    for name, component in components.items():
        model.add(name, component)
    for coupling in couplings:
        model.couple(*coupling.split(" -> "))
    return model


def shop(rate=0.5):
    return coupled(
        {
            "door": parts.generator(parts.exponential(1 / rate)),
            "till": Server(parts.exponential(1)),
            "stay": parts.statistics(),
        },
        "door.out -> till.in",
        "till.out -> stay.in",
    )


def test_a_queue_has_the_mean_stay_of_theory():
    result = qdevs.load(shop).sweep({"rate": [0.25, 0.5]}, stop=12000)
    assert_allclose(result["stay.mean-last"], 1 / (1 - result.rate), 0.1)


def test_a_run_repeats_with_its_seed():
    model = qdevs.load(shop)
    a, b, c = (model.run(stop=50, seed=seed, set={"rate": 0.7}) for seed in (1, 1, 2))
    assert a.equals(b) and not a.equals(c)


def test_messages_pass_through_nested_models():
    inner = coupled({"clock": Clock(2)}, "clock.note -> note", outputs={"note": dict})
    top = coupled(
        {"inner": inner, "clock": Clock(2), "log": Log()},
        "inner.note -> log.note",
        "clock.count -> log.count",
        "inner.note -> seen",
        "given -> log.note",
        inputs={"given": dict},
        outputs={"seen": dict},
    )
    trace = io.StringIO()
    simulation = qdevs.load(top).simulation(trace=trace)
    simulation.inject("given", {"from": "outside"}, 0.5)
    simulation.advance(3)
    assert simulation["log"].entries == [
        (0.5, {"note": [{"from": "outside"}]}),
        (1.5, {"note": [{"at": 2}], "count": [0]}),
    ]
    assert simulation.outputs == [(2, "seen", {"at": 2})]
    assert (simulation.time, simulation.next_time, simulation["inner.clock.count"]) == (3, 4, 1)
    assert "Clock(period=2, count=1)" in trace.getvalue()
    assert top.components["clock"].count == 0


def test_select_makes_a_model_classic():
    components = {"a": Clock(), "b": Clock()}
    simulation = qdevs.load(coupled(components, select=max)).simulation()
    simulation.step()
    assert (simulation["a"].count, simulation["b"].count) == (0, 1)


class Controller(qdevs.Atomic):
    inputs = {"x": float}
    outputs = {"u": float}
    calls = 0

    def start(self):
        self.u = None

    def time_advance(self):
        return math.inf if self.u is None else 0

    def external(self, elapsed, inputs):
        Controller.calls += 1
        self.u = 2 * (1 - inputs["x"][-1])

    def output(self):
        return {"u": self.u}

    def internal(self):
        self.u = None


def test_an_atomic_controls_equations_and_the_check_has_no_side_effects(lag):
    loop = coupled(
        {"plant": lag, "sensor": parts.sampler(0.25), "controller": Controller()},
        "plant.x -> sensor.in",
        "sensor.out -> controller.x",
        "controller.u -> plant.u",
    )
    is_over = threading.Event()
    rival = threading.Thread(target=lambda: all(iter(lambda: not is_over.is_set(), False)))
    rival.start()  # which holds the interpreter's lock as the check forks
    try:
        result = qdevs.load(loop).run(times=np.arange(5) / 4, set={"plant.k": 3})
    finally:
        is_over.set()
    kept, x = np.exp(-3 * 0.25), [0.0]
    for _ in range(4):
        x.append(kept * x[-1] + (1 - kept) * 2 * (1 - x[-1]))
    assert_allclose(result["plant.x"], x, atol=1e-4)
    assert result.accuracy < 1e-3
    assert Controller.calls == 5


def test_an_atomic_reads_a_continuous_signal():
    model = coupled({"ramp": parts.ramp(2, offset=1), "log": Log()}, "ramp.out -> log.signal")
    simulation = qdevs.load(model).simulation()
    simulation.advance(0.5)
    assert_allclose(simulation["log"].entries[-1][1]["signal"][-1](0.5), 2)


def test_blocks_take_their_arguments_in_order():
    blocks = {
        "sine": parts.sine(2, 0.25, 0, 1),
        "step": parts.step(0.5, 1, 4),
        "pulse": parts.pulse(2, 0.5, first=0.75, low=-1, high=3),
        "sum": parts.sum([2, -1]),
        "gain": parts.gain(3),
        "limit": parts.saturation(0, 5),
        "root": parts.function("sqrt"),
        "late": parts.transport_delay(0.75, 9),
        "area": parts.integrator(1),
    }
    couplings = ["sine.out -> sum.in[0]", "step.out -> sum.in[1]", "gain.out -> limit.in"]
    couplings += [f"step.out -> {name}.in" for name in ("gain", "root", "late", "area")]
    result = qdevs.load(coupled(blocks, *couplings)).run(times=[1])
    assert_allclose([result[f"{name}.out"][0] for name in blocks], [3, 4, 3, 2, 12, 5, 2, 1, 3.5])


def test_discrete_parts_take_their_arguments_in_order():
    stations = {
        "door": parts.timetable([(1, 2.0, 0, 1), (1.5, 3.0, 0, 1), (2, 1.0, 0, 0)]),
        "fork": parts.router(2, "by_kind"),
        "line": parts.queue(5),
        "till": parts.server(2, by_value=True),
        "walk": parts.delay(1),
        "stay": parts.statistics(quantiles=[0.25]),
        "done": parts.counter(2),
        "lamp": parts.machine([("off", "on", "flip", None), ("on", "off", 5.0, "dark")]),
    }
    couplings = ["door.out -> fork.in", "fork.out[1] -> line.in", "line.out -> till.in"]
    couplings += ["till.ready -> line.next", "till.out -> walk.in", "walk.out -> stay.in"]
    couplings += ["walk.out -> done.in", "done.reached -> lamp.flip"]
    result = qdevs.load(coupled(stations, *couplings)).run(times=[13, 18])
    assert (result["stay.min"][0], result["stay.max"][0]) == (5, 10.5)
    assert result["lamp.state"].values.tolist() == [1, 0]


def test_production_parts_take_their_arguments_in_order():
    stations = {
        "door": parts.timetable([(1,), (1,), (1,)]),
        "crew": parts.resource(3, needs=[2]),
        "press": parts.server(2, uptime=3, repair=10, fails_only_when_busy=True),
        "rack": parts.batcher(4, least=2, patience=30, places=1),
        "oven": parts.delay(5),
        "stay": parts.statistics(),
    }
    couplings = ["door.out -> crew.in[0]", "crew.out[0] -> press.in", "press.out -> rack.in"]
    couplings += ["press.out -> crew.release[0]", "rack.out -> oven.in", "oven.out -> rack.done"]
    result = qdevs.load(coupled(stations, *couplings, "rack.jobs -> stay.in")).run(times=[60])
    assert (result["stay.min"][0], result["stay.max"][0]) == (15 + 5 - 1, 17 + 30 + 5 - 1)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"internal": lambda self: 1 / 0}, "t = 1, a: ZeroDivisionError"),
        ({"output": lambda self: {"tock": 1}}, "no output 'tock'"),
        ({"output": lambda self: {"count": 0.5}}, "TypeError"),
        ({"time_advance": lambda self: None}, "TypeError"),
    ],
)
def test_an_exception_stops_the_run_and_is_its_cause(members, words):
    model = qdevs.load(coupled({"a": type("Faulty", (Clock,), members)()}))
    with pytest.raises(qdevs.Stopped, match=words) as caught:
        model.run(stop=2)
    assert caught.value.__cause__.__traceback__


def test_faults_of_probes_and_couplings_are_raised():
    with pytest.raises(AttributeError, match="lost"):
        qdevs.load(coupled({"a": type("Faulty", (Clock,), {"probes": {"lost": ""}})()})).run()
    for coupling, words in ("a.tick -> b.count", "void"), ("a.count -> c.count", "no component c"):
        with pytest.raises(qdevs.Refused, match=words):
            qdevs.load(coupled({"a": Clock(), "b": Log()}, coupling))


def test_ctrl_c_ends_a_run_of_atomics():
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        qdevs.load(coupled({"a": Clock()})).run(stop=1e12)
