"""Sparse least trimmed squares."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Unpack

import numpy as np

from robusthd import _validate
from robusthd._cext.csteps import TrimmedProblem
from robusthd._cext.enet import ElasticNet
from robusthd._cext.trimmed_squares import TrimmedSquares
from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._frontend import Shared, design_from, front_end, run
from robusthd._parallel import Context
from robusthd._path import Fit, Path, Points
from robusthd._typing import Array, Flags, Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.subset_search import SubsetSearch, merged, start_counts
from robusthd.estimators.trimming import consistency_factor, subset_size, trimmed_scale, within
from robusthd.preprocessing import lambda_zero
from robusthd.results.penalized import TrimmedResults

GRID_SIZE = 13


@dataclass(frozen=True, eq=False)
class SparseLTS(Estimator):
    title: ClassVar[str] = "Sparse LTS"

    lambdas: Floats | None
    mode: str
    alpha: float
    normalize: bool
    nsamp: tuple[int, int]
    initial: str
    delta: float

    def grid(self, data: Data) -> Points:
        if self.lambdas is not None:
            return {self.mode: self.lambdas}
        # With many columns, smaller penalties nearly interpolate the subset and predict no better.
        smallest = 0.03 if data.p >= subset_size(self.alpha, data.n) / 2 else 0.002
        return {"fraction": np.geomspace(1, smallest, GRID_SIZE)}

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        h = subset_size(self.alpha, data.n)
        (values,) = grid.values()
        if h <= data.p and (values[-1] == 0 or self.initial == "hyperplane"):
            what = "lambda_=0" if values[-1] == 0 else "initial='hyperplane'"
            raise ValueError(
                f"{what} needs more rows in the subset (h = {h}) than predictors ({data.p}). "
                "Use a positive lambda_ and initial='sparse', or fewer predictors."
            )
        x = Conditioned.of(data.X, data.intercept, ctx)
        if "fraction" in grid:

            def largest(part: slice) -> float:
                X, known = data.X[:, part], x.robust[:, part]
                return lambda_zero(X, data.y, self.normalize, data.intercept, known=known)

            values = values * max(ctx.by_columns(largest, data.n, data.p))
        search = _Search(self, data, x, values, h)
        found = search.run(list(range(len(values))), self.nsamp, ctx)
        best = merged(candidates.best(1) for candidates in found)
        return search.reweight(best.subsets.astype(bool), best.states[:, 1:])

    def describe(self, fit: Fit) -> dict[str, object]:
        n = fit.path.weights.shape[1]
        return {"Subset": f"{subset_size(self.alpha, n)} of {n} rows"}


class _Search(SubsetSearch):
    """Works on conditioned X and y, and translates the penalty and the results."""

    z: Floats

    def __init__(
        self, options: SparseLTS, data: Data, x: Conditioned, lambdas: Floats, h: int
    ) -> None:
        self.options, self.data, self.x, self.lambdas, self.h = options, data, x, lambdas, h
        self.y = Conditioned.response(data.y, data.intercept)
        self.z = self.y.Z[: data.n, 0]
        self.half_lambdas = lambdas / (2 * self.y.scale[0])
        super().__init__(self.x.Z, np.zeros(data.n, np.intp), np.array([h], np.intp))

    def solver(self, Z: Floats, n: int, columns: Indices) -> ElasticNet:
        solver = ElasticNet(Z, n, self.data.intercept, self.options.normalize)
        if not self.options.normalize:
            factors = 1 / self.x.scale[columns]
            solver.set_penalty_factors(factors, factors)
        return solver

    def problem(self, Z: Floats, rows: Indices, columns: Indices, quota: Indices) -> TrimmedProblem:
        return TrimmedSquares(self.solver(Z, len(rows), columns), self.z[rows], quota[0])

    def aim(self, problem: TrimmedSquares, point: int) -> None:
        # Norms grow with the root of the number of rows, so a sample needs a larger lambda.
        stretch = math.sqrt(self.h / problem.h) if self.options.normalize else 1
        problem.l1 = problem.h * self.half_lambdas[point] * stretch

    def relevance(self, part: slice) -> Floats:
        return self.x.relevance(part, self.z)

    def starts(self, problem: Any, strata: Indices, count: int, rng: np.random.Generator) -> Array:
        if self.options.initial == "sparse":
            return super().starts(problem, strata, count, rng)
        shuffled = rng.random((count, problem.n)).argsort(axis=1)
        if self.options.initial == "random":
            return (shuffled < problem.h).astype(np.uint8)
        penalty, problem.l1 = problem.l1, 0.0
        size = max(problem.solver.p + self.data.intercept, 1)
        subsets = problem.subsets_from_rows(shuffled[:, :size].copy())
        problem.l1 = penalty
        return subsets

    def reweight(self, subsets: Flags, slopes: Floats) -> Path:
        """The raw fits on the best subsets, and the refits on the rows that they accept."""
        delta, unit = self.options.delta, self.y.scale[0]
        solver = self.solver(self.Z, self.n, np.arange(self.p))

        def fits(rows: Flags, starts: Floats) -> list[Array]:
            counts = rows.sum(axis=1)
            solved = [
                solver.fit(self.z, w, l1, 0.0, start)
                for w, l1, start in zip(rows * 1.0, counts * self.half_lambdas, starts, strict=True)
            ]
            b0, slopes, resid, half_objective, converged = map(np.array, zip(*solved, strict=True))
            center = np.sum(resid, axis=1, where=rows) / counts
            return [b0, slopes, resid - center[:, None], center, half_objective, converged]

        def path(fit: list[Array], rows: Flags, scale: Floats, raw: Path | None) -> Path:
            b0, slopes, deviations, center, half_objective, converged = fit
            b0, slopes = self.x.restore(b0 * unit + self.y.center[0], slopes * unit)
            with np.errstate(over="ignore"):
                objective = 2 * half_objective * unit * unit
            return Path(
                {"lambda": self.lambdas},
                b0,
                self.data.widen(slopes),
                scale * unit,
                objective if raw is None else raw.objective,
                weights=within(deviations, scale, delta, self.z),
                fit_weights=rows,
                converged=converged if raw is None else converged & raw.converged,
                center=center * unit,
                raw=raw,
            )

        first = fits(subsets, slopes)
        raw = path(first, subsets, trimmed_scale(first[2], self.h), None)
        second = fits(raw.weights, first[1])
        counts = raw.weights.sum(axis=1)
        variance = np.sum(second[2] ** 2, axis=1, where=raw.weights) / np.maximum(counts - 1, 1)
        factors = [consistency_factor(count / self.n) for count in counts.tolist()]
        return path(second, raw.weights, np.sqrt(variance) * factors, raw)


@front_end()
def sparse_lts(
    formula: Any = None,
    data: Any = None,
    *,
    lambda_: Any = None,
    mode: str = "lambda",
    alpha: float = 0.75,
    normalize: bool = True,
    nsamp: int | tuple[int, int] = (500, 10),
    initial: str = "sparse",
    delta: float = 0.0125,
    **shared: Unpack[Shared],
) -> TrimmedResults:
    """Sparse least trimmed squares: the lasso on the rows that it fits best.

    The raw fit minimises, over the coefficients and over subsets H of h = ceil(alpha * n) rows, ::

        sum over H of (y_i - b0 - x_i'b)^2  +  h * lambda_ * sum_j s_j |b_j|

    where s_j is the Euclidean norm of column j over H (centred, if there is an intercept), or 1
    without ``normalize``. The reweighted fit, which the result describes, is the same lasso on
    the rows whose raw residuals are not outlying. R's counterpart is ``robustHD::sparseLTS``.

    Parameters
    ----------
    {data}
    lambda_ : float or array_like, optional
        The penalty, or a grid to select from. The default is a grid of 13 fractions of `lambda0`.
    mode : {"lambda", "fraction"}
        With "fraction", ``lambda_`` is multiplied by the `lambda0` of the rows being fitted.
    alpha : float
        The share of rows kept, from 0.5 to 1. Up to n - h outliers are resisted; 1 is the lasso.
    normalize : bool
        Whether the penalty allows for the size of each column.
    nsamp : (int, int)
        The numbers of random starts and of finalists. The points of a path share them.
    initial : {"sparse", "hyperplane", "random"}
        Starts are lasso fits to 3 rows, exact fits to p rows (for p < h), or random subsets.
    delta : float
        A row gets weight 0 beyond the normal quantile 1 - ``delta`` (R's ``del``).
    {shared}

    Returns
    -------
    TrimmedResults

    References
    ----------
    Alfons, Croux and Gelper (2013), Sparse least trimmed squares regression for analyzing
    high-dimensional large data sets, Annals of Applied Statistics 7, 226-248.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> fit = rhd.sparse_lts(nci.gene, nci.protein["KRT18"], screen=100, lambda_=0.0448151)
    >>> fit.df_model, int((fit.weights == 0).sum())
    (17, 12)
    """
    estimator = SparseLTS(
        None if lambda_ is None else _validate.grid(lambda_, "lambda_"),
        _validate.choice(mode, "mode", ("lambda", "fraction")),
        _validate.number(alpha, "alpha, the share of rows kept,", 0.5, 1),
        _validate.flag(normalize, "normalize"),
        start_counts(nsamp),
        _validate.choice(initial, "initial", ("sparse", "hyperplane", "random")),
        _validate.number(delta, "delta", 1e-12, 0.15),
    )
    return run(estimator, design_from(formula, data, shared), shared, TrimmedResults)
