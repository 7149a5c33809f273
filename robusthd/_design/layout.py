"""Decide the columns of a design: contrasts by R's rules, labels as formulaic writes them."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._memory import require_memory
from .._typing import Floats, Indices
from ..exceptions import warn
from . import library
from .columns import Factor
from .encoder import Encoder, Piece, Variable
from .terms import TERM_OVERHEAD, TOO_LARGE
from .variables import Predictors
from .wording import listing, show

# A variable in a term, and whether it gets a dummy for every level instead of contrasts.
Use: TypeAlias = tuple[int, bool]

MAX_ORDERED_LEVELS = 95  # as in R


def _distinct(labels: list[Hashable], own: Indices) -> pd.Index:
    """Unique labels. In a clash, the user's ``own`` columns get backticks, as in R."""
    seen = set(labels)
    if len(seen) < len(labels) or "Intercept" in seen:
        counts = Counter([*labels, "Intercept"])
        seen, labels = {"Intercept"}, list(labels)
        for j, label in enumerate(labels):
            if counts[label] > 1 and j in own:
                label = f"`{label}`"
            while label in seen or (label != labels[j] and label in counts):
                label = f"{label}'"
            seen.add(label)
            labels[j] = label
    return pd.Index(labels, tupleize_cols=False)


def _polynomial_contrasts(k: int, name: Hashable) -> tuple[Floats, list[str]]:
    """R's ``contr.poly``: the orthonormal polynomials on k equally spaced points.

    They are the eigenvectors of the matrix of their three-term recurrence. Running the recurrence
    itself, as formulaic does, loses all accuracy at a few dozen levels.
    """
    if k > MAX_ORDERED_LEVELS:
        raise ValueError(
            f"The ordered factor {show(name)} has {k:,} levels, and polynomial contrasts allow "
            f"{MAX_ORDERED_LEVELS}. Make it numeric or unordered."
        )
    j = np.arange(1, k)
    _, vectors = np.linalg.eigh(np.diag(j * np.sqrt((k**2 - j**2) / (4 * j**2 - 1)), -1))
    degrees = [".L", ".Q", ".C", *(f"^{d}" for d in range(4, k))][: k - 1]
    return (vectors[1:] * np.sign(vectors[0])).T, [f"{name}[{d}]" for d in degrees]


