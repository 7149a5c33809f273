"""Robust regression and variable selection for data with outliers and many columns."""
