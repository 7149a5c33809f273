"""Products with a whole design, a cache-sized block at a time and on threads."""

from collections.abc import Callable

import numpy as np

from robusthd._cext import columns
from robusthd._cext.runtime import padded, poll
from robusthd._parallel import SERIAL, Context, column_blocks
from robusthd._typing import Floats, Indices

Rows = Callable[[slice], Floats]  # These rows of a matrix that is never held whole.

_TASK = 1_000_000  # Values of the design.
INDEPENDENT = 1e-6  # Of a column's sum of squares, what those before it must leave.


def laid_out(values: Floats) -> Floats:
    """A copy in the layout of the kernels."""
    out = padded(*values.shape)
    out[: len(values)] = values
    return out


def some_columns(Z: Floats, columns: Indices) -> Floats:
    """A copy of these columns of a padded Z."""
    out = padded(len(Z), len(columns))
    Z.T.take(columns, axis=0, out=out.T, mode="clip")  # The default mode would copy twice.
    return out


def products(V: Floats, Z: Floats, ctx: Context = SERIAL) -> Floats:
    """``V @ Z``, for a few rows of V and a padded Z."""
    thin, out = laid_out(V.T), np.empty((len(V), Z.shape[1]))

    def fill(part: slice, _: Context) -> None:
        columns.products(thin, Z[:, part], out[:, part])

    ctx.map(fill, column_blocks(min(len(Z), _TASK // 8), Z.shape[1], _TASK), "products")
    return out


def _row_blocks(n: int, width: int) -> list[slice]:
    return column_blocks(min(width, 100), n)


def gram(rows: Rows, n: int, width: int, ctx: Context = SERIAL) -> Floats:
    """A'A, for the n rows of A."""
    blocks = _row_blocks(max(n, 1), width)
    tasks = min(-(-n * width // _TASK) or 1, len(blocks), 8 if width < 300 else 2)

    def add_up(first: int, _: Context) -> Floats:
        total = np.zeros((width, width))
        for block in map(rows, blocks[first::tasks]):
            total += block.T @ block
        return total

    return np.add.reduce(ctx.map(add_up, range(tasks), "products"))


def cholesky(squares: Floats, least: Floats) -> Floats | None:
    """R with R'R = ``squares``, unless a squared pivot is ``least`` or less."""
    try:
        R: Floats = np.asarray(np.linalg.cholesky(squares), float).T
    except np.linalg.LinAlgError:
        return None
    return R if (R.diagonal() ** 2 > least).all() else None


def triangle(rows: Rows, n: int, width: int, ctx: Context = SERIAL) -> Floats:
    """A square R with R'R = A'A: as a least-squares problem, it stands in for all n rows of A.

    Going through A'A squares the condition number, so nearly dependent columns take the slower QR.
    """
    squares = gram(rows, n, width, ctx)
    R, used = np.zeros((width, width)), np.flatnonzero(squares.diagonal())
    factor = cholesky(squares[np.ix_(used, used)], INDEPENDENT * squares.diagonal()[used])
    if factor is not None:
        R[np.ix_(used, used)] = factor
        return R
    for part in column_blocks(1, n, max(1000, 4 * width)):
        poll()
        R = np.asarray(np.linalg.qr(np.vstack([R, rows(part)]), "r"))
    return R


def condensed(
    Z: Floats, y: Floats, weights: Floats, intercept: bool, ctx: Context = SERIAL
) -> tuple[Floats, Floats]:
    """2 (p + 1) rows with the weighted means and covariances of these, and so the same fits."""
    n, p = len(y), Z.shape[1]
    shares = weights / weights.sum()
    mean, roots = np.append(shares @ Z[:n], shares @ y) * intercept, np.sqrt(shares)

    def rows(part: slice) -> Floats:
        block = np.empty((p + 1, len(y[part])))
        np.subtract(Z[part].T, mean[:p, None], out=block[:p])
        block[p] = y[part] - mean[p]
        block *= roots[part]
        return block.T

    R = triangle(rows, n, p + 1, ctx)
    both = mean + np.sqrt(p + 1) * np.vstack([R, -R])
    return laid_out(both[:, :p]), both[:, p].copy()
