"""What can be believed of a fit: its outliers, its prediction error and its variables."""

from robusthd.assessment.error import compare, prediction_error

__all__ = ["compare", "prediction_error"]
