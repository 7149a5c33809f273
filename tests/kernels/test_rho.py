"""The robust losses and the M-scale, against their definitions."""

import numpy as np
import pytest

from robusthd._cext import rho_arrays


def rho(kind, t, c):
    u = np.minimum(np.abs(t / c), 10) ** 2
    if kind == "bisquare":
        return np.where(u < 1, 1 - (1 - u) ** 3, 1)
    curved = np.polyval([0.002, -0.052, 0.432, -0.972, 1.792], u) / 3.25
    return np.select([u <= 4, u <= 9], [u / 6.5, curved], 1)


def rho_tilde(kind, t, c):
    if kind == "huber":
        return np.where(np.abs(t) <= c, t**2 / 2, c * (np.abs(t) - c / 2))
    return c**2 * (1 / 6 if kind == "bisquare" else 3.25) * rho(kind, t, c)


@pytest.mark.parametrize("kind", ["bisquare", "mopt", "huber"])
@pytest.mark.parametrize("n", [1, 59, 1001])
def test_losses_and_weights(kind, n):
    t = np.random.default_rng(n).standard_t(2, n)
    total = rho_arrays.rho_tilde_sum(kind, 3 * t, 3, 1.3)
    assert total == pytest.approx(rho_tilde(kind, t, 1.3).sum(), rel=1e-12)
    slope = (rho_tilde(kind, t + 1e-6, 1.3) - rho_tilde(kind, t - 1e-6, 1.3)) / 2e-6
    np.testing.assert_allclose(rho_arrays.weights(kind, 3 * t, 3, 1.3) * t, slope, atol=1e-6)
    above, below = (rho_arrays.weights(kind, t + h, 1, 1.3) * (t + h) for h in (1e-6, -1e-6))
    bends = rho_arrays.curvatures(kind, 3 * t, 3, 1.3)
    np.testing.assert_allclose(bends, (above - below) / 2e-6, atol=1e-6)


@pytest.mark.parametrize(("kind", "c"), [("bisquare", 1.54764), ("mopt", 0.40463)])
def test_m_scale_solves_its_equation_from_any_start(kind, c):
    rng = np.random.default_rng(0)
    for _ in range(400):
        n, unit = rng.integers(2, 300), 10.0 ** rng.choice([-150, 0, 150])
        r = rng.normal(size=n) * unit
        r[: rng.integers(n)] *= 10.0 ** rng.choice([0, 3, 12, 100])
        target = rng.choice([n / 2, n / 4, rng.uniform(0.05, 0.5) * n])
        start = unit * rng.choice([0, 1e-30, 0.5, 1, 3, 1e30])
        s = rho_arrays.m_scale(kind, r, c, target, start)
        assert rho(kind, r / s, c).sum() == pytest.approx(target, rel=1e-10)


def test_m_scale_is_zero_only_if_enough_residuals_vanish():
    r = np.r_[np.full(5, 1e-17), 1:6]
    assert rho_arrays.m_scale("bisquare", r, 1.5, 5, zero=1e-15) == 0
    assert rho_arrays.m_scale("bisquare", r, 1.5, 4.5, zero=1e-15) > 0.1
