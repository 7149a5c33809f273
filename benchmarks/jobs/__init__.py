"""One module per estimator, each with a list ``JOBS``."""
