"""Standardising, winsorizing and robust correlation."""

from robusthd.preprocessing.huber import lambda_zero, screening_scores  # noqa: F401
from robusthd.preprocessing.scaling import robust_center_scale  # noqa: F401

__all__: list[str] = []
