"""The plots. Results import this package, and with it matplotlib, when they first draw one."""

from robusthd.plotting.bars import plot_coef, plot_comparison, plot_stability
from robusthd.plotting.criterion import plot_crit
from robusthd.plotting.paths import plot_path
from robusthd.plotting.rows import plot_diagnostics, plot_weights

__all__ = [
    "plot_coef",
    "plot_comparison",
    "plot_crit",
    "plot_diagnostics",
    "plot_path",
    "plot_stability",
    "plot_weights",
]
