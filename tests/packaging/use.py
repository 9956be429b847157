"""Uses a Python package installed below this folder. The argument has ball.mo and mm1.c."""

import sys
from pathlib import Path

import qdevs

examples = Path(sys.argv[1])
mapped = Path("/proc/self/maps").read_text().splitlines()
assert str(Path.cwd()) in next(line for line in mapped if "libqdevs" in line)
ball = qdevs.load(examples / "ball.mo").run(times=[0.3])
assert abs(ball.h[0] - (1 - 9.81 * 0.3**2 / 2)) < 1e-6
assert qdevs.load(examples / "mm1.c").run(stop=10).complete
