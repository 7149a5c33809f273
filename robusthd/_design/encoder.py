"""Fill the columns of a design, in the same way for the training rows and for new ones."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._typing import Flags, Floats, Indices
from . import columns
from .expressions import Expression
from .functions import Contrasted
from .tables import Table, to_frame
from .variables import to_numbers
from .wording import listing


class Variable(NamedTuple):
    """Where a variable outside the numeric block comes from, and its levels if it has any."""

    source: Hashable | Expression
    levels: pd.Index | None
    suffixes: list[Hashable] | None

    def read(self, table: Table, lost: Flags) -> Floats | Indices:
        if isinstance(self.source, Expression):
            values, what = self.source.evaluate(table), f"The term {self.source.label}"
        else:
            (j,) = table.locate([self.source])
            values, what = table.column(j), table.what(j)
        if self.levels is not None:
            values = values.values if isinstance(values, Contrasted) else values
            return columns.match_levels(values, self.levels, what, lost)
        numbers = to_numbers(values, what)
        if numbers.suffixes != self.suffixes:
            raise ValueError(
                f"{what} has other columns than in the fit ({listing(self.suffixes or [])}). "
                "For dummies, use factor()."
            )
        return numbers.values


class Piece(NamedTuple):
    """One coding of a variable, in the slots from ``start`` to ``stop``.

    ``coding`` is None for numbers, a matrix of contrasts, or for dummies the first level with one.
    """

    variable: int
    coding: Floats | int | None
    start: int
    stop: int

    def fill(self, work: Floats, values: Any) -> None:
        out = work[:, self.start : self.stop]
        if self.coding is None:
            out[:] = values
            return
        if isinstance(self.coding, int):
            out[:] = 0
            rows = np.flatnonzero(values >= self.coding)
            out[rows, values[rows] - self.coding] = 1
        else:
            out[:] = self.coding[values]
        out[values < 0] = np.nan


@dataclass(frozen=True)
class Encoder:
    """A recipe for the design matrix.

    The matrix is the first columns of a work array. Slots past them hold what only interactions
    need, and each interaction is a product of slots.
    """

    plain: list[Hashable]  # the columns copied as a block
    slots: Indices  # and where they go
    variables: dict[int, Variable]
    pieces: list[Piece]
    products: list[tuple[int, Indices]]  # a first slot, and a row of operand slots per column
    labels: Sequence[Hashable]  # of all slots
    p: int
    order: list[Hashable] | None  # what the columns of an array mean, where that is clear
    named: bool  # whether the user labelled the training columns

    def assemble(
        self, block: Floats, values: dict[int, Any], rows: pd.Index, of: str, finite: bool = False
    ) -> Floats:
        """The matrix, which may be ``block`` itself. ``finite`` vouches for that block."""
        work = block
        if self.pieces or self.products or len(self.labels) != self.p:
            work = np.zeros((len(block), len(self.labels)), order="F")
            work[:, self.slots] = block
            for piece in self.pieces:
                piece.fill(work, values[piece.variable])
        if not (finite and work is block):
            columns.refuse_infinite(work, rows, self.labels, of)
        for start, operands in self.products:
            out = work[:, start : start + len(operands)]
            out[:] = work[:, operands[:, 0]]
            for slots in operands.T[1:]:
                with np.errstate(over="ignore", under="ignore"):
                    out *= work[:, slots]
                columns.refuse_infinite(out, rows, self.labels[start : start + len(operands)], of)
        return work[:, : self.p]

    def expressions(self) -> list[Expression]:
        return [v.source for v in self.variables.values() if isinstance(v.source, Expression)]

    def needed(self) -> list[Hashable]:
        """The columns that new data must have."""
        sources = [v.source for v in self.variables.values()]
        inputs = [label for e in self.expressions() for label in e.inputs.values()]
        others = dict.fromkeys(s for s in sources + inputs if not isinstance(s, Expression))
        return self.plain + list(others)

    def table(self, newdata: Any) -> Table:
        """New data in any form, with a row per case and the labels of the fit."""
        needed = self.needed() or [name for e in self.expressions() for name in e.per_row]
        frame, _, named = to_frame(newdata, "newdata")
        table = Table(frame, "newdata")
        if not needed:
            return table
        flat = isinstance(newdata, pd.Series) and len(needed) > 1
        if named and not flat and table.find(needed[0]) is not None:
            return table
        # Row numbers look like integer labels, so only text tells a transposed frame.
        labelled = isinstance(newdata, pd.Series | pd.DataFrame) and needed[0] in newdata.index
        if labelled and (flat or isinstance(needed[0], str)):
            return Table(frame.T, "newdata")
        if named and self.named:
            return table
        return Table(self._by_position(frame, np.ndim(newdata) == 1), "newdata")

    def _by_position(self, frame: pd.DataFrame, flat: bool) -> pd.DataFrame:
        if self.order is None:
            raise TypeError(
                "newdata has no column names, and the formula needs them. Pass a data frame or "
                f"a dict with {listing(self.needed())}."
            )
        if flat and len(frame) == len(self.order) > 1:
            frame = frame.T
        if frame.shape[1] != len(self.order):
            raise ValueError(
                f"newdata has shape {frame.shape}, but the fit needs {len(self.order):,} columns: "
                f"{listing(self.order)}."
            )
        return frame.set_axis(self.order, axis=1)

    def encode(self, table: Table) -> Floats:
        block = table.block(table.locate(self.needed())[: len(self.plain)])
        lost = np.logical_or.reduce(np.isnan(block), axis=1)
        values = {v: variable.read(table, lost) for v, variable in self.variables.items()}
        return self.assemble(block, values, table.index, table.name)
