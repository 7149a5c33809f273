"""The numbers that an estimator sees: some rows and columns of a design, without labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from robusthd._typing import Floats, Indices


@dataclass(frozen=True, eq=False)
class Data:
    """``rows`` and ``columns`` are positions in the whole design, which has ``width`` columns.

    Per-row and per-column options are given for the whole design and indexed with them.
    """

    X: Floats  # Column-major and finite, without a column for the intercept. Never written to.
    y: Floats  # For classes, the codes 0 to n_classes - 1.
    intercept: bool
    groups: Indices  # The term to which each column belongs.
    rows: Indices
    columns: Indices
    width: int
    n_classes: int = 0

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def p(self) -> int:
        return self.X.shape[1]

    @property
    def strata(self) -> Indices | None:
        """The class of each row, which splits and subsamples keep in proportion."""
        return self.y.astype(np.intp) if self.n_classes else None

    def take(self, rows: Indices) -> "Data":
        """These rows; they may repeat."""
        return replace(self, X=self.X.T.take(rows, axis=1).T, y=self.y[rows], rows=self.rows[rows])

    def select(self, columns: Indices) -> "Data":
        """These columns, in increasing order."""
        columns = np.sort(columns)
        return replace(
            self, X=self.X.T[columns].T, groups=self.groups[columns], columns=self.columns[columns]
        )

    def widen(self, slopes: Floats, columns: Indices | slice = slice(None)) -> sparse.csr_array:
        """Rows of slopes of these increasing columns, as a sparse matrix over the whole design."""
        used = slopes != 0
        index = np.int32 if max(self.width, slopes.size) < 2**31 else np.int64
        starts = np.cumsum(np.append(0, np.count_nonzero(used, axis=1)), dtype=index)
        labels = np.broadcast_to(self.columns[columns].astype(index), used.shape)
        return sparse.csr_array((slopes[used], labels[used], starts), (len(slopes), self.width))
