"""Evaluate a call in a formula, and keep what it learns from the training rows."""

import ast
import copy
import importlib
import pickle
import types
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from . import columns, functions, operators
from .tables import Table, require_same_rows, to_frame, to_series
from .wording import show

COLUMN, CALLED = "_column_", "_called_"
_CONTAINERS = (np.ndarray, pd.Series, pd.DataFrame, pd.Index, pd.Categorical, list, dict, set)


class _Freezer(ast.NodeTransformer):
    """Replace the steps that summarised the training rows by their values."""

    def __init__(self, steps: set[int]) -> None:
        self.steps = steps

    def visit_Call(self, node: ast.Call) -> Any:
        match node:
            case ast.Call(ast.Name("_note"), [ast.Constant(int(step)), _]) if step in self.steps:
                return ast.Name(f"_step_{step}", ast.Load())
        return self.generic_visit(node)


def free_names(tree: ast.AST) -> Iterator[str]:
    nodes = list(ast.walk(tree))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return iter(dict.fromkeys(node.id for node in names if node.id not in bound))


class Expression:
    """One variable of a formula that is more than a column.

    :meth:`fit` evaluates it on the training rows and keeps what it learnt from them: the state of
    transforms such as ``scale``, and every summary such as ``a.mean()``. :meth:`evaluate` then
    gives the same function of any other rows.
    """

    def __init__(self, label: str, tree: ast.expr, captured: dict[str, Any], table: Table) -> None:
        self.label, self.key, self.captured = label, ast.dump(tree), captured
        placeholders = [name for name in free_names(tree) if name.startswith(COLUMN)]
        self.positions = [int(name.removeprefix(COLUMN)) for name in placeholders]
        self.inputs: dict[str, Hashable] = {
            name: table.labels[j] for name, j in zip(placeholders, self.positions, strict=True)
        }
        self.plain_column = (
            self.positions[0] if placeholders and isinstance(tree, ast.Name) else None
        )
        self.tree = tree
        self.kinds: dict[str, Any] = {}  # of the inputs; for categories, their dtype
        self.states: dict[int, dict[str, Any]] = {}
        self.per_row: list[str] = []  # the caller's variables that have one value per row
        self.opaque = False  # whether it calls a function whose workings we do not know
        self.pooled = False  # whether a row's value depends on the other rows

    def fit(self, table: Table) -> Any:
        n = len(table.index)
        for name, value in self.captured.items():
            if _length(value) == n:
                self.per_row.append(name)
                if isinstance(value, pd.Series | pd.DataFrame):
                    require_same_rows(table.index, value.index, f"{table.name} and {show(name)}")
        summaries: dict[int, Any] = {}
        result = self._run(table, summaries)
        self.tree = _Freezer(set(summaries)).visit(self.tree)
        self.captured |= {f"_step_{step}": value for step, value in summaries.items()}
        needed = set(free_names(self.tree))
        self.inputs = {name: label for name, label in self.inputs.items() if name in needed}
        self.per_row = [name for name in self.per_row if name in needed]
        self.captured = {
            name: copy.deepcopy(value) if isinstance(value, _CONTAINERS) else value
            for name, value in self.captured.items()
            if name in needed
        }
        self.pooled = self.opaque and not self.per_row and self._pools_rows(table, result)
        return result

    def evaluate(self, table: Table) -> Any:
        return self._run(table, None)

    def _pools_rows(self, table: Table, result: Any) -> bool:
        """Whether a run of rows gets other values on its own. A lag only loses its first ones."""
        n = len(table.index)
        rows = slice(n // 3, n // 3 + min(n // 2, 100))
        try:
            alone = self.evaluate(Table(table.frame.iloc[rows], table.name))
        except ValueError:
            return False  # new data will get their own error
        if isinstance(result, functions.Contrasted):
            result, alone = result.values, alone.values
        before, after = (np.asarray(x, dtype=object) for x in (result.iloc[rows], alone))
        if before.shape != after.shape:
            return False
        known = ~(pd.isna(before) | pd.isna(after))
        before, after = before[known], after[known]
        if columns.kind_of_objects(np.append(before, after)) != columns.NUMBERS:
            return bool((before != after).any())
        before, after = before.astype(float), after.astype(float)
        noise = 1e-12 * np.abs(before[np.isfinite(before)]).max(initial=0)
        return not np.allclose(before, after, rtol=1e-9, atol=noise)

    def obstacle(self, table: Table) -> str:
        """Why the expression is not defined for the rows of this table, if it is not."""
        if self.pooled:
            return (
                f"{self.label} gives each row a value that depends on the other rows, so it has "
                "no value for new data. Compute it as a column, or use scale(), center() or cut(), "
                "which remember the training data."
            )
        if absent := [name for name in self.per_row if table.find(name) is None]:
            return (
                f"The formula took {show(absent[0])} from outside the data, with a value for each "
                f"training row. Give {table.name} a column of that name."
            )
        return ""

    def _input(self, name: str, values: pd.Series, what: str) -> pd.Series:
        """A column as expressions see it: float64 for arithmetic, and of its type in the fit."""
        kind = columns.kind_of(values)
        if name not in self.kinds:
            factor = columns.to_factor(values) if kind == columns.CATEGORIES else None
            self.kinds[name] = (
                pd.CategoricalDtype(factor.levels, factor.ordered) if factor else kind
            )
        fitted = self.kinds[name]
        if isinstance(fitted, pd.CategoricalDtype):
            codes = columns.match_levels(values, fitted.categories, what)
            return pd.Series(pd.Categorical.from_codes(codes, dtype=fitted), values.index)
        if fitted == columns.NUMBERS:
            if pd.api.types.infer_dtype(values) == "boolean":
                return values.astype("boolean" if values.hasnans else bool)
            return pd.Series(columns.to_floats(values, what), values.index, copy=True)
        if fitted == columns.TEXT and (kind in (fitted, columns.CATEGORIES) or not values.count()):
            factor = columns.to_factor(values)
            labels = np.array([*factor.levels, None], dtype=object)[factor.codes]
            return pd.Series(labels, values.index, dtype=object)
        if kind != fitted and values.count():
            raise ValueError(f"{what} holds {kind}, but held {fitted} in the fit. Convert it.")
        return values.infer_objects().copy()

    def _run(self, table: Table, summaries: dict[int, Any] | None) -> Any:
        n, scope, originals = len(table.index), dict(self.captured), {}
        given = dict(zip(self.inputs, table.locate(list(self.inputs.values())), strict=True))
        if summaries is None:
            given |= {name: j for name in self.per_row if (j := table.find(name)) is not None}
        for name in [*given, *(name for name in self.per_row if name not in given)]:
            if name in given:
                values, what = table.column(given[name]), table.what(given[name])
            elif np.ndim(scope[name]) == 1:
                values, what = to_series(scope[name], name)[0].set_axis(table.index), show(name)
            else:
                scope[name] = operators.widen(copy.deepcopy(scope[name]))
                continue
            scope[name] = self._input(name, values, what)
            scope[name].name = self.inputs.get(name, name)
            originals[id(scope[name])] = values

        def apply(step: int, function: Any, /, *arguments: Any, **options: Any) -> Any:
            if function in functions.KEEP_LABELS and arguments:
                first = originals.get(id(arguments[0]), arguments[0])
                if isinstance(first, pd.Series) and columns.kind_of(first) == columns.NUMBERS:
                    arguments = (first, *arguments[1:])  # 6 stays 6 in a label, not 6.0
            if summaries is not None and not functions.is_known(function):
                self.opaque = True
            if getattr(function, "__is_stateful_transform__", False):
                options["_state"] = self.states.setdefault(step, {})
            return operators.call(function, arguments, options, table.index)

        def note(step: int, value: Any) -> Any:
            array = isinstance(value, np.ndarray | pd.Series) and n not in value.shape
            if summaries is not None and (array or pd.api.types.is_scalar(value)):
                summaries[step] = value
            return value

        scope |= {"_apply": apply, "_note": note, "_operate": operators.operate}
        try:
            code = compile(
                ast.fix_missing_locations(ast.Expression(self.tree)), "<formula>", "eval"
            )
            with np.errstate(all="ignore"):  # NaN and inf are dealt with by row, afterwards
                return self._shaped(eval(code, scope), table)
        except Exception as error:
            raise ValueError(f"Cannot evaluate {self.label}: {error}") from error

    def _shaped(self, value: Any, table: Table) -> Any:
        """The result as a Series, a frame of several columns, or a factor with contrasts."""
        if isinstance(value, functions.Contrasted):
            return value._replace(values=self._shaped(value.values, table))
        if pd.api.types.is_scalar(value) or callable(value) or isinstance(value, types.ModuleType):
            raise ValueError(
                f"it is {show(value)}, not a column with a value for each row. "
                + table.suggest(self.label)
            )
        frame, labelled, _ = to_frame(value, "the result")
        if labelled or len(frame) != len(table.index):
            require_same_rows(table.index, frame.index, f"{table.name} and the result")
        frame = frame.set_axis(table.index)
        single = frame.shape[1] == 1 and not isinstance(value, pd.DataFrame)
        return frame.iloc[:, 0] if single else frame

    def __getstate__(self) -> dict[str, Any]:
        modules, captured = {}, {}
        for name, value in self.captured.items():
            if isinstance(value, types.ModuleType):
                modules[name] = value.__name__
                continue
            try:
                pickle.dumps(value)
            except Exception as error:
                raise TypeError(
                    f"Cannot pickle {show(name.removeprefix(CALLED))}, which the formula uses in "
                    f"{self.label}. Define it at the top level of a module, or add the result to "
                    "the data as a column."
                ) from error
            captured[name] = value
        return self.__dict__ | {"captured": captured, "modules": modules}

    def __setstate__(self, state: dict[str, Any]) -> None:
        modules = state.pop("modules")
        self.__dict__.update(state)
        self.captured |= {name: importlib.import_module(path) for name, path in modules.items()}

    def __deepcopy__(self, memo: dict[int, Any]) -> "Expression":
        return self  # never changed after its fit


def _length(value: Any) -> int:
    """The rows of a vector or table; -1 for anything else."""
    shape = (len(value),) if isinstance(value, list | range) else getattr(value, "shape", ())
    return shape[0] if isinstance(shape, tuple) and shape else -1
