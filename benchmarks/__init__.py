"""Timings and simulations beside R; docs/performance.md has the commands."""
