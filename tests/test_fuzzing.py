"""A sample of the generated cases; ``make fuzz`` runs many more."""

import fuzzing
import numpy as np
import pytest

import robusthd as rhd


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_hostile_input_gives_a_finite_fit_or_a_clear_error(first):
    fitted = [fuzzing.check(seed) for seed in range(first, first + 100)]
    assert sum(fitted) > 30


@pytest.mark.parametrize("name", ["sparse_lts", "rlars", "pense", "elnet", "enet_lts", "tslars"])
def test_a_slope_beyond_the_range_of_floats_is_refused(name):
    X = np.random.default_rng(0).standard_normal((20, 2))
    with pytest.raises(ValueError, match=r"'x2'.*overflow"):
        getattr(rhd, name)(X * [1, 1e-200], X.sum(axis=1) * 1e120)


@pytest.mark.parametrize("seed", [4827, 17550])
def test_an_unstandardised_ridge_on_columns_of_very_different_sizes(seed):
    assert fuzzing.check(seed)
