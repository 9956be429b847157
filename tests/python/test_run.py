import enum
import gc
import os
import pickle
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import qdevs


def test_a_run_gives_a_dataset_with_units_and_writes_no_file(ball):
    result = ball.run(stop=1, set={"e": 0.9})
    assert_allclose(result.v[-1], 1.9 * np.sqrt(2 * 9.81) - 9.81)
    assert (result.h.units, result.time.units, result.h.long_name) == ("m", "s", "height")
    assert result.bounces.dtype == np.int64
    assert (result.events, result.complete, result.sizes["time"]) == (1, 1, 501)
    assert result.accuracy < 1e-3
    assert not os.listdir()


@pytest.mark.parametrize("record", ["*", "x[2]"])
def test_a_dataset_is_laid_out_as_the_commands_file(record, tmp_path):
    path = tmp_path / "m.mo"
    path.write_text("model m Real x[3], A[2, 3] = {x, -x}; equation der(x) = {1, 2, 3}; end m;")
    subprocess.run(["qdevs", "run", path, "--record", record], check=True)
    with xr.open_dataset("m.h5") as file:
        xr.testing.assert_equal(qdevs.load(path).run(record=record), file)


def test_rows_come_at_the_times_asked_for(ball, tmp_path):
    (tmp_path / "times.csv").write_text("time\n0.1\n0.4\n")
    for times in [0.1, 0.4], "times.csv", pd.to_timedelta([100, 400], "ms"):
        result = ball.run(times=times, record=["h"])
        assert list(result) == ["h"]
        assert_allclose(result.h, 1 - 9.81 / 2 * np.array([0.1, 0.4]) ** 2)


def test_arrays_of_any_size_are_set(decay):
    random = np.random.default_rng(17)
    for size in 2, 3, 2, 1:
        k, first = random.uniform(0.5, 2, (2, size))
        result = decay.run(set={"k": k, "x": first}, times=[1], accuracy=1e-6)
        assert_allclose(result.x[0], first * np.exp(-k), 1e-5)


def test_literals_and_strings_are_set(decay):
    for mode in "off", enum.Enum("Mode", "on off").off, 1:
        assert (decay.run(set={"mode": mode}).x == 1).all()
    assert decay.run(set={"label": 'say "hi"'}).marked.all()
    assert not decay.run(set={"label": "42"}).marked.any()


def test_a_value_lasts_for_one_run_unless_it_is_loaded(source):
    ball = qdevs.load(source / "examples/ball.mo", set={"h": 2})
    assert [ball.run(stop=0.1, set=it).h[0] for it in ({"h": 3}, {})] == [3, 2]


RAMP = pd.DataFrame({"time": [0, 2], "u": [0, 2], "remark": ["a", "b"]})


@pytest.mark.parametrize(
    "inputs",
    [
        RAMP,
        RAMP.set_index("time"),
        RAMP.set_index("time").u,
        RAMP.set_index("time").to_xarray(),
        RAMP.assign(time=pd.date_range("2024-03-01", periods=2, freq="2s", tz="UTC")),
        {"time": (0, 2), "u": np.array([0, 2])},
        "ramp.csv",
    ],
)
def test_inputs_come_in_any_kind_of_table(lag, inputs):
    RAMP.to_csv("ramp.csv", index=False)
    result = lag.run(inputs=inputs, stop=2)
    assert_allclose(result.x, result.time - 1 + np.exp(-result.time), atol=1e-5)


def test_inputs_that_are_missing_or_short_are_warned_of(lag):
    with pytest.warns(qdevs.SimulationWarning, match="nothing feeds the input u") as caught:
        lag.run()
    assert caught[0].filename == __file__
    with pytest.warns(qdevs.SimulationWarning, match="only t = 0 to 2"):
        lag.run(inputs=RAMP, stop=3)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"set": {"kk": 1}}, "no such variable"),
        ({"set": {"k": np.nan}}, "cannot set k"),
        ({"set": {"k": [1, 2]}}, "'k' needs"),
        ({"method": "euler"}, "euler"),
        ({"stop": np.nan}, "NaN"),
        ({"seed": -1}, "whole number"),
        ({"times": [2, 1]}, "never fall"),
        ({"times": []}, "one or more"),
        ({"interval": 1e-300}, "limit"),
        ({"inputs": RAMP[["u"]]}, "no column named time"),
        ({"inputs": {"time": [0, 1], "u": [1]}}, "equally long"),
        ({"inputs": {"time": [0, 1], "u": [1, np.nan]}}, "cannot be nan"),
        ({"inputs": {"time": [0, 1], "u": ["a", "b"]}}, "not all numbers"),
        ({"inputs": xr.Dataset({"u": ("time", [1], {"units": "kg"})}, {"time": [0]})}, "in kg"),
    ],
)
def test_faulty_settings_are_refused(lag, given, words):
    with pytest.raises(qdevs.Refused, match=words):
        lag.run(**{"inputs": RAMP} | given)


def test_faulty_calls_are_type_errors(ball):
    for given in {"stpo": 1}, {"set": {"e": None}}, {"stop": "1"}, {"inputs": 1}:
        with pytest.raises(TypeError):
            ball.run(**given)


def test_a_faulty_model_is_refused_with_its_place():
    with pytest.raises(qdevs.Refused, match=r"text:1:30: error: .*'y'"):
        qdevs.load(text="model m Real x; equation x = y; end m;")


def test_a_run_that_stops_keeps_its_rows():
    model = qdevs.load(text='model m Real x = time; equation assert(x < 0.5, "far"); end m;')
    with pytest.raises(qdevs.Stopped, match="far") as caught:
        model.run()
    assert_allclose(caught.value.result.x[-1], 0.5)


def test_a_model_in_c_runs(source):
    model = qdevs.load(source / "models/examples/mm1.c")
    assert model.run(stop=10).complete


def test_threads_share_a_model(ball):
    heights = np.linspace(1, 2, 40)
    with ThreadPoolExecutor(4) as pool:
        firsts = pool.map(lambda h: ball.run(stop=0.1, set={"h": h}).h[0], heights)
    assert_allclose(list(firsts), heights)


def test_a_model_is_pickled_with_its_values(source):
    ball = qdevs.load(source / "examples/ball.mo", set={"h": 2})
    assert pickle.loads(pickle.dumps(ball)).run(stop=0.1).h[0] == 2


def test_a_cycle_is_freed_in_order(source):
    cycle = [qdevs.load(source / "examples/ball.mo").instance()]
    cycle.append(cycle)
    gc.collect()
    cycle[0].advance(1)
    assert cycle[0]["bounces"] == 1
    del cycle
    gc.collect()


@pytest.mark.parametrize(
    "work",
    [
        lambda model: model.run(),
        lambda model: model.sweep({"w": [1, 2, 3]}),
        lambda model: model.compare(),
        lambda model: model.fit({"time": [1e11, 1e12], "x": [0, 0]}, {"w": (1, 2)}),
        lambda model: model.instance().advance(1e12),
    ],
)
def test_another_thread_runs_meanwhile_and_ctrl_c_ends_the_work(endless, work):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work(endless)
    assert endless.run(stop=1).complete


def test_progress_is_shown_and_may_end_the_run(endless, capsys):
    def give_up(share):
        raise TimeoutError(share)

    with pytest.raises(TimeoutError) as caught:
        endless.run(progress=give_up)
    assert 0 <= caught.value.args[0] < 1
    endless.sweep({"w": [1]}, stop=1, progress=True)
    assert "100 %" in capsys.readouterr().err
