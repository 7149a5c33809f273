"""Compiled kernels. They know nothing of pandas or formulas, and release the GIL."""
