import signal
from pathlib import Path

import pytest

import qdevs

SOURCE = Path(__file__).resolve().parents[2]

# A job in the background starts with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

LAG = """model lag
  parameter Real k = 1;
  input Real u(unit = "V");
  output Real x(unit = "V", start = 0, fixed = true);
equation
  der(x) = k * (u - x);
end lag;"""

DECAY = """model decay
  type Mode = enumeration(off, on);
  parameter Real k[:] = {1, 2};
  parameter Mode mode = Mode.on;
  parameter String label = "plain";
  Real x[size(k, 1)](each start = 1, each fixed = true);
  Boolean marked = label == "say \\"hi\\"";
equation
  der(x) = if mode == Mode.on then -k .* x else 0 * x;
end decay;"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def ball():
    return qdevs.load(SOURCE / "examples/ball.mo")


@pytest.fixture(scope="session")
def lag():
    return qdevs.load(text=LAG)


@pytest.fixture(scope="session")
def decay():
    return qdevs.load(text=DECAY)


@pytest.fixture(scope="session")
def endless():
    return qdevs.load(
        text="""model endless parameter Real w = 1; Real x(start = 1), v;
        equation der(x) = v; der(v) = -w * x; annotation(experiment(StopTime = 1e12));
        end endless;"""
    )
