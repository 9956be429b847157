"""Units in tables, summaries and FMUs. The expected values are closed forms."""

import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import qdevs


@pytest.mark.parametrize(
    "table",
    [
        xr.Dataset(
            {"u": ("time", [0, 6e4], {"units": "mV"})}, {"time": ("time", [0, 1], {"units": "min"})}
        ),
        {"time (min)": [0, 1], "U [mV]": [0, 6e4]},
        pd.DataFrame({"u (kV)": [0, 0.06], "U": [7, 7]}, pd.Index([0, 6e4], name="time_ms")),
    ],
)
def test_a_table_in_memory_is_converted_as_a_file_is(lag, table):
    with pytest.warns(qdevs.SimulationWarning, match="times are converted"):
        result = lag.run(inputs=table, stop=2)
    assert np.allclose(result.x, result.time - 1 + np.exp(-result.time), atol=1e-4)


def test_the_numbers_of_rows_are_never_taken_for_times(lag):
    rows = pd.DataFrame({"t": [-1, 0, 8], "u": [9, 0, 8]}).query("t >= 0")
    assert np.allclose(lag.run(inputs=rows, times=[1, 2]).u, [1, 2])
    for table in (rows[["u"]], rows[["u"]].rename_axis("patient")):
        with pytest.raises(qdevs.Refused, match="no column named time"):
            lag.run(inputs=table)


def test_a_fit_leaves_out_what_is_masked_and_warns_of_a_bound(lag):
    times = np.arange(1.0, 5)
    measured = {"time": times, "x": np.ma.masked_less([*(1 - np.exp(-2 * times[:3])), -999], 0)}
    assert abs(lag.fit(measured, {"k": (1, 9)}, set={"u": 1}).best["k"] - 2) < 1e-3
    with pytest.warns(qdevs.SimulationWarning, match="on a bound of k"):
        lag.fit(measured, {"k": (1, 1.9)}, set={"u": 1})


def test_dates_are_not_converted_to_a_unit_that_is_only_implied():
    model = qdevs.load(text='model m parameter Real T(unit = "h") = 2; input Real u; end m;')
    with pytest.raises(qdevs.Refused, match="__qdevs_TimeUnit"):
        model.run(inputs={"time": pd.to_datetime(["2024-01-01", "2024-01-02"]), "u": [0, 1]})


def test_a_summary_does_not_depend_on_the_rows(endless):
    wave = endless.summary((1, 20), fundamental=1 / np.pi, set={"w": 4}, stop=20, interval=5)
    v = wave.sel(name="v")  # -2 sin(2 t)
    assert np.allclose([v["mean"], v.rms, v.least, v.greatest], [0, 2**0.5, -2, 2], atol=1e-3)
    assert np.allclose([v.amplitude[0], v.phase[0], v.amplitude[1]], [2, np.pi / 2, 0], atol=1e-3)
    assert v.exact and not os.listdir()


@pytest.mark.parametrize("fmi", [2, 3])
def test_an_exported_fmu_has_the_values_and_the_unit_of_time(fmi):
    model = qdevs.load(
        text="""model m parameter Real k = 1; Real x(start = 1, fixed = true);
        equation der(x) = -k * x; annotation(experiment(__qdevs_TimeUnit = "d")); end m;"""
    )
    model.export_fmu("m.fmu", fmi=fmi, set={"k": 2}, stop=3)
    result = qdevs.load("m.fmu").run(interval=0.5)
    assert result.time.units == "d" and result.time[-1] == 3
    assert np.allclose(result.x, np.exp(-2 * result.time), atol=1e-5)
