"""Sweeps, comparisons, fits and instances."""

import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import qdevs


def test_a_sweep_is_every_combination(decay):
    result = decay.sweep({"k[1]": [1, 3]}, cases=pd.DataFrame({"x[1]": [1, 2, 4]}), times=[0, 1])
    assert result["k[1]"].values.tolist() == [1, 3] * 3
    expected = result["x[1]"] * np.exp(-result["k[1]"])
    assert_allclose(result.x[:, -1, 0], expected, 1e-3)
    assert_allclose(result["x-last"][:, 1], np.exp(-2), 1e-3)


def test_a_sweep_has_the_cases_and_names_of_the_commands(ball, source):
    options = ["--vary", "h=1,2", "--vary", "e=0.8..0.9", "--samples", "5", "--seed", "3"]
    subprocess.run(["qdevs", "sweep", source / "examples/ball.mo", *options], check=True)
    result = ball.sweep({"h": [1, 2]}, spans={"e": (0.8, 0.9)}, samples=5, seed=3)
    with xr.open_dataset("ball-sweep.h5") as file:
        for name in result.drop_vars("run-reason").variables:
            assert result[name].variable.equals(file[name].variable), name


def test_a_failed_case_is_recorded_and_warned_of():
    text = 'model m parameter Real a = 1; Real x = time; equation assert(x < a, "far"); end m;'
    with pytest.warns(qdevs.SimulationWarning, match="1 of 2 cases failed; run 1: .*far"):
        result = qdevs.load(text=text).sweep({"a": [2, 0.5]})
    assert result["run-status"].values.tolist() == [0, 1]
    assert np.isnan(result.x[1, -1])


def test_a_sweep_finds_the_case_nearest_to_measurements(decay):
    times = np.array([2, 0.5, 1])
    measured = {"time": times, "x[1]": np.exp(-3 * times)}
    result = decay.sweep({"k[1]": [1, 3, 5]}, reference=measured)
    assert result["run-misfit"].values.argmin() == 1


def test_a_comparison_measures_against_the_truth(decay):
    times = np.linspace(0, 1, 11)
    truth = {"time": times, "x": np.exp(-np.outer(times, [1, 2]))}
    result = decay.compare(["qss2", "cvode-bdf"], tolerances=[1e-3, 1e-6], reference=truth)
    assert result.method.values.tolist() == ["qss2"] * 2 + ["cvode-bdf"] * 2
    assert (result.error[1::2] < 1e-4).all() and (
        result.error[::2] > result.error[1::2].values
    ).all()
    assert (result.error[result.fastest] <= result.accuracy).all()


def test_a_fit_of_a_line_has_the_errors_of_linear_regression():
    line = qdevs.load(text="model m parameter Real a = 1, b = 1; Real y = a * time + b; end m;")
    times = np.arange(20.0)
    measured = 2 * times + 3 + np.random.default_rng(5).normal(0, 0.1, 20)
    fit = line.fit(pd.DataFrame({"y": measured, "time": times}), {"a": (-9, 9), "b": (-9, 9)})
    best, covariance = np.polyfit(times, measured, 1, cov=True)
    assert_allclose([fit.best["a"], fit.best["b"]], best, 1e-5)
    assert_allclose([fit.errors["a"], fit.errors["b"]], np.sqrt(np.diag(covariance)), 1e-3)
    assert_allclose(fit.residuals.fitted, np.polyval(best, times), 1e-5)


def test_a_fit_takes_several_experiments(lag):
    times = np.linspace(0.1, 2, 8)
    measured = [{"time": times, "x": u * (1 - np.exp(-1.5 * times))} for u in (1, 4)]
    inputs = [{"time": [0, 2], "u": [u, u]} for u in (1, 4)]
    fit = lag.fit(measured, {"k": (0.1, 10)}, inputs=inputs, sigma={"x": (0.01, 0.05)})
    assert_allclose(fit.best["k"], 1.5, 1e-3)


def test_an_instance_is_stepped_saved_and_reset(lag):
    plant = lag.instance(stop=10, set={"k": 2})
    plant["u"] = 1
    plant.advance(1)
    state = plant.save()
    plant["u"] = 0
    plant.advance(2)
    assert_allclose(plant["x"], (1 - np.exp(-2)) * np.exp(-2), 1e-4)
    plant.restore(state)
    assert (plant.time, plant["u"]) == (1, 1)
    with pytest.raises(qdevs.Refused):
        plant.restore(state[:-9])
    plant.reset()
    assert (plant.time, plant["x"]) == (0, 0)


def test_an_instance_reads_and_sets_arrays(decay):
    instance = decay.instance()
    instance["x"] = [2, 3]
    instance.advance(1)
    assert_allclose(instance["x"], [2 / np.e, 3 / np.e**2], 1e-4)
    assert instance["x[2]"] == instance["x"][1]
    for name, value in ("x", [1, 2, 3]), ("y", 1):
        with pytest.raises(qdevs.Refused):
            instance[name] = value
