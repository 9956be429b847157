#!/usr/bin/env python3
"""Prints the CPU time that each method needs to reach the same errors on the benchmark models, and
draws time against error for each model.

The error is the mean error that `qdevs compare` reports against the model's reference CSV, with
atol equal to rtol. Times between two tolerances are interpolated on logarithmic axes. The QSS
Solver's times in peer_times.csv are those of docs/performance.md, so the ratios printed here hold
only on the machine that it names.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).parent
CHART = BENCH.parent / "docs" / "images" / "performance.png"
METHODS = "auto,liqss2,qss3,legqss2,legqss3,legqss4,tsit5,dop853,cvode-bdf"
COLOURS = ["999933", "CC79A7", "56B4E9", "0072B2", "332288", "E69F00", "D55E00", "009E73"]
CHART_COLUMNS = 3


class Point(NamedTuple):
    error: float
    ms: float


Curves = dict[str, list[Point]]  # by method, from loose to tight
PeerRow = dict[str, str]


def measure(qdevs: str, name: str, method: str, goal: float, budget: float) -> list[Point]:
    """Runs ever more tightly, until the error is well past `goal` or the time is up."""
    model = BENCH / "models" / f"{name}.mo"
    command = [qdevs, "compare", str(model), "--reference", str(model.with_suffix(".csv"))]
    command += ["--methods", method, "--budget", str(budget), "--json"]
    curve: list[Point] = []
    for digits in range(2, 12):
        tolerances = ["--tols", f"1e-{digits}", "--atol", f"1e-{digits}"]
        text = subprocess.run(command + tolerances, stdout=subprocess.PIPE, check=True).stdout
        (run,) = json.loads(text)["runs"]
        if run.get("mean_error"):
            curve.append(Point(run["mean_error"], 1e3 * run["seconds"]))
        if run["seconds"] > 0.7 * budget or (curve and curve[-1].error < goal / 3):
            break
    return curve


def ms_for(curve: list[Point], error: float) -> float:
    """The least time in which the curve reaches `error`; infinite if it never does."""
    least = math.inf
    for before, point in zip([None, *curve], curve):
        if point.error > error:
            continue
        least = min(least, point.ms)
        if before and before.error > error:
            slope = math.log(point.ms / before.ms) / math.log(point.error / before.error)
            least = min(least, before.ms * (error / before.error) ** slope)
    return least


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(cells: list[str]) -> None:
    print_row(["Model", "Error", *cells])
    print("|---|---|" + "--:|" * len(cells))


def cell_for(ms: float, is_best: bool = False) -> str:
    if math.isinf(ms):
        return "-"
    text = f"{ms:,.{1 if ms < 100 else 0}f}"
    return f"**{text}**" if is_best else text


def print_against_peer(results: dict[str, Curves], peer: list[PeerRow]) -> None:
    print_head(["Our best QSS", "Its best QSS", "Ratio", "`auto`", "Its best of any kind", "Ratio"])
    ratios: dict[str, list[float]] = {"qss": [], "any": []}
    for row in peer:
        times = {
            method: ms_for(curve, float(row["error"]))
            for method, curve in results[row["model"]].items()
        }
        best = min((method for method in times if "qss" in method), key=lambda m: times[m])
        cells = [row["model"], row["error"]]
        for kind, method, label in [("qss", best, f" {best}"), ("any", "auto", "")]:
            theirs = float(row[f"{kind}_ms"])
            ratios[kind].append(theirs / times[method])
            cells += [cell_for(times[method]) + label]
            cells += [f"{cell_for(theirs)} {row[f'{kind}_method']}", f"{ratios[kind][-1]:.1f}"]
        print_row(cells)
    qss, best_of_any = (
        statistics.geometric_mean(each) if all(each) else 0 for each in ratios.values()
    )
    print_row(["geometric mean", "", "", "", f"**{qss:.1f}**", "", "", f"**{best_of_any:.1f}**"])


def pens_for(methods: list[str]) -> dict[str, str]:
    """How gnuplot draws each series. Classic solvers are dashed, and `auto` lies on top."""
    pens = {}
    for index, method in enumerate(method for method in methods if method != "auto"):
        style = "dashtype 1 pointtype 7" if "qss" in method else "dashtype (8,12) pointtype 5"
        colour = COLOURS[index % len(COLOURS)]
        pens[method] = f"linespoints {style} pointsize 0.9 linewidth 2 linecolor '#{colour}'"
    if "auto" in methods:
        pens["auto"] = "lines linewidth 4.5 linecolor 'black'"
    mark = "pointsize 2.6 linewidth 2.5 linecolor '#C00000'"
    pens["QSS Solver, best QSS"] = f"points pointtype 6 {mark}"
    pens["QSS Solver, best of any kind"] = f"points pointtype 2 {mark}"
    return pens


def panel_for(name: str, curves: Curves, peer: list[PeerRow], pens: dict[str, str]) -> str:
    series = dict(curves)
    for kind, title in zip(["qss", "any"], list(pens)[-2:]):
        rows = [row for row in peer if row["model"] == name]
        series[title] = [Point(float(row["error"]), float(row[f"{kind}_ms"])) for row in rows]
    drawn = [title for title in pens if series[title]]
    times = [point.ms for title in drawn for point in series[title]]
    lines = [f"set title '{name}' font ',17' offset 0,-0.6"]
    ticks = [lead * 10**power for power in range(6) for lead in (1, 2, 5)]
    if max(times) > 30 * min(times):
        ticks = ticks[::3]
    lines += [f"set xtics ({', '.join(map(str, ticks))})"]
    lines += [f"set xrange [{min(times) / 1.3}:{max(times) * 1.5}]"]
    lines += ["plot " + ", ".join(f"'-' using 2:1 with {pens[title]}" for title in drawn)]
    for title in drawn:
        lines += [f"{point.error} {point.ms}" for point in series[title]] + ["e"]
    return "\n".join(lines)


def draw(results: dict[str, Curves], peer: list[PeerRow], methods: list[str], chart: Path) -> None:
    pens, rows = pens_for(methods), len(results) // CHART_COLUMNS + 1
    key = ", ".join(f"keyentry with {pen} title '{title}'" for title, pen in pens.items())
    panels = "\n".join(panel_for(name, curves, peer, pens) for name, curves in results.items())
    script = f"""
        set terminal pngcairo size {560 * CHART_COLUMNS},{480 * rows} font 'sans,14' rounded
        set multiplot layout {rows},{CHART_COLUMNS}
        set border 3 linecolor '#444444'; set tics nomirror out scale 0.6,0.3
        set grid back linetype 1 linecolor '#E6E6E6'
        set logscale xy; set yrange [1e-7:1e-1]; set format y '10^{{%T}}'; unset mytics
        set xlabel 'CPU time (ms)' offset 0,0.4; set ylabel 'mean error' offset 1,0; unset key
        {panels}
        unset border; unset tics; unset grid; unset title; unset xlabel; unset ylabel
        set key center Left reverse spacing 1.3 samplen 3 maxcols 1
        plot NaN notitle, {key}
        unset multiplot"""
    done = subprocess.run(["gnuplot"], input=script.encode(), stdout=subprocess.PIPE, check=True)
    chart.write_bytes(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qdevs", help="the command, from a release build")
    parser.add_argument("models", nargs="*", help="names from bench/models (default: all)")
    parser.add_argument("--methods", default=METHODS)
    parser.add_argument("--errors", default="1e-3,1e-5")
    parser.add_argument("--budget", type=float, default=2, help="CPU seconds for one run")
    parser.add_argument("--chart", type=Path, help="a PNG file (default for all: that of the docs)")
    arguments = parser.parse_intermixed_args()
    methods, errors = arguments.methods.split(","), arguments.errors.split(",")
    names = arguments.models or sorted(path.stem for path in (BENCH / "models").glob("*.csv"))
    with open(BENCH / "peer_times.csv", newline="", encoding="utf-8") as file:
        peer = [row for row in csv.DictReader(file) if row["model"] in names]

    print("CPU milliseconds on one thread; a dash where a method runs out of time first.\n")
    print_head(methods)
    results: dict[str, Curves] = {}
    for name in names:
        goal = min(map(float, errors))
        results[name] = {
            method: measure(arguments.qdevs, name, method, goal, arguments.budget)
            for method in methods
        }
        for error in errors:
            times = [ms_for(curve, float(error)) for curve in results[name].values()]
            print_row([name, error, *(cell_for(ms, ms == min(times)) for ms in times)])

    if "auto" in methods and any("qss" in method for method in methods):
        print("\nAgainst the QSS Solver\n")
        print_against_peer(results, peer)
    is_whole = not arguments.models and arguments.methods == METHODS
    if chart := arguments.chart or (CHART if is_whole else None):
        draw(results, peer, methods, chart)


if __name__ == "__main__":
    main()
