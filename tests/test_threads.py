"""Threads share nested tasks, and change no result."""

import threading

import numpy as np
import pytest

import robusthd as rhd
from benchmarks.problems import simulated
from robusthd._parallel import Context

PATIENCE = 60  # Seconds until a test that would hang fails.


def tree(depth, ctx):
    if depth == 0:
        return ctx.rng().random()
    return ctx.map(tree, [depth - 1] * 3, "branches")


@pytest.mark.parametrize("n_jobs", [2, 5])
def test_nested_tasks_keep_their_order_and_random_numbers(n_jobs):
    before = threading.active_count()
    found = tree(4, Context(7, n_jobs=n_jobs))
    assert found == tree(4, Context(7))
    assert len(np.unique(found)) == 3**4
    assert threading.active_count() == before


def test_an_idle_thread_takes_on_part_of_another_task():
    meeting = threading.Barrier(2, timeout=PATIENCE)

    def outer(count, ctx):
        return ctx.map(lambda *_: meeting.wait(), range(count), "inner")

    nothing, arrivals = Context(0, n_jobs=2).map(outer, [0, 2], "outer")
    assert (nothing, sorted(arrivals)) == ([], [0, 1])


def test_nesting_starts_no_more_threads_than_asked_for():
    def outer(_, ctx):
        return ctx.map(lambda *_: threading.active_count(), range(20), "inner")

    before = threading.active_count()
    assert np.max(Context(0, n_jobs=3).map(outer, range(20), "outer")) <= before + 2


def test_the_error_is_that_of_the_first_task_even_if_a_later_one_fails_sooner():
    failed = threading.Event()

    def task(item, _):
        if item == 0:
            failed.wait(PATIENCE)
        failed.set()
        raise KeyError(item)

    with pytest.raises(KeyError, match="0"):
        Context(0, n_jobs=2).map(task, range(4), "tasks")


def test_a_tiny_fit_stays_on_the_calling_thread():
    counts = set()

    def cost(y, y_hat):
        counts.add(threading.active_count())
        return rhd.rmspe(y, y_hat)

    rhd.lasso("y ~ .", simulated(30, 5), cost=cost, n_jobs=2)
    assert counts == {threading.active_count()}


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("sparse_lts", (60, 2500), {"lambda_": [0.5, 0.3], "mode": "fraction"}),
        ("sparse_lts", (100, 60), {"lambda_": 0.002, "mode": "fraction"}),
        ("sparse_lts", (8000, 30), {"lambda_": 0.3, "mode": "fraction"}),
        ("pense", (80, 40), {"nlambda": 12}),
        ("pense", (80, 40), {"nlambda": 12, "cv_type": "ris", "fold_starts": "full"}),
        ("pense", (50, 2500), {"nlambda": 8, "lambda_min_ratio": 0.2, "crit": None}),
        ("adamest", (200, 20), {"nlambda": 12, "scale": 1.5}),
        ("rgrplars", (200, 12), {}),
        ("lmrob", (3000, 40), {}),
        ("lasso", (40_000, 30), {"nlambda": 20}),
        ("elnet", (40_000, 30), {"nlambda": 20}),
        ("lars", (200, 150), {}),
        ("lars", (200, 150), {"s_max": 10}),
    ],
)
def test_results_are_the_same_to_the_last_bit(name, shape, options):
    frame = simulated(*shape)
    one, three = (getattr(rhd, name)("y ~ .", frame, n_jobs=k, **options) for k in (1, 3))
    assert one.path.equals(three.path)
    assert one.coef_path().equals(three.coef_path())
