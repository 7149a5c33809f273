"""The data of the benchmarks, as frames whose response is the column ``y``."""

import numpy as np
import pandas as pd

import robusthd as rhd


def nci_all() -> pd.DataFrame:
    """The protein KRT18 and all 22,283 genes."""
    nci = rhd.datasets.load_nci60()
    return nci.gene.assign(y=nci.protein["KRT18"])


def nci100() -> pd.DataFrame:
    """The tutorial's problem: KRT18 and the 100 genes most correlated with it."""
    nci = rhd.datasets.load_nci60()
    y = nci.protein["KRT18"]
    return nci.gene[rhd.cor_huber(nci.gene, y).abs().nlargest(100).index].assign(y=y)


def simulated(
    n: int, p: int, seed: int = 0, outliers: float = 0.1, rho: float = 0.5, n_true: int = 5
) -> pd.DataFrame:
    """Correlations rho^|j-k|, unit noise, and a share of outliers at leverage points."""
    rng = np.random.default_rng(seed)
    X = np.asfortranarray(rng.standard_normal((n, p)))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    true = np.linspace(0, p - 1, min(n_true, p)).astype(int)
    y = X[:, true] @ np.resize([1.5, 0.5, 1.0, 1.5, 1.0], len(true)) + rng.standard_normal(n)
    bad = round(outliers * n)
    X[:bad] += 5
    y[:bad] -= 20
    return pd.DataFrame(np.column_stack([y, X]), columns=["y", *(f"x{j + 1}" for j in range(p))])
