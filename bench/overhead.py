#!/usr/bin/env python3
"""Times CVODE and GSL through qdevs against the direct C programs in bench/direct.

Both solve the same model at the same tolerances and keep four states, once at the end only and
once at 1,000 rows. The exit status is 1 if qdevs takes over 1.2 times as long anywhere.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MODELS = Path(__file__).parent / "models"
STOP_AND_RECORD = {
    "flame": (5, "u[1],u[501],u[1001],u[1501]"),
    "lattice": (20, "x[1],x[2501],x[5001],x[7501]"),
}
TOLERANCE = "1e-6"
MOST = 1.2


def summary_of(command: list[str]) -> Any:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def race(folder: Path, model: str, method: str, rows: int, result: Path) -> tuple[float, float]:
    """The best CPU seconds of qdevs and of the direct program, in turns."""
    stop, record = STOP_AND_RECORD[model]
    ours = [str(folder / "qdevs"), "run", str(MODELS / f"{model}.mo"), "--method", method]
    ours += ["--rtol", TOLERANCE, "--atol", TOLERANCE, "--interval", str(stop / rows)]
    ours += ["--record", record, "--threads", "1", "--json", "-o", str(result)]
    direct = [str(folder / "qdevs-direct"), model, method, TOLERANCE, TOLERANCE, str(rows)]
    turns = [
        (summary_of(ours)["seconds"]["simulate"], summary_of(direct)["seconds"]) for _ in range(3)
    ]
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="bin of a release build with QDEVS_TESTS")
    folder = parser.parse_args().folder
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for model, method, rows in itertools.product(
            STOP_AND_RECORD, ["cvode-bdf", "gsl-rk8pd"], [1, 1000]
        ):
            ours, direct = race(folder, model, method, rows, Path(scratch, "result.csv"))
            worst = max(worst, ours / direct)
            print(
                f"{model:8} {method:10} {rows:4} rows: qdevs {1e3 * ours:7.1f} ms,"
                f" direct {1e3 * direct:7.1f} ms, ratio {ours / direct:.2f}",
                flush=True,
            )
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
