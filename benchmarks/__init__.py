"""Timings and simulations beside R. Run ``python -m benchmarks --help``."""
