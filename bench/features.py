#!/usr/bin/env python3
"""Times each feature at a small and a large size, on the models in bench/features.

A cost that grows faster than the job shows as a growth above 1. The second table sets `auto`
against single methods, with how far each one's answer is from that of `auto`.
"""

import argparse
import csv
import json
import resource
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

MODELS = Path(__file__).parent / "features"
METHODS = ["auto", "legqss3", "legqss4", "tsit5", "cvode-bdf"]


class Feature(NamedTuple):
    file: str
    sizes: tuple[int, int]  # values of N
    record: str
    power: int = 1  # the job grows as this power of N
    has_states: bool = True


FEATURES = {
    "grid": Feature("grid.mo", (32, 256), "seen", power=2),
    "plate": Feature("plate.mo", (24, 96), "seen", power=2),
    "spiking": Feature("spiking.mo", (500, 10_000), "seen"),
    "population": Feature("population.mo", (200, 1_000), "seen"),
    "oscillators": Feature("oscillators.mo", (500, 20_000), "seen"),
    "consensus": Feature("consensus.mo", (200, 20_000), "seen"),
    "alarm": Feature("alarm.mo", (500, 5_000), "seen"),
    "components": Feature("components.mo", (500, 10_000), "seen"),
    "callbacks": Feature("callbacks.c", (100, 2_000), "rooms.seen"),
    "diagram": Feature("diagram.c", (50, 2_000), "p5.angle.out"),
    "plants": Feature("plants.c", (20, 1_000), "loop1.tank.h"),
    "cells": Feature("life.c", (64, 512), "cell[1,1].value", power=2, has_states=False),
    "queues": Feature("queues.c", (1_000, 100_000), "line1.served.count", has_states=False),
}
# These record all that varies: a few large arrays, and many scalars.
RECORDINGS = {
    "arrays": Feature("grid.mo", (32, 128), "*", power=2),
    "jumps": Feature("life.c", (64, 256), "*", power=2),
    "scalars": Feature("queues.c", (100, 2_000), "*"),
}


class Cost(NamedTuple):
    seconds: float  # of CPU time, with the setup
    setup: float
    count: float  # of the steps or the numbers written


class Bench:
    def __init__(self, qdevs: str, scratch: Path, limit: float) -> None:
        self.qdevs, self.scratch, self.limit = qdevs, scratch, limit

    def call(self, *arguments: str | Path) -> tuple[float, bytes]:
        """The CPU seconds of a command, and its output."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            [self.qdevs, *arguments], stdout=subprocess.PIPE, check=True, timeout=self.limit
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout

    def run(self, feature: Feature, size: int, result: str, *options: str) -> tuple[float, Any]:
        arguments = ["--set", f"N={size}", "--record", feature.record, "--threads", "1", "--json"]
        seconds, text = self.call(
            "run", MODELS / feature.file, *arguments, *options, "-o", self.scratch / result
        )
        return seconds, json.loads(text)

    def simulate(self, feature: Feature, size: int) -> Cost:
        seconds, summary = self.run(feature, size, "one.csv")
        return Cost(seconds, seconds - summary["seconds"]["simulate"], summary["evaluations"])

    def record(self, suffix: str, feature: Feature, size: int) -> Cost:
        seconds, summary = self.run(feature, size, f"{size}.{suffix}", "--rtol", "1e-3")
        return Cost(seconds, summary["seconds"]["setup"], summary["rows"] * size**feature.power)

    def convert(self, command: str, suffix: str, feature: Feature, size: int) -> Cost:
        source, target = self.scratch / f"{size}.h5", self.scratch / f"converted.{suffix}"
        return Cost(self.call(command, source, "-o", target)[0], 0, 501 * size**feature.power)

    def answer(self, feature: Feature, method: str) -> tuple[float, list[float]]:
        self.run(feature, feature.sizes[0], "one.csv", "--method", method, "--stop", "1e-3")
        summary = self.run(feature, feature.sizes[0], "one.csv", "--method", method)[1]
        with open(self.scratch / "one.csv", newline="", encoding="utf-8") as file:
            values = [float(row[1]) for row in list(csv.reader(file))[1:]]
        return summary["seconds"]["simulate"], values


def print_growth(name: str, feature: Feature, measure: Callable[[int], Cost]) -> None:
    line = f"{name:20}"
    try:
        measure(feature.sizes[0])  # fills the cache of compiled code
        costs = [measure(size) for size in feature.sizes]
    except subprocess.TimeoutExpired:
        print(line, "runs out of time", flush=True)
        return
    shares = []
    for size, cost in zip(feature.sizes, costs):
        work = cost.seconds - cost.setup
        shares.append(work / size**feature.power)
        line += f" {size**feature.power:8} {1e3 * cost.setup:7.0f} {1e3 * work:7.0f}"
        line += f" {1e9 * work / cost.count:6.1f}  "
    print(f"{line}{shares[1] / shares[0]:6.2f}", flush=True)


def print_costs(bench: Bench, names: list[str]) -> None:
    print("CPU ms, and ns for each evaluation, transition or row of one element\n")
    print(f"{'':20}" + f" {'size':>8} {'setup':>7} {'run':>7} {'ns':>6}  " * 2 + "growth")
    for name in names:
        if name in FEATURES:
            print_growth(name, FEATURES[name], partial(bench.simulate, FEATURES[name]))
            continue
        feature = RECORDINGS[name]
        for suffix in ["csv", "h5"]:
            print_growth(f"{name} to {suffix}", feature, partial(bench.record, suffix, feature))
        for command, suffix in [("export", "csv"), ("plot", "png")]:
            convert = partial(bench.convert, command, suffix, feature)
            print_growth(f"{name}: {command}", feature, convert)


def print_methods(bench: Bench, names: list[str]) -> None:
    print("\nCPU ms at the small size, and the mean distance from auto's answer\n")
    print(f"{'':12}" + "".join(f"{method:>16}" for method in METHODS))
    for name in (name for name in names if name in FEATURES and FEATURES[name].has_states):
        line, first = f"{name:12}", []
        for method in METHODS:
            try:
                seconds, values = bench.answer(FEATURES[name], method)
            except subprocess.TimeoutExpired:
                line += f"{'-':>16}"
                continue
            first = first or values
            distance = sum(abs(a - b) for a, b in zip(values, first)) / sum(map(abs, first))
            line += f"{1e3 * seconds:9.1f}" + (f"{distance:7.0e}" if distance else " " * 7)
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qdevs", help="the command, from a release build")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(FEATURES | RECORDINGS)}")
    parser.add_argument("--limit", type=float, default=60, help="seconds for one run")
    arguments = parser.parse_intermixed_args()
    names = arguments.names or list(FEATURES | RECORDINGS)
    if unknown := set(names) - set(FEATURES | RECORDINGS):
        parser.error(f"there is no feature {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.qdevs, Path(scratch), arguments.limit)
        print_costs(bench, names)
        print_methods(bench, names)


if __name__ == "__main__":
    main()
