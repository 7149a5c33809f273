"""Robust regression and variable selection for data with outliers and many columns."""

import importlib
from typing import TYPE_CHECKING, Any

from robusthd import datasets
from robusthd._spellings import unknown_function
from robusthd.assessment import compare, prediction_error
from robusthd.estimators.enet_lts import enet_lts, lambda00
from robusthd.estimators.lars import (
    grplars,
    lars,
    lasso,
    lmrob,
    rgrplars,
    rlars,
    rtslars,
    ts_blocks,
    tslars,
)
from robusthd.estimators.pense import (
    adamest,
    adapense,
    consistency_const,
    efficiency_const,
    elnet,
    enpy_initial_estimates,
    mloc,
    mlocscale,
    mscale,
    pense,
    pensem,
    prinsens,
    regmest,
    starting_point,
    tau_size,
)
from robusthd.estimators.sparse_lts import sparse_lts
from robusthd.exceptions import ConvergenceWarning, DataWarning, RobustHDWarning
from robusthd.preprocessing import cor_huber, lambda0, rob_standardize, standardize, winsorize
from robusthd.selection.losses import mape, mspe, rmspe, rtmspe, tmspe
from robusthd.selection.splits import boot_control, fold_control, split_control

__version__ = "0.1.0"
__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "RobustHDWarning",
    "adamest",
    "adapense",
    "boot_control",
    "compare",
    "consistency_const",
    "cor_huber",
    "datasets",
    "efficiency_const",
    "elnet",
    "enet_lts",
    "enpy_initial_estimates",
    "fold_control",
    "grplars",
    "lambda0",
    "lambda00",
    "lars",
    "lasso",
    "lmrob",
    "mape",
    "mloc",
    "mlocscale",
    "mscale",
    "mspe",
    "pense",
    "pensem",
    "prediction_error",
    "prinsens",
    "regmest",
    "rgrplars",
    "rlars",
    "rmspe",
    "rob_standardize",
    "rtmspe",
    "rtslars",
    "sparse_lts",
    "split_control",
    "standardize",
    "starting_point",
    "tau_size",
    "tmspe",
    "ts_blocks",
    "tslars",
    "winsorize",
]

if not TYPE_CHECKING:  # So that type checkers still catch misspelt names.

    def __getattr__(name: str) -> Any:
        if name == "sklearn":
            return importlib.import_module("robusthd.sklearn")
        raise unknown_function(name, __all__)
