"""The calls in a formula: Python's syntax, with R's operators and R's treatment of NA."""

import ast
import copy
import importlib
import itertools
import keyword
import pickle
import types
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..exceptions import user_frame
from . import columns, functions
from .syntax import Source, Token, spell
from .tables import Table, require_same_rows, to_frame, to_series
from .wording import show

# "and", "or" and "not" bind as loosely as R's logical operators. The %op% family is marked with
# a name between two @, and given its precedence in the tree.
_OPERATORS = {"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}
_SPECIAL = {"%%": "_Mod", "%/%": "_FloorDiv", "%in%": "_In", "%*%": "_MatMult"}
_COLUMN, _CALLED = "_column_", "_called_"
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CONTAINERS = (np.ndarray, pd.Series, pd.DataFrame, pd.Index, pd.Categorical, list, dict, set)


def _python_name(token: Token, called: bool, table: Table) -> str:
    """A name as Python. Of a dotted name, the longest start that is a column is that column."""
    name = token.name
    if called and name.replace(".", "_") in functions.FUNCTIONS:
        return _CALLED + name.replace(".", "_")
    parts = [name] if token.kind == "quoted" else name.split(".")
    if not (called and parts[0] in ("np", "pd") and hasattr(functions.VALUES[parts[0]], parts[-1])):
        for stop in range(len(parts) - called, 0, -1):
            if (j := table.find(".".join(parts[:stop]))) is not None:
                return ".".join([f"{_COLUMN}{j}", *parts[stop:]])
    if called and len(parts) == 1 and not keyword.iskeyword(name):
        return _CALLED + name
    return name


def _translate(tokens: Sequence[Token], source: Source) -> str:
    """Python text in which each column is a numbered placeholder."""
    texts = ["", *(token.text for token in tokens), "", "", ""]
    words: list[str] = []
    for i, token in enumerate(tokens):
        before, text, after = texts[i : i + 3]
        if token.kind == "number":
            text = text.removesuffix("L")
            first_argument = before == "(" and i > 1 and tokens[i - 2].kind == "name"
            if first_argument and texts[i - 1] != "c" and source.table.find(text) is not None:
                raise source.error(f"{text} could be a number or a column.", token)
            if before == ":" and texts[i - 2] in ("(", "=", ",", "%in%") and after in (",", ")"):
                words[-2:], text = [], f"_span({words[-2]}, {text})"  # R's 1:3
        elif before == "$":
            words[-1], text = "", f"[{token.name!r}]"
        elif token.kind == "name" and after == "=":
            text = text.replace(".", "_")
        elif text[0] == "." and token.kind == "name" and before[-1:] in tuple(")]`'\""):
            pass  # an attribute of what came before
        elif token.kind in ("name", "quoted"):
            text = _python_name(token, after == "(", source.table)
            if token.kind == "quoted" and not text.isidentifier():
                raise source.unknown(token.name, token)
        elif text in _SPECIAL:
            text = f"@ {_SPECIAL[text]} @"
        words.append(_OPERATORS.get(text, text))
    return " ".join(words[1:-1] if texts[1] == "{" and tokens[-1].text == "}" else words)


def _call(name: str, *arguments: Any) -> ast.expr:
    nodes = [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments]
    return ast.Call(ast.Name(name, ast.Load()), nodes, [])


class _Rewriter(ast.NodeTransformer):
    """Send operators and calls through our own functions, and number the steps to remember."""

    def __init__(self) -> None:
        self.steps = 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, _SCOPES):
            return node  # runs many times over single values, as plain Python
        if isinstance(node, ast.BinOp):
            node = self._with_rs_precedence(node)
        self.generic_visit(node)
        self.steps += 1
        match node:
            case ast.BinOp(left, op, right):
                return _call("_operate", getattr(node, "special", type(op).__name__), left, right)
            case ast.UnaryOp(op, operand):
                return _call("_operate", type(op).__name__, operand)
            case ast.BoolOp(op, values):
                return _call("_operate", type(op).__name__, *values)
            case ast.Compare(left, ops, rights):
                pairs = zip(ops, [left, *rights], rights, strict=False)
                tests = [_call("_operate", type(op).__name__, a, b) for op, a, b in pairs]
                return tests[0] if len(tests) == 1 else _call("_operate", "And", *tests)
            case ast.Call(function, arguments, keywords):
                head = [ast.Constant(self.steps), function]
                applied = ast.Call(ast.Name("_apply", ast.Load()), head + arguments, keywords)
                return _call("_note", self.steps, applied)
            case ast.Attribute() | ast.Subscript():
                return _call("_note", self.steps, node)
        return node

    def _with_rs_precedence(self, node: ast.BinOp) -> ast.BinOp:
        """Resolve ``a @ _Mod @ b``, and bind it tighter than a product on its left."""
        match node:
            case ast.BinOp(ast.BinOp(left, _, ast.Name(mark)), _, right) if (
                mark in _SPECIAL.values()
            ):
                bare = left.col_offset == node.col_offset  # else it starts after a bracket
                if isinstance(left, ast.BinOp):
                    left = self._with_rs_precedence(left)
                special: Any = ast.copy_location(ast.BinOp(left, ast.MatMult(), right), node)
                special.special = mark[1:]
                if bare and isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mult | ast.Div):
                    special.left, left.right = left.right, special
                    return left
                return special
        return node


