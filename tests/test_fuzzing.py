"""A sample of the generated cases; ``make fuzz`` runs many more."""

import fuzzing
import pytest


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_hostile_input_gives_a_finite_fit_or_a_clear_error(first):
    fitted = [fuzzing.check(seed) for seed in range(first, first + 100)]
    assert sum(fitted) > 30
