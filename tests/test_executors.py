"""Other processes: real executors give the serial answer, and results travel by pickle."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

import numpy as np
import pandas as pd
import pytest

import robusthd as rhd

pytestmark = pytest.mark.slow

# A factor, a term that learns from the data, and an interaction: all must reach the other process.
FORMULA = "MPG ~ scale(Weight) + log(BHP) * Fuel + Width + Height + Torque"
SMALL = {"nlambda": 5, "nlambda_enpy": 2}
NET = {"alpha": [0.5, 1], "nlambda": 3, "nsamp": (20, 2)}
CROSS_VALIDATED = {
    "sparse_lts": partial(rhd.sparse_lts, FORMULA, cv=rhd.fold_control(3, R=2), screen=5),
    "lasso": partial(rhd.lasso, FORMULA),
    "lars": partial(rhd.lars, FORMULA),
    "rlars": partial(rhd.rlars, FORMULA, crit="CV", cv=rhd.boot_control(3)),
    "grplars": partial(rhd.grplars, FORMULA, crit="CV"),
    "rgrplars": partial(rhd.rgrplars, FORMULA, crit="CV"),
    "pense": partial(rhd.pense, FORMULA, **SMALL),
    "pense_ris": partial(rhd.pense, FORMULA, cv_type="ris", **SMALL),
    "adapense": partial(rhd.adapense, FORMULA, **SMALL),
    "pensem": partial(rhd.pensem, FORMULA, **SMALL),
    "regmest": partial(rhd.regmest, FORMULA, scale=6, nlambda=5),
    "adamest": partial(rhd.adamest, FORMULA, scale=6, nlambda=5),
    "elnet": partial(rhd.elnet, FORMULA, nlambda=5),
    "enet_lts": partial(rhd.enet_lts, FORMULA, **NET),
    "binomial": partial(rhd.enet_lts, "Fuel ~ MPG + Torque + BHP", family="binomial", **NET),
    "multinomial": partial(rhd.enet_lts, "DriveWheel ~ Height + BHP", family="multinomial", **NET),
}
ESTIMATORS = CROSS_VALIDATED | {
    "lmrob": partial(rhd.lmrob, FORMULA),
    "tslars": partial(rhd.tslars, "MPG ~ Weight + BHP"),
    "rtslars": partial(rhd.rtslars, "MPG ~ Weight + BHP"),
}


class Counting(Executor):
    """Shows that tasks really went to the executor inside."""

    def __init__(self, inner):
        self.inner, self.count = inner, 0

    def submit(self, function, /, *args):
        self.count += 1
        return self.inner.submit(function, *args)


def die_once(marker, function, *args):
    """Ends the worker that runs it first, in the middle of that task."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return function(*args)
    os._exit(1)


class Fatal(Counting):
    def __init__(self, inner, marker):
        super().__init__(inner)
        self.marker = marker

    def submit(self, function, /, *args):
        if self.count == 2:
            return super().submit(die_once, self.marker, function, *args)
        return super().submit(function, *args)


@pytest.fixture(scope="module")
def serial(cars):
    return {name: fit(cars, n_jobs=1) for name, fit in ESTIMATORS.items()}


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def assert_same(fit, expected):
    pd.testing.assert_frame_equal(fit.path, expected.path, check_exact=True)
    np.testing.assert_array_equal(fit.params, expected.params)
    np.testing.assert_array_equal(fit.weights, expected.weights)


def check_executor(inner, cars, serial):
    for name, fit in CROSS_VALIDATED.items():
        executor = Counting(inner)
        assert_same(fit(cars, executor=executor), serial[name])
        assert executor.count > 1, name
    fit, executor = serial["rlars"], Counting(inner)
    assert fit.stability(6, executor=executor).equals(fit.stability(6, n_jobs=1))
    assert rhd.prediction_error(fit, executor=executor) == rhd.prediction_error(fit, n_jobs=1)
    assert executor.count == 6 + 5
    with pytest.raises(ValueError, match="training set of 4 rows"):
        rhd.sparse_lts("MPG ~ BHP + Weight + Width", cars[:8], lambda_=[0, 1], cv=2, executor=inner)


def test_a_dask_cluster_gives_the_serial_answer(client, cars, serial):
    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    check_executor(client.get_executor(), cars, serial)


def test_a_dask_client_serves_as_it_is(client, cars, serial):
    fit = ESTIMATORS["sparse_lts"](cars, executor=client)
    assert_same(pickle.loads(pickle.dumps(fit)), serial["sparse_lts"])


def test_dask_gives_the_same_answer_when_a_worker_is_lost(client, cars, serial, tmp_path):
    before = set(client.run(os.getpid).values())
    fit = ESTIMATORS["sparse_lts"](cars, executor=Fatal(client.get_executor(), tmp_path / "died"))
    assert_same(fit, serial["sparse_lts"])
    client.wait_for_workers(2, timeout=60)
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_a_process_pool_gives_the_serial_answer_and_reports_a_lost_worker(cars, serial, tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_executor(pool, cars, serial)
        with pytest.raises(BrokenProcessPool):
            ESTIMATORS["sparse_lts"](cars, executor=Fatal(pool, tmp_path / "died"))


def test_every_estimator_is_listed():
    public = (getattr(rhd, name) for name in rhd.__all__)
    estimators = {f for f in public if callable(f) and "\nscreen :" in (f.__doc__ or "")}
    assert rhd.pense in estimators
    assert estimators <= {fit.func for fit in ESTIMATORS.values()}


def test_results_predict_in_a_new_process(cars, serial, tmp_path):
    new = cars.iloc[::7, ::-1].astype({"Fuel": str})
    (tmp_path / "in.pickle").write_bytes(pickle.dumps((serial, new)))
    script = """
import pickle, pathlib
fits, new = pickle.loads(pathlib.Path("in.pickle").read_bytes())
answers = {name: (fit.predict(new), fit.outliers()) for name, fit in fits.items()}
pathlib.Path("out.pickle").write_bytes(pickle.dumps(answers))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    answers = pickle.loads((tmp_path / "out.pickle").read_bytes())
    for name, fit in serial.items():
        assert answers[name][0].equals(fit.predict(new)), name
        assert answers[name][1].equals(fit.outliers()), name
