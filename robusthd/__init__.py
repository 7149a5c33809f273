"""Robust regression and variable selection for data with outliers and many columns."""

from robusthd import datasets  # noqa: F401
from robusthd.assessment import *  # noqa: F403
from robusthd.estimators.enet_lts import *  # noqa: F403
from robusthd.estimators.lars import *  # noqa: F403
from robusthd.estimators.pense import *  # noqa: F403
from robusthd.estimators.sparse_lts import sparse_lts  # noqa: F401
from robusthd.exceptions import ConvergenceWarning, DataWarning, RobustHDWarning  # noqa: F401
from robusthd.preprocessing import *  # noqa: F403
from robusthd.selection.losses import mape, mspe, rmspe, rtmspe, tmspe  # noqa: F401
from robusthd.selection.splits import boot_control, fold_control, split_control  # noqa: F401
