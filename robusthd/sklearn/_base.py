"""How the wrappers declare their parameters and read their input."""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from robusthd._design import as_matrix
from robusthd._spellings import r_spellings
from robusthd._typing import Floats

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def parameters(cls: Class) -> Class:
    """Make the annotated fields the parameters of an ``__init__`` that only stores them."""
    made: Any = dataclass(repr=False, eq=False)(cls)
    made.__init__ = r_spellings(made.__init__)
    return made


def read(estimator: Any, X: Any, *, fitting: bool, **checks: Any) -> Floats:
    """``X`` as floats. Its width and names are recorded if ``fitting``, and else compared."""
    checks |= {"dtype": np.float64}
    if not isinstance(X, pd.DataFrame):
        return validate_data(estimator, X, reset=fitting, **checks)
    # scikit-learn inspects a frame column by column, which on wide data takes longer than a fit.
    validate_data(estimator, X, reset=fitting, skip_check_array=True)
    return check_array(as_matrix(X, "X")[0], estimator=estimator, input_name="X", **checks)
