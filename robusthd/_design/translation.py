"""Read a call in a formula: Python's syntax, with R's operators and names."""

import ast
import inspect
import keyword
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..exceptions import user_frame
from . import functions
from .expressions import CALLED, COLUMN, Expression, free_names
from .syntax import Source, Token, spell
from .tables import Table

# "and", "or" and "not" bind as loosely as R's logical operators. The %op% family is marked with
# a name between two @, and given its precedence in the tree.
_OPERATORS = {"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"}
_SPECIAL = {"%%": "_Mod", "%/%": "_FloorDiv", "%in%": "_In", "%*%": "_MatMult"}
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _python_name(token: Token, called: bool, table: Table) -> str:
    """A name as Python. Of a dotted name, the longest start that is a column is that column."""
    name = token.name
    if called and name.replace(".", "_") in functions.FUNCTIONS:
        return CALLED + name.replace(".", "_")
    parts = [name] if token.kind == "quoted" else name.split(".")
    if not (called and parts[0] in ("np", "pd") and hasattr(functions.VALUES[parts[0]], parts[-1])):
        for stop in range(len(parts) - called, 0, -1):
            if (j := table.find(".".join(parts[:stop]))) is not None:
                return ".".join([f"{COLUMN}{j}", *parts[stop:]])
    if called and len(parts) == 1 and not keyword.iskeyword(name):
        return CALLED + name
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
            opened = [t for t in texts[:i] if t in ("(", "[", "{", ")", "]", "}")]
            in_call = opened.count("[") + opened.count("{") == opened.count("]") + opened.count("}")
            starts = before == ":" and texts[i - 2] in ("(", "=", ",", "%in%")
            if in_call and starts and after in (",", ")"):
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


class _OwnColumns(ast.NodeTransformer):
    """Read ``df.a``, ``df["a"]`` and ``df$a`` as the column ``a``, where they are just that."""

    def __init__(self, table: Table, variables: Mapping[str, Any]) -> None:
        self.table, self.variables = table, variables

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Attribute(ast.Name(name), label) | ast.Subscript(
                ast.Name(name), ast.Constant(label)
            ):
                frame = self.variables.get(name)
                values = frame.get(label) if isinstance(frame, pd.DataFrame) else None
                j = self.table.holding(values)
                if j is not None and self.table.index.equals(getattr(frame, "index", None)):
                    return ast.copy_location(ast.Name(f"{COLUMN}{j}", ast.Load()), node)
        return self.generic_visit(node)


def _user_variables(formula: str) -> Mapping[str, Any]:
    """The caller's variables; then those of the callers who handed the formula down to it."""
    frame, scopes = user_frame()[0], []
    while True:
        scopes += [dict(frame.f_locals), frame.f_globals]
        names, rest, options, values = inspect.getargvalues(frame)
        passed = [values.get(name) for name in names]
        if isinstance(values.get(rest or ""), tuple):
            passed += values[rest or ""]
        if isinstance(values.get(options or ""), dict):
            passed += values[options or ""].values()
        inline = frame.f_code.co_name in ("<listcomp>", "<dictcomp>", "<genexpr>", "<lambda>")
        if frame.f_back is None or not (inline or any(value is formula for value in passed)):
            return ChainMap(*scopes)
        frame = frame.f_back


def _unknown(name: str, tokens: Sequence[Token], source: Source) -> ValueError:
    """The error for a name that is neither a column, nor the user's, nor ours."""
    i = next((i for i, token in enumerate(tokens) if token.name.split(".")[0] == name), 0)
    token = tokens[i]
    if token.name != name or [t.text for t in tokens[i + 1 : i + 2]] != ["("]:
        return source.unknown(token.name, token)
    advice = functions.UNSUPPORTED.get(name, "Define or import it first.")
    return source.error(f"the function {name}() is not supported.", token, otherwise=advice)


def read_expression(tokens: Sequence[Token], source: Source) -> Expression:
    """Parse a variable, and capture the names that it takes from the user's code."""
    label, text = spell(tokens), _translate(tokens, source)
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        advice = "Inside a call, write Python, and put odd column names in backticks."
        raise source.error(f"cannot read {label}.", *tokens, otherwise=advice) from None
    variables = _user_variables(source.text)
    tree = _OwnColumns(source.table, variables).visit(tree)
    captured = {}
    for name in free_names(tree):
        if not name.startswith(COLUMN) and name not in _SPECIAL.values():
            plain = name.removeprefix(CALLED)
            try:
                captured[name] = functions.look_up(plain, name != plain, variables)
            except KeyError:
                raise _unknown(plain, tokens, source) from None
    return Expression(label, _Rewriter().visit(tree), captured, source.table)
