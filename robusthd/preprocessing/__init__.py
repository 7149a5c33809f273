"""Standardising, winsorizing and robust correlation.

``scaling`` and ``huber`` work on clean arrays, for the estimators. The rest takes users' data.
"""

from robusthd.preprocessing.correlation import cor_huber, lambda0
from robusthd.preprocessing.huber import lambda_zero, screening_scores  # noqa: F401
from robusthd.preprocessing.scaling import robust_center_scale  # noqa: F401
from robusthd.preprocessing.transforms import rob_standardize, standardize, winsorize

__all__ = ["cor_huber", "lambda0", "rob_standardize", "standardize", "winsorize"]
