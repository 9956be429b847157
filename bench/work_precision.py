#!/usr/bin/env python3
"""Prints the CPU time that each method needs to reach the same errors on the benchmark models.

The error is the mean error that `qdevs compare` reports against the model's reference CSV. Times
between two tolerances are interpolated on logarithmic axes.
"""

import argparse
import json
import math
import subprocess
from pathlib import Path
from typing import NamedTuple

MODELS = Path(__file__).parent / "models"
METHODS = "auto,liqss2,qss3,legqss2,legqss3,legqss4,tsit5,dop853,cvode-bdf"
TOLERANCES = ",".join(f"1e-{digits}" for digits in range(2, 10))


class Point(NamedTuple):
    error: float
    seconds: float


def measure(qdevs: str, model: Path, methods: str, budget: str) -> dict[str, list[Point]]:
    """Each method's finished runs, from loose to tight."""
    command = [qdevs, "compare", str(model), "--reference", str(model.with_suffix(".csv"))]
    command += ["--methods", methods, "--tols", TOLERANCES, "--budget", budget, "--json"]
    summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    curves: dict[str, list[Point]] = {}
    for run in summary["runs"]:
        curve = curves.setdefault(run["method"], [])
        if run.get("mean_error") is not None:
            curve.append(Point(run["mean_error"], run["seconds"]))
    return curves


def seconds_for(curve: list[Point], error: float) -> float:
    """The least time in which the curve reaches `error`; infinite if it never does."""
    least = math.inf
    for before, point in zip([None, *curve], curve):
        if point.error > error:
            continue
        least = min(least, point.seconds)
        if before and before.error > error and point.error > 0:
            slope = math.log(point.seconds / before.seconds) / math.log(point.error / before.error)
            least = min(least, before.seconds * (error / before.error) ** slope)
    return least


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(f"{cell:>9}" for cell in cells) + " |", flush=True)


def cell_for(seconds: float, best: float) -> str:
    if math.isinf(seconds):
        return "-"
    text = f"{1e3 * seconds:.{1 if seconds < 0.1 else 0}f}"
    return f"**{text}**" if seconds == best else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qdevs", help="the command, from a release build")
    parser.add_argument("models", nargs="*", help="names from bench/models (default: all)")
    parser.add_argument("--methods", default=METHODS)
    parser.add_argument("--errors", default="1e-3,1e-5")
    parser.add_argument("--budget", default="2.5", help="CPU seconds for one run")
    arguments = parser.parse_intermixed_args()
    methods = arguments.methods.split(",")
    print("CPU milliseconds on one thread; a dash where a method runs out of time first.\n")
    print_row(["model", "error", *methods])
    print_row([":--", *["--:"] * (len(methods) + 1)])
    for name in arguments.models or sorted(path.stem for path in MODELS.glob("*.csv")):
        curves = measure(arguments.qdevs, MODELS / f"{name}.mo", arguments.methods, arguments.budget)
        for error in arguments.errors.split(","):
            times = [seconds_for(curves[method], float(error)) for method in methods]
            print_row([name, error, *(cell_for(seconds, min(times)) for seconds in times)])


if __name__ == "__main__":
    main()
