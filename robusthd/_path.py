"""What estimators return: a path of fits, and the choice of one of its points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from robusthd._typing import Array, Flags, Floats

Points = dict[str, Array]  # The coordinates of m points: "lambda" (and "alpha"), or "step".


def stacked_rows(parts: Sequence[sparse.csr_array]) -> sparse.csr_array:
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")


@dataclass(frozen=True, eq=False)
class Path:
    """m fits to n rows, from the simplest to the most complex (within each alpha).

    A multinomial fit has K scores: ``intercepts`` is then (m, K), and ``slopes`` has m * K rows.
    """

    points: Points
    intercepts: Floats  # (m,); zeros for a model without one.
    slopes: sparse.csr_array  # From Data.widen.
    scale: Floats
    objective: Floats  # NaN where nothing is minimised.
    weights: Array  # (m, n), bool or float: the robustness weights that the estimator reports.
    fit_weights: Array  # (m, n): each row's weight in the least-squares problem behind the fit.
    converged: Flags
    center: Floats | None = None  # Subtracted from the residuals before they are standardised.
    ridge: Floats | None = None  # (m,): with `ridge_factors`, that problem's ridge on the slopes,
    ridge_factors: Floats | None = None  # (width,): sum(w r^2) + ridge * sum(factors * slopes^2).
    raw: "Path | None" = None  # Trimmed fits: the raw fits, whose fit_weights mark the subsets.
    extras: dict[str, Any] = field(default_factory=dict)  # Particular to one estimator.

    def __len__(self) -> int:
        return len(self.intercepts)

    @property
    def n_scores(self) -> int:
        return self.intercepts[0].size

    def df(self, intercept: bool) -> Array:
        """The number of non-zero coefficients at each point."""
        return np.diff(self.slopes.indptr[:: self.n_scores]) + intercept * self.n_scores

    def slopes_at(self, index: int) -> sparse.csr_array:
        """(n_scores, width)."""
        return self.slopes[index * self.n_scores : (index + 1) * self.n_scores]

    def predict_at(self, X: Floats, index: int) -> Floats:
        """Linear scores at one point: (rows,), or (rows, K)."""
        intercept = self.intercepts[index]
        return (self.slopes_at(index) @ X.T).T.reshape(len(X), *intercept.shape) + intercept


@dataclass(frozen=True, eq=False)
class Selection:
    """The chosen point (None if there is no choice), and the criterion at every point."""

    index: int | None
    name: str | None = None  # "CV" or "BIC".
    values: Floats | None = None
    se: Floats | None = None
    excluded: Flags | None = None  # Points that were not eligible.
    loss: str | None = None  # What `values` measures, such as "rtmspe".
    scheme: str | None = None  # How the rows were split, such as "5 folds".
    moved: bool = False  # Whether the user, not the criterion, chose `index`.


@dataclass(frozen=True, eq=False)
class Fit:
    """A path and its selection. ``raw`` is the same for the raw fits of a trimmed estimator."""

    path: Path
    selection: Selection
    raw: "Fit | None" = None
    columns: Array | None = None  # The columns that passed the screen, if there was one.

    @property
    def index(self) -> int:
        if self.selection.index is None:
            name = "s" if "step" in self.path.points else "lambda_"
            raise ValueError(
                f"No point of this path is selected, because crit=None. Pick one with {name}=, as "
                f"in fit.coef({name}=...) or fit.at({name}=...), or fit with crit='CV' or 'BIC'."
            )
        return self.selection.index

    def predict(self, X: Floats) -> Floats:
        return self.path.predict_at(X, self.index)
