"""Hybrid simulation of differential equations and discrete events.

>>> ball = qdevs.load("ball.mo")
>>> result = ball.run(stop=3, set={"e": 0.9})
"""

from . import parts
from ._library import version as __version__
from .atomics import Atomic
from .coupled import Coupled
from .errors import Error, Refused, SimulationWarning, Stopped
from .fitting import Fit
from .instance import Instance
from .messages import Job, Trajectory
from .model import Model, load, methods
from .simulation import Simulation
from .variables import Variable

__all__ = [
    "Atomic",
    "Coupled",
    "Error",
    "Fit",
    "Instance",
    "Job",
    "Model",
    "Refused",
    "Simulation",
    "SimulationWarning",
    "Stopped",
    "Trajectory",
    "Variable",
    "__version__",
    "load",
    "methods",
    "parts",
]
