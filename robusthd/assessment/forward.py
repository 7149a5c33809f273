"""Out-of-fold predictions without shrinkage, by forward selection on rows known to be clean."""

import numpy as np

from robusthd._cext import runtime
from robusthd._typing import Flags, Floats

FOLDS = 10
_PATIENCE = 8  # Steps without a better prediction, after which the search ends.
_DEPENDENT = 1e-8  # A column with a smaller share of its square norm left adds nothing new.


def forward_predictions(Z: Floats, y: Floats, clean: Flags, intercept: bool, steps: int) -> Floats:
    """A row per step: least squares on the first 0, 1, ... columns that each training set picks.

    All folds advance together. A fold's basis is orthonormal over its training rows, and the same
    combinations of columns carry it to the other rows.
    """
    n, folds = len(y), np.arange(FOLDS)
    fold = np.empty(n, np.intp)
    fold[np.argsort(~clean, kind="stable")] = np.arange(n) % FOLDS
    train = (clean & (fold != folds[:, None])).astype(float)
    basis, predictions = np.zeros((FOLDS, steps + 1, n)), np.empty((steps + 1, n))
    products, left = (train * y) @ Z, train @ (Z * Z)
    negligible = _DEPENDENT * left
    fitted, direction = np.zeros((FOLDS, n)), np.full((FOLDS, n), float(intercept))
    errors = []
    for step in range(steps + 1):
        runtime.poll()
        if step:
            gains = np.divide(products**2, left, out=np.zeros_like(left), where=left > negligible)
            direction = Z.T[gains.argmax(axis=1)] * (gains.max(axis=1) > 0)[:, None]
            earlier = basis[:, :step]
            direction -= ((earlier @ (train * direction)[..., None]) * earlier).sum(axis=1)
        norms = np.linalg.norm(train * direction, axis=1, keepdims=True)
        basis[:, step] = direction / np.where(norms > 0, norms, np.inf)
        on_train = train * basis[:, step]
        effects, overlaps = (on_train @ y)[:, None], on_train @ Z
        products -= effects * overlaps
        left -= overlaps**2
        fitted += effects * basis[:, step]
        predictions[step] = fitted[fold, np.arange(n)]
        errors.append(np.abs(y - predictions[step])[clean].sum())
        if step - np.argmin(errors) >= _PATIENCE:
            break
    return predictions[: len(errors)]