class Layout:
    """Assigns the slots of an :class:`Encoder`, and names the columns and their groups."""

    def __init__(self, predictors: Predictors, named: bool) -> None:
        self.predictors, self.names, self.others = predictors, predictors.names, predictors.others
        self.factors = {v: x for v, x in self.others.items() if isinstance(x, Factor)}
        self.baselines: dict[str, Hashable] = {}
        self.codings: dict[Use, tuple[Any, list[Any]]] = {}
        self.pieces: dict[Use, Piece] = {}
        if single := [self.names[v] for v, x in self.factors.items() if len(x.levels) == 1]:
            warn(f"These factors have only one level, and are dropped: {listing(single)}.")
        full_main, crossed = self._choose_codings()
        mains = predictors.terms.mains
        special = np.flatnonzero(np.isin(mains, list(self.others))).tolist() if self.others else []
        uses = {i: (int(mains[i]), mains[i] == full_main) for i in special}

        widths = np.ones(len(mains) + len(crossed), dtype=np.intp)
        sizes = [math.prod(map(self._width, term)) for term in crossed]
        total = len(mains) + sum(sizes) + sum(self._width(use) - 1 for use in uses.values())
        n = len(predictors.block)
        if self.others or crossed:
            what = f"A design of {n:,} rows and {total:,} columns"
            require_memory(min(total, 1e30) * (2 * n + TERM_OVERHEAD), what, TOO_LARGE)
        widths[special] = [self._width(use) for use in uses.values()]
        widths[len(mains) :] = sizes
        starts = np.cumsum(widths) - widths

        term_names = predictors.names_of(mains)
        self.labels: list[Any] = term_names.copy()
        for i, use in uses.items():
            self.labels[starts[i] : starts[i] + 1] = self._coding(use)[1]
            self._place(use, int(starts[i]))
        self.slots = np.full(len(self.names), -1, dtype=np.intp)
        self.slots[mains] = starts[: len(mains)]
        products = self._cross(crossed, total)
        term_names += [":".join(str(self.names[v]) for v, _ in term) for term in crossed]

        self.encoder = self._encoder(products, total, named)
        present = widths > 0
        self.groups = np.repeat(np.arange(present.sum()), widths[present])
        self.columns = self.group_names = _distinct(
            self.labels[:total], self.slots[predictors.plain]
        )
        if self.others or crossed:
            own = np.flatnonzero(mains[present[: len(mains)]] < len(predictors.table.labels))
            self.group_names = _distinct(list(itertools.compress(term_names, present)), own)

    def _choose_codings(self) -> tuple[int, list[list[Use]]]:
        """The main effect that stands in for a missing intercept, and each interaction's uses.

        A factor has contrasts in a term if an earlier term contains the rest of that term.
        """
        terms = self.predictors.terms
        spare = not terms.intercept  # the first factor then gets all its dummies
        real = {v for v, x in self.factors.items() if len(x.levels) > 1}
        full_main = next((v for v in terms.mains.tolist() if v in real), -1) if spare else -1
        spare &= full_main < 0
        earlier: defaultdict[int, set[int]] = defaultdict(set)
        if self.factors and terms.interactions:
            earlier.update({v: {-1 - v} for v in terms.mains.tolist()})
        crossed = []
        for number, term in enumerate(terms.interactions):
            uses = []
            for v in term:
                full = False
                if v in self.factors:
                    rest = [earlier[other] for other in term if other != v]
                    full = not (rest[0] if len(rest) == 1 else set.intersection(*rest))
                    if spare and v in real:
                        full, spare = True, False
                uses.append((v, full))
            crossed.append(uses)
            for v in term if self.factors else ():
                earlier[v].add(number)
        return full_main, crossed

    def _width(self, use: Use) -> int:
        values = self.others.get(use[0])
        if not isinstance(values, Factor):
            return 1 if values is None else values.values.shape[1]
        if values.contrasts is None or use[1]:
            return len(values.levels) - (not use[1])
        return len(self._coding(use)[1])

    def _coding(self, use: Use) -> tuple[Any, list[Any]]:
        """How a use is coded (see :class:`Piece`), and the labels of its columns."""
        if use not in self.codings:
            values, name = self.others[use[0]], self.names[use[0]]
            coding: Any = None
            baseline = None
            if not isinstance(values, Factor):
                suffixes = values.suffixes
                labels = [name] if suffixes is None else [f"{name}[{s}]" for s in suffixes]
            elif use[1]:
                coding, labels = 0, [f"{name}[{level}]" for level in values.levels.tolist()]
            elif values.contrasts is not None and len(values.levels) > 1:
                coding, labels, baseline = library.coding(values.contrasts, values.levels, name)
            elif values.ordered:
                coding, labels = _polynomial_contrasts(len(values.levels), name)
            else:
                baseline, *rest = values.levels.tolist()
                coding, labels = 1, [f"{name}[T.{level}]" for level in rest]
            if baseline is not None and labels:
                self.baselines[str(name)] = baseline
            self.codings[use] = coding, labels
        return self.codings[use]

    def _place(self, use: Use, start: int) -> None:
        coding, labels = self._coding(use)
        if labels:
            self.pieces[use] = Piece(use[0], coding, start, start + len(labels))

    def _slots_of(self, use: Use) -> range:
        """Where a use is in the work array; one that is no main effect goes at its end."""
        v = use[0]
        if v not in self.others:
            if self.slots[v] < 0:
                self.slots[v] = len(self.labels)
                self.labels.append(self.names[v])
            return range(self.slots[v], self.slots[v] + 1)
        if use not in self.pieces:
            self._place(use, len(self.labels))
            self.labels += self._coding(use)[1]
        return range(self.pieces[use].start, self.pieces[use].stop)

    def _cross(self, crossed: list[list[Use]], total: int) -> list[tuple[int, Any]]:
        """Label the columns of the interactions, and list their operands, degree by degree."""
        start, products = len(self.labels), []
        self.labels += [None] * (total - start)
        for _, terms in itertools.groupby(crossed, len):
            operands = [
                slots[::-1]  # the first variable varies fastest
                for term in terms
                if all(map(self._width, term))
                for slots in itertools.product(*map(self._slots_of, reversed(term)))
            ]
            if operands:
                labels = [":".join([str(self.labels[s]) for s in slots]) for slots in operands]
                self.labels[start : start + len(labels)] = labels
                products.append((start, np.array(operands, dtype=np.intp)))
                start += len(labels)
        return products

    def _encoder(self, products: list[tuple[int, Any]], p: int, named: bool) -> Encoder:
        predictors, terms = self.predictors, self.predictors.terms
        width, variables = len(predictors.table.labels), {}
        for v in sorted({v for v, _ in self.pieces}):
            source = self.names[v] if v < width else terms.expressions[v - width]
            values = self.others[v]
            if isinstance(values, Factor):
                variables[v] = Variable(source, values.levels.copy(deep=True), None)
            else:
                variables[v] = Variable(source, None, values.suffixes)
        placed = self.slots[predictors.plain] >= 0
        if not placed.all():  # only crossed with a factor that was dropped
            predictors.plain, predictors.block = (
                predictors.plain[placed],
                predictors.block[:, placed],
            )
        plain = predictors.names_of(predictors.plain)
        # An array can stand for the data if the formula lists plain columns in the data's order.
        mains, order = terms.mains, None
        if not terms.interactions and (mains < width).all() and (mains[1:] > mains[:-1]).all():
            order = predictors.names_of(mains) if self.others else plain
        slots, pieces = self.slots[predictors.plain], list(self.pieces.values())
        return Encoder(plain, slots, variables, pieces, products, self.labels, p, order, named)
