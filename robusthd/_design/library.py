"""All use of formulaic: its bases and its contrasts. Written for versions >= 1.2, < 1.3.

Beyond its documented interface, this relies on the ``_state`` argument of its transforms and on
the ``get_coding_column_names`` and ``get_factor_format`` methods of its contrasts. It is imported
on first use, as most formulas need none of it.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Floats

CONTRASTS = ("contr", "Treatment", "Sum", "Helmert", "Diff", "Poly")


def contrast(name: str) -> Any:
    """What one of ``CONTRASTS`` stands for."""
    from formulaic.transforms import TRANSFORMS

    return TRANSFORMS[name]


def basis(
    name: str, x: pd.Series, state: dict[str, Any], *more: Any, **options: Any
) -> pd.DataFrame:
    """The columns of ``poly`` or a spline, learnt from the values that are not missing."""
    from formulaic.transforms import TRANSFORMS

    present = x.notna().to_numpy()
    if not present.any() and "labels" in state:
        return pd.DataFrame(np.nan, x.index, state["labels"])
    result = TRANSFORMS[name](x.to_numpy()[present], *more, _state=state, **options)
    values = result.__wrapped__
    if isinstance(values, dict):
        labels = list(values)
        values = np.column_stack([values[label] for label in labels])
    else:
        labels = list(range(1, values.shape[1] + 1))
    state["labels"] = labels
    out = np.full((len(x), len(labels)), np.nan)
    out[present] = values
    return pd.DataFrame(out, x.index, labels)


def coding(contrasts: Any, levels: pd.Index, name: Hashable) -> tuple[Floats, list[str], Any]:
    """A row of contrasts for each level, the labels of their columns, and the baseline if any."""
    from formulaic.transforms import contrasts as known

    labels = levels.tolist()
    try:
        if callable(contrasts):
            contrasts = contrasts()
        if not isinstance(contrasts, known.Contrasts):
            contrasts = known.CustomContrasts(contrasts)
        matrix = np.array(contrasts.get_coding_matrix(labels), dtype=np.float64)
        fields = contrasts.get_coding_column_names(labels)
    except Exception as error:
        raise ValueError(f"Cannot make the contrasts of {name}: {error}") from error
    baseline = None
    if isinstance(contrasts, known.TreatmentContrasts):
        baseline = labels[int(matrix.any(axis=1).argmin())]
    pattern = contrasts.get_factor_format(labels)
    return matrix, [pattern.format(name=name, field=field) for field in fields], baseline
