"""Read the variables of a model from its training table, and stop at those that cannot be meant."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._typing import Flags, Floats, Indices
from ..exceptions import warn
from . import columns
from .columns import Factor
from .functions import Contrasted
from .tables import Table
from .terms import Terms
from .wording import listing, quote, show

_UNNAMED = re.compile(r"Unnamed: \d+|\s*")
_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|index|row.?n\w*|level_0))|.*[a-z]I[dD]|X|\.\.\.1")


class Numbers(NamedTuple):
    """The columns of a numeric variable; a single plain one has no suffixes."""

    values: Floats
    suffixes: list[Hashable] | None = None

    def on(self, rows: Indices) -> "Numbers":
        return self._replace(values=self.values[rows])


Values: TypeAlias = Numbers | Factor


def to_numbers(result: pd.Series | pd.DataFrame, what: str) -> Numbers:
    if isinstance(result, pd.Series):
        return Numbers(columns.to_floats(result, what)[:, None])
    return Numbers(Table(result, what).block(np.arange(result.shape[1])), result.columns.tolist())


def is_missing(values: Values) -> Flags:
    if isinstance(values, Factor):
        return values.codes < 0
    return np.logical_or.reduce(np.isnan(values.values), axis=1)


class Predictors:
    """Every variable on the right side, for all rows.

    Attributes
    ----------
    plain : positions of the columns that hold numbers, main effects first
    block : their values
    finite : whether those are sure to be neither missing nor infinite
    others : the values of the remaining columns and of the expressions, by variable
    """

    def __init__(self, table: Table, terms: Terms, formula: bool) -> None:
        self.table, self.terms, self.formula = table, terms, formula
        self.names = terms.names(table)
        used = terms.mains
        if terms.interactions:
            crossed = [v for term in terms.interactions for v in term]
            used = pd.unique(np.concatenate([used, crossed]))
        self._check_labels(used[used < len(table.labels)])
        plain = np.append(table.plain, np.zeros(len(terms.expressions), dtype=bool))[used]
        if not plain.all():
            rest = used[~plain]
            plain |= np.isin(used, table.boxed_numbers(rest[rest < len(table.labels)]))
        self.plain = used[plain]
        self.block = table.block(self.plain)
        with np.errstate(all="ignore"):
            self.finite = bool(np.isfinite(self.block.sum()))
        self.others = {v: self._read(v) for v in used[~plain].tolist()}

    def names_of(self, variables: Indices) -> list[Hashable]:
        first = variables[0] if len(variables) else 0
        if np.array_equal(variables, first + np.arange(len(variables))):
            return self.names[first : first + len(variables)]
        return [self.names[v] for v in variables.tolist()]

    def _leave_out(self, label: Hashable) -> str:
        if self.formula and str(label).strip():
            return f"Leave it out with '. - {quote(label)}'"
        return f"Leave it out with .drop(columns=[{show(label)}])"

    def _check_labels(self, used: Indices) -> None:
        table = self.table
        try:
            joined = "".join(table.labels)  # type: ignore[arg-type]
            usual = "Unnamed: " not in joined and "" not in table.positions
        except TypeError:
            usual = table.frame.columns.dtype.kind in "iu" and not table.frame.columns.hasnans
        if not usual:
            labels = {j: table.labels[j] for j in used.tolist() if j not in self.terms.named}
            if odd := [j for j, x in labels.items() if isinstance(x, tuple) or pd.isna(x) is True]:
                raise ValueError(
                    f"The columns of {table.name} at positions {listing(odd)} have missing or "
                    f"tuple labels, such as {show(labels[odd[0]])}. Rename them."
                )
            for j, label in labels.items():
                if isinstance(label, str) and _UNNAMED.fullmatch(label):
                    empty = not table.column(j).count()
                    cause = "is empty" if empty else "may be a saved index (see index_col=0)"
                    raise ValueError(
                        f"{table.what(j)} has no name and {cause}. {self._leave_out(label)}, "
                        "or rename it to keep it."
                    )
        table.require_unique(used)

    def _read(self, v: int) -> Values:
        table, width = self.table, len(self.table.labels)
        values: Any = table.column(v) if v < width else self.terms.expressions[v - width].fit(table)
        what = table.what(v) if v < width else f"The term {self.names[v]}"
        if isinstance(values, Contrasted):
            return columns.to_factor(values.values)._replace(contrasts=values.contrasts)
        kind = columns.kind_of(values) if isinstance(values, pd.Series) else columns.NUMBERS
        if kind not in (columns.TEXT, columns.CATEGORIES):
            return to_numbers(values, what)
        factor = columns.to_factor(values)
        if v >= width:
            if kind == columns.TEXT:
                columns.refuse_spoilt_numbers(values, factor, what, "For a factor, use factor().")
            return factor
        present = factor.codes[factor.codes >= 0]
        distinct = np.count_nonzero(np.bincount(present))
        keep = "convert it with astype('category')"
        if kind == columns.TEXT:
            override = f"write factor({quote(self.names[v])}) or {keep}" if self.formula else keep
            columns.refuse_spoilt_numbers(values, factor, what, f"For a factor, {override}.")
        counts = f"{distinct:,} different labels in {len(present):,} rows"
        if (
            kind == columns.TEXT
            and v not in self.terms.named
            and distinct > max(1, 0.9 * len(present))
        ):
            raise ValueError(
                f"{what} is text with {counts}, such as {show(factor.levels[0])}, so it looks like "
                f"an ID. {self._leave_out(self.names[v])} or make it the index. To keep it, with a "
                f"dummy per label, {keep}."
            )
        if distinct > max(10, len(present) / 2) or distinct == len(present) > 2:
            warn(f"{what} has {counts}, and each gets a dummy. Is it an ID?")
        return factor

    def missing(self) -> dict[Hashable, Flags]:
        """The incomplete rows of each variable that has any."""
        found = {self.names[v]: is_missing(values) for v, values in self.others.items()}
        if not self.finite:
            gaps = np.isnan(self.block)
            found |= {
                self.names[self.plain[j]]: gaps[:, j] for j in np.flatnonzero(gaps.any(axis=0))
            }
        return {name: rows for name, rows in found.items() if rows.any()}

    def keep(self, rows: Indices) -> None:
        """Restrict every variable to the complete rows."""
        if len(rows) < len(self.block):
            self.block = self.block.T.take(rows, axis=1).T
        self.others = {v: values.on(rows) for v, values in self.others.items()}

    def warn_of_row_numbers(self) -> None:
        """An ID that is a number could be a real predictor, so it is kept, but not in silence."""
        block = self.block
        whole = (block[0] == np.rint(block[0])) & (block[-1] == np.rint(block[-1]))
        for j in np.flatnonzero(whole & (block[0] != block[-1])).tolist():
            v = self.plain[j]
            name, values = self.names[v], block[:, j]
            if v in self.terms.named or not _ID_NAME.fullmatch(str(name).strip()):
                continue
            if (values == np.rint(values)).all() and len(np.unique(values)) == len(values):
                warn(
                    f"{self.table.what(v)} looks like an ID, but is used as a predictor. "
                    f"{self._leave_out(name)}."
                )
