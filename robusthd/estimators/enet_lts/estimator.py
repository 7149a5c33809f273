"""The trimmed elastic net from its options to a selected fit."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._memory import require_memory
from robusthd._parallel import SERIAL, Context
from robusthd._path import Fit, Path, Points, Selection
from robusthd._typing import Flags, Floats
from robusthd.estimators.enet_lts.families import Binomial, Family, Gaussian, Multinomial
from robusthd.estimators.enet_lts.raw import RawFits, Table
from robusthd.estimators.enet_lts.reweighted import SecondPenalty, candidates, refits, second_curve
from robusthd.estimators.enet_lts.setting import Setting
from robusthd.estimators.enet_lts.validation import UserCriterion
from robusthd.selection import losses
from robusthd.selection.class_losses import misclassification
from robusthd.selection.rules import Tuning
from robusthd.selection.splits import Folds, Splits

FINE_GRID, COARSE_GRID = (41, 41), (5, 21)  # Alphas and lambdas; the second is part of the first.
LARGE = 50_000  # Cells of the design, times the scores, from which the default grid is coarse.
FOLDS = Folds(at_most=True)


@dataclass(frozen=True, eq=False)
class EnetLTS(Estimator):
    title: ClassVar[str] = "Trimmed elastic net"

    family: str
    alphas: Floats | None
    lambdas: Floats | None
    nlambda: int | None
    lambdaw: Floats | None
    hsize: float
    nsamp: tuple[int, int]
    n_csteps: int
    delta: float
    scal: bool
    typegrouped: bool

    def grid(self, data: Data) -> Points:
        return _points(*self._axes(self._setting(data, SERIAL)))

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        return self._untuned(data, grid, self._given_second(), ctx)

    def fit_point(self, data: Data, fit: Fit, point: Points, ctx: Context) -> Path:
        return self._untuned(data, point, fit.path.extras["second_penalty"], ctx)

    def tune(self, data: Data, tuning: Tuning, ctx: Context) -> Fit:
        """The raw fits choose alpha and lambda; then the rows they accept choose lambdaw."""
        chosen = self.screened(data, tuning.screen)
        setting = self._setting(chosen, ctx)
        family, (alphas, lambdas) = setting.family, self._axes(setting)
        points = _points(alphas, lambdas)
        by_cv = tuning.crit == "CV" and len(points["alpha"]) > 1
        splits = tuning.cv.draw(data, ctx.rng("splits"))
        own = tuning.cost and UserCriterion(family, tuning.cost, data.y)
        folds = self._folds(data, splits, ctx)
        job = RawFits(
            setting,
            lambdas,
            self.n_csteps,
            splits if by_cv else None,
            own or family.criterion,
            folds,
        )
        table = job.run(alphas, self.nsamp, ctx)
        raw = _raw_path(chosen, setting, points, table)
        if by_cv:
            values, se = table["criterion"], table["se"]
            loss = losses.name_of(tuning.cost) if tuning.cost else family.criterion_name
            index = tuning.choose(values, se, points["alpha"])
            scheme = f"{splits.description}, trained within the subset"
            selection = Selection(index, "CV", values, se, loss=loss, scheme=scheme)
        else:
            selection = self.select(chosen, raw, tuning.crit)

        second, at, typical = self._given_second(), selection.index, _typical(table)
        if at is not None and (self.lambdaw is None or len(self.lambdaw) > 1):
            alpha, keep = float(points["alpha"][at]), raw.weights[at]
            tried = self.lambdaw
            if tried is None:
                tried = candidates(setting, alpha, typical[at], ctx)
            criterion = own or family.second_criterion
            curve = second_curve(setting, alpha, tried, keep, typical[at], splits, criterion, ctx)
            rule = replace(tuning, select_best="hastie") if family.K > 1 else tuning
            second = SecondPenalty.through(points["lambda"][at], tried[rule.choose(*curve)])
        path = _reweighted_path(chosen, setting, raw, typical, second, at or 0, ctx)
        columns = None if chosen is data else chosen.columns
        return Fit(path, selection, Fit(raw, selection, columns=columns), columns)

    def describe(self, fit: Fit) -> dict[str, object]:
        subset = (fit.path.raw or fit.path).fit_weights[0]
        family = f"{self.family}, grouped" if self.typegrouped else self.family
        return {"Family": family, "Subset": f"{subset.sum()} of {len(subset)} rows"}

    def is_worth_threads(self, data: Data) -> bool:
        return self.family != "gaussian" or super().is_worth_threads(data)

    def default_cost(self) -> losses.Cost:
        return super().default_cost() if self.family == "gaussian" else misclassification

    def deviance(self, data: Data, path: Path) -> Floats:
        return (
            super().deviance(data, path) if self.family == "gaussian" else path.extras["deviance"]
        )

    def _setting(self, data: Data, ctx: Context) -> Setting:
        family: Family
        if self.family == "multinomial":
            family = Multinomial(data, self.hsize, self.typegrouped)
        else:
            family = (Gaussian if self.family == "gaussian" else Binomial)(data, self.hsize)
        for name, values in (("lambda_", self.lambdas), ("lambdaw", self.lambdaw)):
            if values is not None and values[-1] == 0 and family.h <= data.p:
                raise ValueError(
                    f"{name}=0 needs more rows in the subset (h = {family.h}) than predictors "
                    f"({data.p}). Use positive values, or fewer predictors."
                )
        return Setting.of(data, family, self.scal, self.delta, ctx)

    def _axes(self, setting: Setting) -> tuple[Floats, Floats]:
        """The alphas and the lambdas, largest first."""
        n, p, K = setting.family.n, len(setting.factors), setting.family.K
        n_alphas, n_lambdas = FINE_GRID if n * p * K < LARGE else COARSE_GRID
        alphas = np.linspace(0, 1, n_alphas)[::-1] if self.alphas is None else self.alphas
        n_lambdas = (self.nlambda or n_lambdas) if self.lambdas is None else len(self.lambdas)
        size = len(alphas) * n_lambdas
        dense = n_lambdas * p * (alphas[-1] == 0)
        require_memory(
            size * n / 2 + 4 * K * (size * min(n, p) + dense),
            f"A grid of {size:,} points",
            "Give fewer values of alpha or lambda_, or a smaller nlambda.",
        )
        if self.lambdas is not None:
            return alphas, self.lambdas
        fractions = np.geomspace(1, 0.02 if p >= n else 0.01, n_lambdas)
        return alphas, setting.top * fractions

    def _folds(self, data: Data, splits: Splits | None, ctx: Context) -> Splits | None:
        """Splits whose first repeat holds out every row once, if the weights need them."""
        if self.family != "gaussian":
            return None
        if splits is None or sum(len(test) for _, test in splits.repeats[0]) < data.n:
            return FOLDS.draw(data, ctx.rng("splits"))
        return splits

    def _given_second(self) -> SecondPenalty:
        if self.lambdaw is None or len(self.lambdaw) > 1:
            return SecondPenalty()
        return SecondPenalty(0.0, self.lambdaw[0])

    def _untuned(self, data: Data, grid: Points, second: SecondPenalty, ctx: Context) -> Path:
        setting, (alphas, lambdas) = self._setting(data, ctx), _axes_of(grid)
        folds = self._folds(data, None, ctx)
        job = RawFits(setting, lambdas, self.n_csteps, None, setting.family.criterion, folds)
        table = job.run(alphas, self.nsamp, ctx)
        raw = _raw_path(data, setting, _points(alphas, lambdas), table)
        return _reweighted_path(data, setting, raw, _typical(table), second, 0, ctx)


def _points(alphas: Floats, lambdas: Floats) -> Points:
    return {"alpha": np.repeat(alphas, len(lambdas)), "lambda": np.tile(lambdas, len(alphas))}


def _axes_of(points: Points) -> tuple[Floats, Floats]:
    return np.unique(points["alpha"])[::-1], np.unique(points["lambda"])[::-1]


def _typical(table: Table) -> Flags:
    """The rows over which the reweighted fits take the standard deviations of the columns."""
    return table["typical" if "typical" in table else "weights"]


def _path(data: Data, setting: Setting, points: Points, table: Table, factors: Floats) -> Path:
    """``factors`` are those of the penalty on the standardised slopes."""
    ridge_factors = np.zeros(data.width)
    with np.errstate(over="ignore"):
        ridge_factors[data.columns] = (factors * setting.x.scale) ** 2
    return Path(
        points,
        *setting.restore(data, table["intercepts"], table["slopes"]),
        table["scale"],
        table["objective"],
        weights=table["weights"],
        fit_weights=table["keep"],
        converged=table["converged"],
        center=table.get("center"),
        ridge=table["ridge"] * table["keep"].sum(axis=1),
        ridge_factors=ridge_factors,
        extras={"deviance": table.get("deviance")},
    )


def _raw_path(data: Data, setting: Setting, points: Points, table: Table) -> Path:
    table["ridge"] = points["lambda"] / setting.family.unit * (1 - points["alpha"])
    return _path(data, setting, points, table, setting.factors)


def _reweighted_path(
    data: Data,
    setting: Setting,
    raw: Path,
    typical: Flags,
    second: SecondPenalty,
    index: int,
    ctx: Context,
) -> Path:
    """The columns' scales vary a little over the grid; ``ridge_factors`` are those at ``index``."""
    alphas, lambdas = _axes_of(raw.points)
    table = refits(setting, alphas, second.at(lambdas), raw.weights, typical, ctx)
    table |= {"objective": raw.objective, "converged": table["converged"] & raw.converged}
    path = _path(data, setting, raw.points, table, setting.factors_on(typical[[index]], ctx)[0])
    raw.extras["second_penalty"] = path.extras["second_penalty"] = second
    path.extras["lambdaw"] = second.at(raw.points["lambda"])
    return replace(path, raw=raw, fit_weights=raw.weights)