class _Freezer(ast.NodeTransformer):
    """Replace the steps that summarised the training rows by their values."""

    def __init__(self, steps: set[int]) -> None:
        self.steps = steps

    def visit_Call(self, node: ast.Call) -> Any:
        match node:
            case ast.Call(ast.Name("_note"), [ast.Constant(int(step)), _]) if step in self.steps:
                return ast.Name(f"_step_{step}", ast.Load())
        return self.generic_visit(node)


def _free_names(tree: ast.AST) -> Iterator[str]:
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
        placeholders = [name for name in _free_names(tree) if name.startswith(_COLUMN)]
        self.positions = [int(name.removeprefix(_COLUMN)) for name in placeholders]
        self.inputs: dict[str, Hashable] = {
            name: table.labels[j] for name, j in zip(placeholders, self.positions, strict=True)
        }
        self.plain_column = (
            self.positions[0] if placeholders and isinstance(tree, ast.Name) else None
        )
        self.tree = _Rewriter().visit(tree)
        self.kinds: dict[str, Any] = {}  # of the inputs; for categories, their dtype
        self.states: dict[int, dict[str, Any]] = {}
        self.per_row: list[str] = []  # the caller's variables that have one value per row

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
        needed = set(_free_names(self.tree))
        self.inputs = {name: label for name, label in self.inputs.items() if name in needed}
        self.per_row = [name for name in self.per_row if name in needed]
        self.captured = {
            name: copy.deepcopy(value) if isinstance(value, _CONTAINERS) else value
            for name, value in self.captured.items()
            if name in needed
        }
        return result

    def evaluate(self, table: Table) -> Any:
        return self._run(table, None)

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
            if values.dtype.kind == "b":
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
                scope[name] = functions.widen(copy.deepcopy(scope[name]))
                continue
            scope[name] = self._input(name, values, what)
            originals[id(scope[name])] = values

        def apply(step: int, function: Any, /, *arguments: Any, **options: Any) -> Any:
            if function in functions.KEEP_LABELS and arguments:
                first = originals.get(id(arguments[0]), arguments[0])
                if isinstance(first, pd.Series) and columns.kind_of(first) == columns.NUMBERS:
                    arguments = (first, *arguments[1:])  # 6 stays 6 in a label, not 6.0
            if getattr(function, "__is_stateful_transform__", False):
                options["_state"] = self.states.setdefault(step, {})
            return functions.call(function, arguments, options, table.index)

        def note(step: int, value: Any) -> Any:
            array = isinstance(value, np.ndarray | pd.Series) and n not in value.shape
            if summaries is not None and (array or pd.api.types.is_scalar(value)):
                summaries[step] = value
            return value

        scope |= {"_apply": apply, "_note": note, "_operate": functions.operate}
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
                    f"Cannot pickle {show(name.removeprefix(_CALLED))}, which the formula uses in "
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


class _OwnColumns(ast.NodeTransformer):
    """Read ``df.a``, ``df["a"]`` and ``df$a`` as the column ``a``, where they are just that."""

    def __init__(self, table: Table, variables: dict[str, Any]) -> None:
        self.table, self.variables = table, variables

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Attribute(ast.Name(name), label) | ast.Subscript(
                ast.Name(name), ast.Constant(label)
            ):
                frame, j = self.variables.get(name), self.table.positions.get(label)
                known = frame.get(label) if isinstance(frame, pd.DataFrame) else None
                if j is not None and self.table.column(j).equals(known):
                    return ast.copy_location(ast.Name(f"{_COLUMN}{j}", ast.Load()), node)
        return self.generic_visit(node)


def read_expression(tokens: Sequence[Token], source: Source) -> Expression:
    """Parse a variable, and capture the names that it takes from the user's code."""
    label = spell(tokens)
    try:
        tree = ast.parse(_translate(tokens, source).strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError) as error:
        if str(error).startswith("In the formula"):
            raise
        advice = "Inside a call, write Python, and put odd column names in backticks."
        raise source.error(f"cannot read {label}.", *tokens, otherwise=advice) from None
    frame = user_frame()[0]
    variables = {**frame.f_globals, **frame.f_locals}
    tree = _OwnColumns(source.table, variables).visit(tree)
    captured = {}
    for name in _free_names(tree):
        if name.startswith(_COLUMN) or name in _SPECIAL.values():
            continue
        plain = name.removeprefix(_CALLED)
        try:
            captured[name] = functions.look_up(plain, name != plain, variables)
        except KeyError:
            token = next((t for t in tokens if t.name.split(".")[0] == plain), tokens[0])
            if name == plain and not any(
                a is token and b.text == "(" for a, b in itertools.pairwise(tokens)
            ):
                raise source.unknown(token.name, token) from None
            advice = functions.UNSUPPORTED.get(plain, "Define or import it first.")
            problem = f"the function {token.name}() is not supported."
            raise source.error(problem, token, otherwise=advice) from None
    return Expression(label, tree, captured, source.table)
