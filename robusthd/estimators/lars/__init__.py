"""The LARS family, the lasso and MM regression."""

from robusthd.estimators.lars.knots import lars
from robusthd.estimators.lars.lags import ts_blocks
from robusthd.estimators.lars.lasso_grid import lasso
from robusthd.estimators.lars.mm_regression import lmrob
from robusthd.estimators.lars.sequences import grplars, rgrplars, rlars
from robusthd.estimators.lars.time_series import rtslars, tslars

__all__ = [
    "grplars",
    "lars",
    "lasso",
    "lmrob",
    "rgrplars",
    "rlars",
    "rtslars",
    "ts_blocks",
    "tslars",
]
