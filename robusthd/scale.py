"""Robust location and scale of a sample, and the constants that tune their losses."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._cext import rho_arrays
from robusthd._cext.location import Locator
from robusthd._spellings import r_spellings
from robusthd._typing import Floats
from robusthd.exceptions import warn

__all__ = ["consistency_const", "efficiency_const", "mloc", "mlocscale", "mscale", "tau_size"]

BOUNDED = ("bisquare", "mopt")
RHOS = (*BOUNDED, "huber")

# At the usual levels the literature, and R, work with these rounded constants.
_USUAL_CONSISTENCY = {
    "bisquare": {0.5: 1.547645, 0.25: 2.937015, 0.1: 5.182361},
    "mopt": {0.5: 0.40463, 0.25: 0.74047, 0.1: 1.2376},
}
_USUAL_EFFICIENCY = {
    "bisquare": {0.8: 3.137, 0.85: 3.444, 0.9: 3.883, 0.95: 4.685},
    "mopt": {0.8: 0.8098, 0.85: 0.8684, 0.9: 0.9441, 0.95: 1.0602},
    "huber": {0.8: 0.529, 0.85: 0.732, 0.9: 0.982, 0.95: 1.345},
}
_NORMAL_RANGE = 12.0


def _quadrature(rho: str, c: float) -> tuple[Floats, Floats, Floats]:
    """Nodes t > 0, their Gauss-Legendre weights and W(t), in pieces on which W is smooth."""
    edges = np.unique(np.minimum([0, c, 2 * c, 3 * c, 1, _NORMAL_RANGE], _NORMAL_RANGE))
    nodes, weights = np.polynomial.legendre.leggauss(40)
    half = np.diff(edges)[:, None] / 2
    t = np.ravel(edges[:-1, None] + half * (nodes + 1))
    return t, np.ravel(half * weights), rho_arrays.weights(rho, t, 1, c)


def _solve(function: Callable[[float], float], value: float, name: str, rho: str) -> float:
    from scipy.optimize import brentq

    low, high = 1e-3, 1e4
    ends = sorted([function(low), function(high)])
    if not ends[0] < value < ends[1]:
        raise ValueError(
            f"{name} must be between {ends[0]:.3g} and {ends[1]:.3g} for rho={rho!r}; got {value}."
        )
    return math.exp(brentq(lambda x: function(math.exp(x)) - value, math.log(low), math.log(high)))


@r_spellings
def consistency_const(delta: float, rho: str = "bisquare") -> float:
    """The constant c with E rho(Z / c) = ``delta`` for a standard normal Z (as in R's pense).

    It makes the M-scale with breakdown point ``delta`` estimate the standard deviation.
    ``rho`` is "bisquare" or "mopt".

    Examples
    --------
    >>> round(consistency_const(0.2), 3)
    3.421
    """
    delta = _validate.number(delta, "delta", 0, 1, strict=True)
    rho = _validate.choice(rho, "rho", BOUNDED)

    def expectation(c: float) -> float:
        t, dt, weights = _quadrature(rho, c)
        beyond = np.array([math.erfc(each / math.sqrt(2)) for each in t])
        largest = rho_arrays.rho_tilde_sum(rho, np.array([3 * c]), 1, c)
        return float(np.sum(t * weights * beyond * dt)) / largest  # By parts.

    return _USUAL_CONSISTENCY[rho].get(delta) or _solve(expectation, delta, "delta", rho)


@r_spellings
def efficiency_const(eff: float, rho: str = "bisquare") -> float:
    """The constant that gives an M-estimate the efficiency ``eff`` at the normal (as in R's pense).

    ``rho`` is "bisquare", "mopt" or "huber".

    Examples
    --------
    >>> round(efficiency_const(0.93, "huber"), 3)
    1.177
    """
    eff = _validate.number(eff, "eff", 0, 1, strict=True)
    rho = _validate.choice(rho, "rho", RHOS)

    def efficiency(c: float) -> float:
        t, dt, weights = _quadrature(rho, c)
        mass = dt * np.exp(-t * t / 2) * math.sqrt(2 / math.pi) * t * t
        return float(mass @ weights) ** 2 / float(mass @ weights**2)  # E psi'(Z) = E Z psi(Z).

    return _USUAL_EFFICIENCY[rho].get(eff) or _solve(efficiency, eff, "eff", rho)


def breakdown_point(bdp: Any, least: float = 1e-6) -> float:
    return _validate.number(bdp, "bdp", least, 0.5)


def given_constant(cc: Any, name: str = "cc") -> float | None:
    return None if cc is None else _validate.number(cc, name, 0, strict=True)


def _sample(x: Any) -> Floats:
    array = np.asarray(x)
    if array.size != max(array.shape, default=1):
        raise ValueError(f"x must be one vector; got shape {array.shape}. Apply it by column.")
    missing = pd.isna(array.ravel()) | np.ma.getmaskarray(np.ma.asarray(x)).ravel()
    present = array.ravel()[~missing]
    kind = pd.api.types.infer_dtype(present)
    if kind not in ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty"):
        raise TypeError(f"x must hold real numbers; got {kind} values. Convert them first.")
    values = present.astype(float)
    if not values.size:
        raise ValueError("x has no values that are not missing.")
    if np.isinf(values).any():
        raise ValueError("x has infinite values; remove them, or set them to NaN.")
    if missing.any():
        warn(f"x: {missing.sum()} of {missing.size} values are missing, and were left out.")
    return values


@r_spellings
def mscale(x: Any, bdp: float = 0.25, *, cc: float | None = None, rho: str = "bisquare") -> float:
    """The M-scale: the s with mean(rho(x / s)) = ``bdp``. ``x`` is not centred.

    It is 0 if at most the share ``bdp`` of the values differ from 0. R's ``mscale`` returns its
    start, the MAD about 0, whenever that is too large; this solves the equation.

    Parameters
    ----------
    x : array_like, shape (n,)
        Missing values are left out, with a warning.
    bdp : float
        The breakdown point, at most 0.5.
    cc : float, optional
        The constant of rho; by default `consistency_const`.
    rho : {"bisquare", "mopt"}

    Examples
    --------
    >>> round(mscale([-2, -1, 0, 1, 2, 100]), 2)
    2.56
    """
    bdp, rho = breakdown_point(bdp), _validate.choice(rho, "rho", BOUNDED)
    c, values = given_constant(cc) or consistency_const(bdp, rho), np.abs(_sample(x))
    target = bdp * len(values)
    # The largest value that need not be an outlier: the scale is of its order.
    unit = float(np.sort(values)[-1 - int(target)])
    if unit == 0:
        return 0.0
    return unit * rho_arrays.m_scale(rho, np.minimum(values, 1e100 * unit) / unit, c, target, 1)


@r_spellings
def mloc(
    x: Any,
    scale: float | None = None,
    *,
    rho: str = "bisquare",
    eff: float = 0.9,
    cc: float | None = None,
) -> float:
    """The M-estimate of location, by reweighting from the median (R's ``mloc``).

    Parameters
    ----------
    x : array_like, shape (n,)
        Missing values are left out, with a warning.
    scale : float, optional
        By default the MAD. If that is 0, the answer is the median.
    rho : {"bisquare", "mopt", "huber"}
    eff, cc : float
        The efficiency at the normal, or in its place the constant of rho.

    Examples
    --------
    >>> round(mloc([1, 2, 3, 4, 100]), 2)
    2.5
    """
    rho, values = _validate.choice(rho, "rho", RHOS), _sample(x)
    locator = Locator(len(values), rho, given_constant(cc) or efficiency_const(eff, rho))
    return locator.location(values, given_constant(scale, "scale") or 0)


@r_spellings
def mlocscale(
    x: Any,
    bdp: float = 0.25,
    *,
    eff: float = 0.9,
    rho: str = "bisquare",
    scale_cc: float | None = None,
    location_rho: str | None = None,
    location_cc: float | None = None,
) -> pd.Series:
    """`mloc` and `mscale` jointly, each at the other's value (R's ``mlocscale``).

    Parameters
    ----------
    x : array_like, shape (n,)
        Missing values are left out, with a warning.
    bdp, rho, scale_cc
        For the scale, as in `mscale`.
    eff, location_rho, location_cc
        For the location, as in `mloc`. ``location_rho`` is by default ``rho``.

    Returns
    -------
    Series
        ``location`` and ``scale``, in this order.

    Examples
    --------
    >>> location, scale = mlocscale([1, 2, 3, 4, 100])
    >>> round(location, 2)
    2.5
    """
    bdp, rho = breakdown_point(bdp), _validate.choice(rho, "rho", BOUNDED)
    location_rho = _validate.choice(location_rho or rho, "location_rho", RHOS)
    location_c = given_constant(location_cc, "location_cc") or efficiency_const(eff, location_rho)
    scale_c = given_constant(scale_cc, "scale_cc") or consistency_const(bdp, rho)
    values = _sample(x)
    locator = Locator(len(values), location_rho, location_c, rho, scale_c, bdp)
    center, scale, fell_back = locator.location_scale(values[:, None])
    return pd.Series({"location": center[0], "scale": 0.0 if fell_back[0] else scale[0]})


def tau_terms(errors: Floats) -> tuple[Floats, Floats]:
    """For each column a unit, and the terms whose mean is the squared tau-size in that unit."""
    size = np.abs(errors)
    median = np.median(size, axis=0)
    return median / 0.961, (np.minimum(size, 3 * median) / np.where(median > 0, median, 1)) ** 2


@r_spellings
def tau_size(x: Any) -> float:
    """The tau-estimate of the size of ``x``, which is not centred (R's ``tau_size``).

    With m = median(|x|), it is sqrt(mean(min(x^2, 9 m^2))) / 0.961 (Maronna and Zamar, 2002).
    Missing values are left out, with a warning.

    Examples
    --------
    >>> round(tau_size([-1, 1, -1, 1, 100]), 2)
    1.68
    """
    unit, terms = tau_terms(_sample(x))
    return float(unit * np.sqrt(terms.mean()))
