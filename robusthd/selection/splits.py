"""Ways to split rows into training and test sets.

A scheme is a picklable description. It is drawn anew for whichever rows it is applied to, so it
also serves inside an outer split.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._data import Data
from robusthd._spellings import r_spellings
from robusthd._typing import Array, Flags, Indices

Split = tuple[Indices, Indices]  # Positions of the training rows and of the test rows.


@dataclass(frozen=True)
class Splits:
    """The test errors within one repeat are pooled before the loss is taken."""

    repeats: list[list[Split]]
    description: str
    apparent_share: float = 0.0  # The weight of the training error, in the 0.632 bootstrap.


class Scheme(ABC):
    @abstractmethod
    def draw(self, data: Data, rng: np.random.Generator) -> Splits: ...


def _split(test: Flags) -> Split:
    return np.flatnonzero(~test), np.flatnonzero(test)


def _repeated(text: str, repeats: int) -> str:
    return text if repeats == 1 else f"{text}, {repeats} repeats"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Resampling(Scheme):
    R: int = 1
    grouping: Any = None

    def units(self, data: Data) -> tuple[Indices, int]:
        """Number the clusters that move as one. Copies of a row, from a bootstrap, are one too."""
        labels = data.rows if self.grouping is None else self.grouping[data.rows]
        codes, uniques = pd.factorize(labels)
        return codes, len(uniques)


@dataclass(frozen=True, eq=False, kw_only=True)
class Folds(_Resampling):
    K: int = 5
    type: str = "random"
    at_most: bool = False  # The default scheme makes do with fewer folds if rows are few.

    def draw(self, data: Data, rng: np.random.Generator) -> Splits:
        unit, count = self.units(data)
        K = min(self.K, max(count, 2)) if self.at_most else self.K
        if count < K:
            what = "rows" if self.grouping is None else "groups"
            raise ValueError(f"cv asks for {K} folds, but there are {count} {what}; use fewer.")
        stratum = np.zeros(count, np.intp)
        if data.strata is not None:
            stratum[unit] = data.strata
        repeats = []
        for _ in range(self.R if self.type == "random" and count > K else 1):
            order, deal = np.arange(count), np.arange(count) % K
            if self.type == "random":
                order = rng.permutation(count)
                order = order[np.argsort(stratum[order], kind="stable")]
            fold = np.empty(count, np.intp)
            fold[order] = np.sort(deal) if self.type == "consecutive" else deal
            repeats.append([_split(fold[unit] == k) for k in range(K)])
        return Splits(repeats, _repeated(f"{K} folds", len(repeats)))


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomSplits(_Resampling):
    m: int

    def draw(self, data: Data, rng: np.random.Generator) -> Splits:
        unit, count = self.units(data)
        if self.m >= count:
            raise ValueError(f"cv holds out m={self.m} of {count}, which leaves nothing; lower m.")
        repeats = [[_split(rng.permutation(count)[unit] < self.m)] for _ in range(self.R)]
        return Splits(repeats, _repeated(f"{self.m} held out", self.R))


@dataclass(frozen=True, eq=False, kw_only=True)
class Bootstrap(_Resampling):
    type: str = "0.632"

    def draw(self, data: Data, rng: np.random.Generator) -> Splits:
        unit, count = self.units(data)
        if count < 2:
            raise ValueError("cv: the bootstrap needs at least 2 rows or groups to draw from.")
        repeats: list[list[Split]] = []
        while len(repeats) < self.R:
            times = np.bincount(rng.integers(count, size=count), minlength=count)[unit]
            if not times.all():
                repeats.append([(np.repeat(np.arange(data.n), times), np.flatnonzero(times == 0))])
        share = 0.368 if self.type == "0.632" else 0.0
        return Splits(repeats, _repeated(f"{self.type} bootstrap", self.R), share)


@dataclass(frozen=True, eq=False)
class LabelledFolds(Scheme):
    labels: Indices  # (repeats, rows of the whole design)

    def draw(self, data: Data, rng: np.random.Generator) -> Splits:
        repeats = [[_split(row == k) for k in np.unique(row)] for row in self.labels[:, data.rows]]
        if min(map(len, repeats)) < 2:
            raise ValueError("cv gives all training rows one fold label; use more folds.")
        return Splits(repeats, _repeated(f"{len(repeats[0])} given folds", len(repeats)))


def _pooled(splits: Iterable[Split], n: int) -> Splits:
    """Splits in a row belong to one repeat for as long as their test sets do not overlap."""
    repeats: list[list[Split]] = []
    seen = np.zeros(n, bool)
    for train, test in splits:
        if len(train) == 0 or len(test) == 0:
            continue
        if not repeats or seen[test].any():
            repeats.append([])
            seen[:] = False
        seen[test] = True
        repeats[-1].append((train, test))
    if not repeats:
        raise ValueError("cv gives no split with both training and test rows.")
    return Splits(repeats, f"{sum(map(len, repeats))} given splits")


@dataclass(frozen=True, eq=False)
class Splitter(Scheme):
    splitter: Any  # From scikit-learn.

    def draw(self, data: Data, rng: np.random.Generator) -> Splits:
        try:
            splits = list(self.splitter.split(data.X, data.y))
        except ValueError as error:
            raise ValueError(
                f"cv={self.splitter!r} could not split the {data.n} rows: {error} If it needs "
                "groups, give cv=fold_control(grouping=...) or the pairs from its split()."
            ) from error
        return _pooled(splits, data.n)


@dataclass(frozen=True, eq=False)
class GivenSplits(Scheme):
    counts: Array  # (splits, 2, rows of the whole design): how often a row trains, and tests.

    def draw(self, data: Data, rng: np.random.Generator) -> Splits:
        rows = np.arange(data.n)
        pairs = ((rows.repeat(a), rows.repeat(b)) for a, b in self.counts[:, :, data.rows])
        return _pooled(pairs, data.n)


@r_spellings
def fold_control(K: int = 5, R: int = 1, type: str = "random", grouping: Any = None) -> Folds:
    """K-fold cross-validation, for ``cv=`` (R's ``foldControl``).

    Parameters
    ----------
    K, R : int
        The numbers of folds and of repeats. Only random folds with K below n are repeated.
    type : {"random", "consecutive", "interleaved"}
        Random folds keep the classes of a classifier in proportion.
    grouping : array_like, optional
        A label per row; rows with the same label stay together.
    """
    return Folds(
        K=_validate.integer(K, "K", 2),
        R=_validate.integer(R, "R", 1),
        type=_validate.choice(type, "type", ("random", "consecutive", "interleaved")),
        grouping=grouping,
    )


@r_spellings
def split_control(m: int, R: int = 1, grouping: Any = None) -> RandomSplits:
    """R random test sets of m rows, for ``cv=`` (R's ``splitControl``).

    With ``grouping``, a label per row, m counts groups of rows.
    """
    m, R = _validate.integer(m, "m", 1), _validate.integer(R, "R", 1)
    return RandomSplits(m=m, R=R, grouping=grouping)


@r_spellings
def boot_control(R: int = 1, type: str = "0.632", grouping: Any = None) -> Bootstrap:
    """R bootstrap samples, scored on the rows left out, for ``cv=`` (R's ``bootControl``).

    ``type="0.632"`` mixes that loss with the training loss; ``"out-of-bag"`` does not.
    With ``grouping``, a label per row, whole groups of rows are drawn.
    """
    type = _validate.choice(str(type), "type", ("0.632", "out-of-bag"))
    return Bootstrap(R=_validate.integer(R, "R", 1), type=type, grouping=grouping)


def as_scheme(cv: Any, per_row: Callable[[Any, str], Array], n_input: int) -> Scheme:
    """The scheme that a user's ``cv`` stands for.

    ``per_row(values, name)`` takes one value per input row to one per row of the design.
    """

    def codes(labels: Any, name: str) -> Indices:
        found = pd.factorize(per_row(labels, name), sort=False)[0]
        if (found < 0).any():
            raise ValueError(f"{name} has missing labels; give every row one.")
        return found

    def counts(rows: Any) -> Array:
        rows = np.asarray(rows)
        if rows.dtype.kind not in "iu" or not ((rows >= 0) & (rows < n_input)).all():
            raise ValueError(f"cv: (train, test) pairs must hold row positions below {n_input}.")
        return per_row(np.bincount(rows, minlength=n_input), "cv")

    if cv is None:
        return Folds(at_most=True)
    if isinstance(cv, _Resampling) and cv.grouping is not None:
        return replace(cv, grouping=codes(cv.grouping, "grouping"))
    if isinstance(cv, Scheme):
        return cv
    if hasattr(cv, "test_fold"):  # A PredefinedSplit counts the input's rows, incomplete ones too.
        cv = cv.split()
    elif hasattr(cv, "get_n_splits"):
        return Splitter(cv)
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        return Folds(K=_validate.integer(cv, "cv, as a number of folds,", 2))
    items: Any = cv if hasattr(cv, "shape") else list(cv)
    first: Any = items[0] if isinstance(items, list) and items else None
    if isinstance(first, tuple | list) and len(first) == 2 and np.ndim(first[0]) == 1:
        return GivenSplits(np.array([[counts(train), counts(test)] for train, test in items]))
    columns = np.transpose(items) if np.ndim(items) == 2 else [items]
    return LabelledFolds(np.array([codes(labels, "cv") for labels in columns]))
