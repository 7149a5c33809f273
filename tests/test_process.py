"""Life in a real process: Ctrl-C, the user's threads, forks, memory and BLAS settings."""

import _thread
import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import robusthd as rhd
from robusthd import _memory, _progress
from robusthd._cext import simd
from robusthd._parallel import Context
from robusthd.estimators.sparse_lts import SparseLTS

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 60))
Y = X[:, 0] - X[:, 1] + 0.3 * RNG.standard_normal(40)
QUICK = {
    "sparse_lts": {"lambda_": [0.1, 0.03]},
    "rlars": {"s_max": 4},
    "pense": {"nlambda": 3},
    "enet_lts": {"alpha": [0.5, 1], "nlambda": 3},
    "lasso": {},
}


def params(name, n_jobs=2):
    return getattr(rhd, name)(X, Y, n_jobs=n_jobs, **QUICK[name]).params.tolist()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", QUICK)
def test_ctrl_c_stops_a_fit_and_leaves_no_trace(name, n_jobs):
    rng = np.random.default_rng(1)
    big, noise = rng.standard_normal((900, 900)), rng.standard_normal(900)
    threads, expected = threading.active_count(), params(name)
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):  # Left alone, each of these fits takes minutes.
        getattr(rhd, name)(big, noise, crit="CV", cv=rhd.fold_control(10, R=20), n_jobs=n_jobs)
    timer.join()
    assert threading.active_count() == threads
    assert params(name) == expected


def test_fits_run_side_by_side_and_restore_the_blas_threads():
    names = list(QUICK) * 3
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(params, names))
        assert threadpool_info()[: len(before)] == before
    assert together == [params(name, 1) for name in QUICK] * 3


def test_a_blas_that_loads_during_a_fit_is_held_to_one_thread_too():
    code = """if True:
        import numpy as np, robusthd as rhd, threadpoolctl
        def threads():
            return [each["num_threads"] for each in threadpoolctl.threadpool_info()]
        def cost(errors):
            during.update(threads())
            return np.abs(errors).mean()
        X = np.random.default_rng(0).standard_normal((20, 41))
        during, before = set(), set(threads())
        rhd.elnet(X[:, 1:], X[:, 0], alpha=0, nlambda=3, cost=cost)
        print(during <= {1}, set(threads()) == before)
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True"] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_run_after_a_fork():
    expected = [params(name) for name in QUICK]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(params, QUICK).get(120) == expected


def test_repeated_fits_hold_no_memory():
    def held_after(count):
        for _ in range(count):
            for name in ("sparse_lts", "rlars"):
                params(name, 1)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -held_after(5) + held_after(20) < 2 * X.nbytes
    finally:
        tracemalloc.stop()


def test_a_job_beyond_the_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(_memory, "memory_limit", lambda: 3 * X.nbytes)
    with pytest.raises(ValueError, match=r"40 rows and 60 columns needs about .* GB"):
        rhd.sparse_lts(X, Y)


def test_a_fit_that_did_not_converge_says_so_once(monkeypatch):
    real = SparseLTS.fit_path

    def stalled(*args):
        path = real(*args)
        return replace(path, converged=~path.converged)

    monkeypatch.setattr(SparseLTS, "fit_path", stalled)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert not rhd.sparse_lts(X, Y).converged
    assert [(w.category, w.filename) for w in caught] == [(rhd.ConvergenceWarning, __file__)]


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_first_failing_task_raises(n_jobs):
    def task(item, _):
        if item >= 2:
            raise KeyError(item)

    with pytest.raises(KeyError, match="2"):
        Context(0, n_jobs=n_jobs).map(task, range(6), "tasks")


@pytest.mark.parametrize(
    ("terminal", "patience", "progress", "shown"),
    [
        (True, 0, True, True),
        (False, 0, True, False),
        (True, 1e9, True, False),
        (True, 0, False, False),
    ],
)
def test_progress_shows_for_long_watched_work(
    monkeypatch, capsys, terminal, patience, progress, shown
):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(_progress, "PATIENCE", patience)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    rhd.sparse_lts(X, Y, n_jobs=1, progress=progress)
    assert ("cross-validation" in capsys.readouterr().err) == shown


def test_importing_loads_nothing_heavy():
    heavy = "matplotlib", "sklearn", "statsmodels", "tqdm", "scipy.stats", "scipy.optimize"
    code = f"import sys, robusthd; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("build", [name for name in simd.AVAILABLE if name != simd.CHOSEN])
def test_the_narrower_builds_agree(build):
    code = "import sys; sys.path.append(''); import test_process as t; "
    code += "print(t.simd.CHOSEN, *sum(map(t.params, t.QUICK), []))"
    env = os.environ | {"ROBUSTHD_SIMD": build}
    here = Path(__file__).parent
    chosen, *found = subprocess.check_output(
        [sys.executable, "-c", code], env=env, cwd=here
    ).split()
    assert chosen.decode() == build
    expected = np.concatenate([params(name) for name in QUICK])
    np.testing.assert_allclose(np.array(found, float), expected, atol=1e-4)
