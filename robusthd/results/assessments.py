"""What a result says about its own reliability."""

import functools
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._model import Model
from robusthd._parallel import Context
from robusthd._path import Fit
from robusthd._spellings import r_spellings
from robusthd._typing import Seed
from robusthd.assessment.distances import robust_distances
from robusthd.assessment.refit import Refit
from robusthd.assessment.residuals import CUTOFF, corrected_residuals
from robusthd.assessment.stability import Stability, selection_frequencies

if TYPE_CHECKING:
    from robusthd.results.base import Results

KINDS = ("regular", "vertical outlier", "good leverage", "bad leverage")


class Assessments:
    """The methods of `Results` that fit again."""

    model: Model
    _fit: Fit
    _is_raw = False
    _selects_groups = False

    def _refit(self, retune: bool) -> Refit:
        self._fit.index  # noqa: B018 (raises if no point is selected)
        return Refit(self.model.spec, self.model.data, self._fit, self._is_raw, retune)

    @functools.cached_property
    def _outliers(self) -> pd.DataFrame:
        ctx = Context.from_arguments(self.model.spec.seed, self.model.n_jobs, None, False)
        active = np.unique(self._fit.path.slopes_at(self._fit.index).indices)
        with ctx.at_work():
            sresid, correction = corrected_residuals(self._refit(retune=False), self._fit, ctx)
            distance, distance_cutoff = robust_distances(self.model.data.X[:, active])
        outlier = np.abs(sresid) > CUTOFF
        kind = pd.Categorical.from_codes(outlier + 2 * (distance > distance_cutoff), KINDS)
        table = pd.DataFrame(
            {"sresid": sresid, "distance": distance, "outlier": outlier, "kind": kind},
            index=self.model.design.index,
        )
        table.attrs = {
            "cutoff": CUTOFF,
            "distance_cutoff": distance_cutoff,
            "correction": correction,
        }
        return table

    def outliers(self, **point: Any) -> pd.DataFrame:
        """Which rows are outliers, judged by residuals that are corrected for overfitting.

        Where the fit can overfit, each row is predicted by a fit at the same point to four fifths
        of the rows, or by forward selection on the clean ones if that is clearly more accurate.
        With many rows per selected variable, its residual is only corrected by its leverage.
        About 2.5% of clean normal rows are flagged. ``weights`` and ``sresid`` are the
        estimator's own, and with many variables they flag far more.

        Returns
        -------
        DataFrame
            ``sresid``: the corrected residual over a robust scale of all of them (classifiers:
            the root of the calibrated odds of another class against the row's own).
            ``distance``: the robust distance of its selected predictors. ``outlier``: whether
            ``abs(sresid)`` is above 2.24. ``kind``: regular, vertical outlier, good leverage or
            bad leverage. ``attrs`` has the cutoffs.
        """
        return cast("Results", self).at(**point)._outliers.copy()

    @r_spellings
    def stability(
        self,
        n_subsamples: int = 100,
        *,
        fraction: float | None = None,
        retune: bool = False,
        groups: bool | None = None,
        seed: Seed = 0,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Stability:
        """How often each variable is selected when the fit is repeated on subsamples.

        Parameters
        ----------
        n_subsamples : int
        fraction : float, optional
            The share of the rows (of each class) in a subsample, drawn without replacement.
            By default 50 rows, kept between a half and three quarters: on fewer, a robust fit
            often misses even strong variables.
        retune : bool
            By default this fit's step is held, or its penalty, raised to allow for the fewer rows.
            True selects it anew in every subsample, which is slower. Screening is always redone.
        groups : bool, optional
            Count formula terms in place of columns; by default, if the estimator selects groups.
        seed, n_jobs, executor, progress
            As for the estimators.

        Returns
        -------
        Stability
            A Series with a ``plot()`` of its own.

        References
        ----------
        Meinshausen and Bühlmann (2010), Stability selection, JRSS B 72, 417-473.
        """
        count = _validate.integer(n_subsamples, "n_subsamples", 1, 10**6)
        if fraction is None:
            fraction = float(np.clip(50 / self.model.data.n, 0.5, 0.75))
        fraction = _validate.number(fraction, "fraction", 0, 1, strict=True)
        refit = self._refit(_validate.flag(retune, "retune"))
        design = self.model.design
        units, names = refit.data.columns, design.columns
        if self._selects_groups if groups is None else _validate.flag(groups, "groups"):
            units, names = design.groups, design.group_names
        ctx = Context.from_arguments(seed, n_jobs, executor, progress)
        with ctx.at_work():
            frequencies = selection_frequencies(refit, units, count, fraction, ctx)
        order = np.argsort(-frequencies, kind="stable")
        return Stability(frequencies[order], index=names[order], name="frequency")
