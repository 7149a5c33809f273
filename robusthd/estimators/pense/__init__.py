"""PENSE and its family: penalised S-, M- and MM-estimators, and the elastic net."""

from robusthd.estimators.pense.api import adamest, adapense, elnet, pense, pensem, regmest
from robusthd.estimators.pense.initial import enpy_initial_estimates, prinsens
from robusthd.estimators.pense.starts import starting_point
from robusthd.scale import consistency_const, efficiency_const, mloc, mlocscale, mscale, tau_size

__all__ = [
    "adamest",
    "adapense",
    "consistency_const",
    "efficiency_const",
    "elnet",
    "enpy_initial_estimates",
    "mloc",
    "mlocscale",
    "mscale",
    "pense",
    "pensem",
    "prinsens",
    "regmest",
    "starting_point",
    "tau_size",
]
