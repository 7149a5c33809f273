"""Generated hostile input for every estimator.

Each case must give a finite fit or a clear error, and leave its input as it was. The test suite
runs a few hundred; ``python tests/fuzzing.py FIRST LAST`` runs any range of seeds.
"""

import faulthandler
import sys
import traceback
import warnings

import numpy as np
import pandas as pd

import robusthd as rhd

SMALL_PENSE = {"nlambda": 4}
ESTIMATORS = {
    "sparse_lts": {
        "lambda_": [None, 0, 1e-9, 0.05, [0.3, 0.01], 1e9],
        "mode": ["lambda", "fraction"],
        "alpha": [0.5, 0.75, 1],
        "normalize": [True, False],
        "initial": ["sparse", "random", "hyperplane"],
        "nsamp": [(1, 1), (70, 6)],
    },
    "lasso": {"lambda_": [None, 0, 0.1], "normalize": [True, False]},
    "lars": {"type": ["lar", "lasso"], "s_max": [1, 50]},
    "rlars": {"winsorize": [True, False], "reg_fun": ["mm", "lts", "ls"], "s_max": [1, 4]},
    "grplars": {"s_max": [1, 50]},
    "rgrplars": {"combine": ["min", "euclidean", "mahalanobis"], "s_max": [2]},
    "tslars": {"h": [1, 2], "p_max": [1, 3]},
    "rtslars": {"p": [1, 2], "s_max": [2]},
    "lmrob": {},
    "pense": {"alpha": [0, 0.5, 1], "bdp": [0.1, 0.25, 0.5], "standardize": [True, False]},
    "adapense": {"alpha": [0.5, 1]},
    "regmest": {"alpha": [0, 0.75, 1], "rho": ["bisquare", "huber", "mopt"]},
    "adamest": {"alpha": [0.5]},
    "pensem": {"alpha": [0.5, 1]},
    "elnet": {"alpha": [0, 0.5, 1], "lambda_": [None, 0, 0.1]},
    "enet_lts": {"family": ["gaussian", "binomial", "multinomial"], "hsize": [0.5, 0.75, 1]},
}
ALWAYS = {
    **dict.fromkeys(["pense", "adapense", "pensem", "elnet"], SMALL_PENSE),
    **dict.fromkeys(["regmest", "adamest"], SMALL_PENSE | {"scale": 1.0}),
    "enet_lts": {"alpha": [0, 0.5, 1], "nlambda": 3, "nsamp": (30, 3)},
}
SHARED = {"crit": ["BIC", "CV", None], "cv": [2, 3], "screen": [1, 3], "select_best": ["hastie"]}
FORMULAS = [
    *["y ~ ."] * 12,
    *["y ~ . - 1", "y ~ 1", "y ~ 0", "y ~ x0", "y ~ .^2", "y ~ x0 * g", "y ~ g - 1", "y ~ y"],
    *["y ~ poly(x0, 2) + g", "scale(y) ~ .", "y ~ log(abs(x0)) + I(x0^2)", "y ~ x0:g + x0/g"],
    *["y ~ factor(x0)", "y ~ . - x0 - typo", "~ .", "y ~", "y ~ (x0", "y ~ x0 | g", "g ~ ."],
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def frame_for(rng):
    n, p = pick(rng, [1, 3, 3, 4, 5, 8, 12, 12, 20, 20, 35, 60]), pick(rng, [1, 1, 2, 3, 6, 15, 40])
    X = rng.standard_normal((n, p))

    def chance(share=0.15):
        return rng.random() < share

    if chance():
        X = np.round(X * pick(rng, [0.4, 1, 3]))
    if chance():
        X[:, -1] = X[:, 0] * pick(rng, [0, 1, -2]) + pick(rng, [0, 1e-9, 1e-13]) * X[:, -1]
    y = X[:, :2].sum(axis=1) + pick(rng, [0, 1e-10, 1, 1, 1]) * rng.standard_normal(n)
    if chance():
        rows = rng.integers(max(n // 3, 1), size=n)
        X, y = X[rows], y[rows]
    if chance():
        y = np.where(rng.random(n) < 0.7, y[0], y)
    for values in (X, y):
        if chance():
            values[: max(n // 5, 1)] *= pick(rng, [30, 1e12, 1e150])
        elif chance(0.25):
            values += pick(rng, [0, 0, 1e8])
            values *= 10.0 ** rng.choice([-150, -30, 0, 30, 140], size=values.shape[1:])
    if chance(0.05):
        X[rng.integers(n), rng.integers(p)] = pick(rng, [np.nan, np.nan, np.inf])
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    if chance(0.4):
        frame["g"] = rng.choice(list("abc"), n, p=[0.6, 0.35, 0.05])
    return frame


def case(seed):
    rng = np.random.default_rng(seed)
    name, frame = pick(rng, list(ESTIMATORS)), frame_for(rng)
    options = {k: pick(rng, v) for k, v in ESTIMATORS[name].items() if rng.random() < 0.6}
    if name not in ("lmrob", "tslars", "rtslars"):
        options |= {k: pick(rng, v) for k, v in SHARED.items() if rng.random() < 0.15}
    if options.get("family", "gaussian") != "gaussian":
        classes = 2 + (options["family"] == "multinomial")
        frame["y"] = (frame["y"].rank(pct=True) ** pick(rng, [1, 3]) * 0.999 * classes) // 1
    return name, pick(rng, FORMULAS), frame, ALWAYS.get(name, {}) | options


def is_ours(error):
    """Whether robusthd raised the error on purpose, at every link of its chain of causes."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    raised = "robusthd" in last.filename and (last.line or "").startswith("raise")
    from_fold = error.__cause__ is not None and "could not be fitted" in str(error)
    return raised and (not from_fold or is_ours(error.__cause__))


def check(seed):
    """Run one case; returns whether it gave a fit."""
    name, formula, frame, options = case(seed)
    before = frame.copy()
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", rhd.RobustHDWarning)
        try:
            fit = getattr(rhd, name)(formula, data=frame, n_jobs=1, **options)
        except (ValueError, TypeError) as error:
            if not is_ours(error):
                raise
            fit = None
        if fit is not None and options.get("crit", "") is not None:
            classes = options.get("family", "gaussian") != "gaussian"
            scores = fit.predict(type="link") if classes else fit.predict()
            for values in (fit.params, fit.weights, scores):
                assert np.isfinite(values.to_numpy(float)).all(), values
            if seed % 4 == 0:
                assert not fit.outliers()["sresid"].isna().any()
                assert fit.summary().as_text()
    pd.testing.assert_frame_equal(frame, before)
    return fit is not None


if __name__ == "__main__":
    seeds, fits, faults = range(int(sys.argv[1]), int(sys.argv[2])), 0, 0
    for seed in seeds:
        faulthandler.dump_traceback_later(120, exit=True)
        try:
            fits += check(seed)
        except Exception as error:
            faults += 1
            where = traceback.extract_tb((error.__cause__ or error).__traceback__)
            place = [each for each in where if "robusthd/" in each.filename][-1:] or where[-1:]
            where = f"{place[0].filename.rpartition('robusthd/')[2]}:{place[0].lineno}"
            print(where, case(seed)[0], seed, repr(error)[:150], flush=True)
    print(
        f"{len(seeds)} cases: {fits} fits, {len(seeds) - fits - faults} refusals, {faults} faults"
    )
    sys.exit(faults > 0)
