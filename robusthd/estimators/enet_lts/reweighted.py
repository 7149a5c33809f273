"""The reweighted fits: plain elastic nets on the rows that the raw fits accept."""

import functools
from typing import NamedTuple

import numpy as np

from robusthd._parallel import Context
from robusthd._typing import Flags, Floats
from robusthd.estimators.enet_lts.net import FINE, Axes
from robusthd.estimators.enet_lts.raw import Table, stacked, tabulate
from robusthd.estimators.enet_lts.setting import Setting
from robusthd.estimators.enet_lts.validation import Criterion, validate_along
from robusthd.selection.splits import Splits

PER_DECADE = 12  # Candidates for the second penalty.


class SecondPenalty(NamedTuple):
    """lambdaw as a function of lambda."""

    ratio: float = 1.0
    fixed: float = 0.0

    @classmethod
    def through(cls, lambda_: float, lambdaw: float) -> "SecondPenalty":
        return cls(lambdaw / lambda_) if lambda_ else cls(0.0, lambdaw)

    def at(self, lambdas: Floats) -> Floats:
        return self.ratio * lambdas + self.fixed


def candidates(setting: Setting, alpha: float, keep: Flags, ctx: Context) -> Floats:
    """From the penalty that empties the fit to a small share of the one that empties the lasso."""
    top = 1 / max(alpha, 1e-3)
    bottom = 1e-2 if keep.sum() < len(setting.factors) else 1e-4
    count = round(PER_DECADE * np.log10(top / bottom)) + 1
    return setting.largest_lambda(ctx, keep) * np.geomspace(top, bottom, count)


def second_curve(
    setting: Setting,
    alpha: float,
    lambdas: Floats,
    keep: Flags,
    typical: Flags,
    splits: Splits,
    criterion: Criterion,
    ctx: Context,
) -> tuple[Floats, Floats]:
    """The criterion and its standard error for reweighted fits at these penalties."""
    penalties = setting.penalties(alpha, lambdas, setting.family.spread(keep[None]))
    net = setting.net(penalties, setting.factors_on(typical[None], ctx)[0])
    curve = validate_along(net, penalties, keep, splits, criterion, ctx)
    return curve.values, curve.se


def refits(
    setting: Setting, alphas: Floats, lambdas: Floats, keep: Flags, typical: Flags, ctx: Context
) -> Table:
    """At every alpha and lambda, on its row of ``keep``, standardised on its row of ``typical``."""
    m = len(lambdas)
    runs = ((alphas[b], slice(b.start * m, b.stop * m)) for b in setting.batches(alphas, m))
    batches = [(some, keep[points], typical[points]) for some, points in runs]
    return stacked(ctx.map(functools.partial(_rows, setting, lambdas), batches, "reweighting"))


def _rows(
    setting: Setting, lambdas: Floats, batch: tuple[Floats, Flags, Flags], ctx: Context
) -> Table:
    alphas, kept, typical = batch
    alphas, lambdas = np.repeat(alphas, len(lambdas)), np.tile(lambdas, len(alphas))
    net, start, tables = setting.net(setting.penalties(alphas, lambdas)), None, []
    rotated = isinstance(net.basis, Axes)
    parts = net.blocks(len(lambdas))
    if rotated:  # The axes depend on the factors, and so on the rows.
        changes = (typical[1:] != typical[:-1]).any(axis=1)
        firsts = np.union1d(np.flatnonzero(changes) + 1, [part.start for part in parts]).tolist()
        parts = list(map(slice, firsts, [*firsts[1:], None]))
    for part in parts:
        keep = kept[part]
        spread, factors = setting.family.spread(keep), setting.factors_on(typical[part], ctx)
        penalties = setting.penalties(alphas[part], lambdas[part], spread)
        if rotated:
            net = setting.net(penalties, factors[0])
        if start is not None:
            net, start = net.holding(start)
        fits = net.fit(keep, penalties, start, FINE, ctx, None if rotated else factors)
        net, start = fits.net, fits._replace(states=fits.states[-1:]).whole_states()
        tables.append(tabulate(fits, keep, setting.delta) | {"ridge": penalties[:, 1]})
        tables[-1].pop("typical", None)
    return stacked(tables)
