"""Simulated data, and each estimator on a grid small enough for a test."""

import functools

import numpy as np

import robusthd as rhd


def quick(function, **options):
    return functools.partial(function, n_jobs=1, **options)


ROBUST = {
    "sparse_lts": quick(rhd.sparse_lts, nsamp=(50, 3)),
    "rlars": quick(rhd.rlars),
    "pense": quick(rhd.pense, nlambda=8),
    "enet_lts": quick(rhd.enet_lts, alpha=[0.5, 1], nlambda=6, nsamp=(50, 3)),
}
ALL = ROBUST | {
    "lasso": quick(rhd.lasso, nlambda=20),
    "lars": quick(rhd.lars),
    "grplars": quick(rhd.grplars),
    "rgrplars": quick(rhd.rgrplars),
    "elnet": quick(rhd.elnet, nlambda=8),
    "adapense": quick(rhd.adapense, nlambda=6),
    "pensem": quick(rhd.pensem, nlambda=6),
    "regmest": quick(rhd.regmest, nlambda=8, scale=1.0),
}


def linear(n, p, seed=0, noise=1.0):
    """The first three columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, X[:, :3] @ [2.0, -1.5, 1.5] + noise * rng.standard_normal(n)
