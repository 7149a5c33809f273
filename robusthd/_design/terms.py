"""R's algebra of terms: ``+ - : * / ^ %in%`` and the dot.

A variable is a number: the position of a column, or past those, of an expression. Column names
therefore never become formula text, and the dot costs one dictionary however wide the table.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._memory import require_memory
from .._typing import Indices
from ..exceptions import warn
from .expressions import Expression
from .syntax import COMPARISONS, Source, Token, outermost, spell
from .tables import Table
from .translation import read_expression
from .wording import show

# In order of appearance: a main effect -> None; an interaction's set -> its variables as written.
TermSet: TypeAlias = dict[Any, tuple[int, ...] | None]

TERM_OVERHEAD = 100  # What a term's set, tuple and label weigh, in floats.
TOO_LARGE = "Use fewer terms or levels, or screen the columns first."


@dataclass
class Terms:
    """What to build from a table."""

    mains: Indices
    intercept: bool
    interactions: list[tuple[int, ...]] = field(default_factory=list)
    expressions: list[Expression] = field(default_factory=list)
    named: set[int] = field(default_factory=set)  # the rest came in through the dot
    response: int = -1

    def names(self, table: Table) -> list[Hashable]:
        return table.labels + [expression.label for expression in self.expressions]


def _members(terms: TermSet) -> list[tuple[int, ...]]:
    return [variables or (key,) for key, variables in terms.items()]


class _Parser:
    """Recursive descent, one method per level of R's precedence."""

    def __init__(self, source: Source) -> None:
        self.source, self.tokens, self.table = source, source.tokens, source.table
        self.at = 0
        self.intercept = True
        self.adding = True  # False under an odd number of minus signs
        self.expressions: list[Expression] = []
        self.named: set[int] = set()
        self.on_left: set[int] = set()

    def parse(self) -> Terms:
        tildes = [i for i in outermost(self.tokens) if self.tokens[i].text == "~"]
        if not tildes or tildes[0] == 0:
            raise self.source.error("there is no response. Write it as in 'y ~ a + b'.")
        response = self.response(self.tokens[: tildes[0]])
        self.at = tildes[0] + 1
        terms = self.sum()
        if self.at < len(self.tokens):
            raise self.unexpected()
        if response in terms:
            del terms[response]
            name = spell(self.tokens[: tildes[0]])
            warn(f"The response {name} is also on the right of the formula, and is dropped there.")
        interactions = sorted(filter(None, terms.values()), key=len)
        mains = [key for key, value in terms.items() if not value] if interactions else terms
        ids = np.fromiter(mains, np.intp, len(mains))
        return Terms(ids, self.intercept, interactions, self.expressions, self.named, response)

    def response(self, tokens: Sequence[Token]) -> int:
        outer = [tokens[i] for i in outermost(tokens)]
        if several := [token for token in outer if token.text in ("+", ",", ":", ".")]:
            raise self.source.error(
                "the left side must be one response.",
                *several,
                otherwise="Fit each on its own, or put a sum inside I().",
            )
        for i in range(len(tokens)):
            self.refuse_split_name(i)
        variable, width = self.variable(tokens), len(self.table.labels)
        used = [variable] if variable < width else self.expressions[-1].positions
        self.on_left = set(used)
        for expression in self.expressions:  # as after target = df["y"]
            series = [x for x in expression.captured.values() if isinstance(x, pd.Series)]
            self.on_left |= {j for x in series if (j := self.table.holding(x)) is not None}
        self.table.require_unique(np.array(used, dtype=np.intp))
        return variable

    def peek(self) -> str:
        return self.tokens[self.at].text if self.at < len(self.tokens) else ""

    def take(self, *operators: str) -> str:
        text = self.peek()
        if text not in operators:
            return ""
        self.at += 1
        return text

    def unexpected(self) -> ValueError:
        if self.at == len(self.tokens):
            return self.source.error("a term is missing at the end. 'y ~ .' uses all columns.")
        token = self.tokens[self.at]
        advice = "Join terms with +, and put arithmetic inside I()."
        if token.text in ("|", "||", "~"):
            advice = "A formula gives one design; parts and random effects are not supported."
        return self.source.error(f"{show(token.text)} is out of place.", token, otherwise=advice)

    def refuse_split_name(self, i: int) -> None:
        """``HLA-A`` must not pass for a difference where a column has that name."""
        if self.tokens[i].text == "-" and 0 < i < len(self.tokens) - 1:
            text = self.source.text[self.tokens[i - 1].start : self.tokens[i + 1].end]
            if " " not in text and text in self.table.positions:
                raise self.source.error(f"{show(text)} is ambiguous.", self.tokens[i])

    def sum(self) -> TermSet:
        terms = self.product()
        while operator := self.take("+", "-"):
            if operator == "+" and self.peek() != "-":
                terms |= self.product()
            else:
                self.at += operator == "+"
                self.remove(terms)
        return terms

    def remove(self, terms: TermSet) -> None:
        start, width = self.at, len(self.table.labels)
        self.refuse_split_name(start - 1)
        self.adding = not self.adding
        unwanted = self.product()
        self.adding = not self.adding
        for key, variables in unwanted.items():
            if key in terms:
                del terms[key]
            elif max(variables or (key,)) >= width:
                text = spell(self.tokens[start : self.at])
                raise self.source.error(
                    f"{show(text)} cannot be removed, as it is neither a term nor a column.",
                    otherwise=self.table.suggest(text),
                )

    def product(self) -> TermSet:
        left = self.nesting()
        while operator := self.take("*", "/"):
            right = self.nesting()
            if operator == "*":
                left = left | right | self.cross(_members(left), _members(right))
            else:
                left |= self.cross(self.merged(left), _members(right))
        return left

    def nesting(self) -> TermSet:
        left = self.interaction()
        while self.take("%in%"):
            left = self.cross(_members(left), self.merged(self.interaction()))
        return left

    def interaction(self) -> TermSet:
        left = self.power()
        while self.take(":"):
            left = self.cross(_members(left), _members(self.power()))
        return left

    def power(self) -> TermSet:
        start = self.at
        terms = self.atom()
        while self.take("^", "**"):
            if not self.peek().isdecimal() or int(self.peek()) < 1:
                raise self.source.error(
                    "a power of terms must be a positive whole number. Put arithmetic inside I()."
                )
            degree, base = int(self.peek()), _members(terms)
            self.at += 1
            if len(base) == 1 and degree > 1 and self.tokens[start].text != ".":
                text = spell(self.tokens[start : self.at])
                warn(f"In a formula, {text} is not a power and adds nothing. Write I({text}).")
            degree = min(degree, len(base))
            simple = sum(len(term) == 1 for term in base)
            self.require_room(sum(math.comb(simple, k + 1) for k in range(min(degree, 40))))
            for _ in range(degree - 1):
                terms = self.cross(base, _members(terms))
        return terms

    def atom(self) -> TermSet:
        if self.take("+"):
            return self.power()
        if self.take("-"):
            self.remove({})
            return {}
        if self.take("."):
            terms: TermSet = dict.fromkeys(range(len(self.table.labels)))
            for j in self.on_left:
                del terms[j]
            return terms
        if not self.peek():
            raise self.unexpected()
        start, token = self.at, self.tokens[self.at]
        if token.kind == "number":
            return self.constant(token)
        if token.kind == "string":
            advice = f"Quote a column name with backticks: `{token.text[1:-1]}`."
            raise self.source.error(f"the text {token.text} is not a term.", otherwise=advice)
        if token.text == "(":
            inner = self.tokens[start + 1 : self.source.partner[start]]
            if not any(inner[i].text in COMPARISONS for i in outermost(inner)):
                self.at += 1
                terms = self.sum()
                if not self.take(")"):
                    raise self.unexpected()
                return terms
        elif token.kind == "operator" and token.text != "{":
            raise self.unexpected()
        self.at = self.source.partner.get(start, start) + 1
        while (text := self.peek()) in ("(", "[", "$") or (text[:1] == "." and text[1:]):
            self.at = self.source.partner.get(self.at, self.at + (text == "$")) + 1
        return {self.variable(self.tokens[start : self.at]): None}

    def constant(self, token: Token) -> TermSet:
        around = {t.text for t in self.tokens[self.at - 1 : self.at + 2]}
        if token.text not in ("0", "1") or around & {":", "*", "/", "%in%"}:
            advice = "Put arithmetic inside I()."
            raise self.source.error(f"{token.text} is not a term.", token, otherwise=advice)
        self.intercept = (token.text == "1") == self.adding
        self.at += 1
        return {}

    def variable(self, tokens: Sequence[Token]) -> int:
        found = self.table.find(tokens[0].name) if len(tokens) == 1 else None
        if found is None:
            expression = read_expression(tokens, self.source)
            found = expression.plain_column
        if found is not None:
            self.named.add(found)
            return found
        keys = [known.key for known in self.expressions]
        if expression.key not in keys:
            self.expressions.append(expression)
        return len(self.table.labels) + [*keys, expression.key].index(expression.key)

    @staticmethod
    def merged(terms: TermSet) -> list[tuple[int, ...]]:
        return [tuple(v for term in _members(terms) for v in term)]

    def require_room(self, count: int) -> None:
        what = f"The formula {show(self.source.text)}, with at least {count:,} terms,"
        require_memory(min(count, 1e30) * (len(self.table.index) + TERM_OVERHEAD), what, TOO_LARGE)

    def cross(self, left: list[tuple[int, ...]], right: list[tuple[int, ...]]) -> TermSet:
        # A product of sets that overlap has fewer terms than pairs, but no fewer than this.
        shared = len(set(left) & set(right))
        self.require_room(max((len(left) - shared) * (len(right) - shared), shared**2 // 2))
        terms: TermSet = {}
        for a in left:
            for b in right:
                variables = tuple(dict.fromkeys(a + b))
                if len(variables) == 1:
                    terms[variables[0]] = None
                else:
                    terms.setdefault(frozenset(variables), variables)
        return terms


def parse_formula(formula: str, table: Table) -> Terms:
    """The response and terms of a formula, in R's order: by degree, then as written."""
    source = Source(formula, table)
    try:
        return _Parser(source).parse()
    except RecursionError:
        raise source.error("brackets or operators nest too deeply. Simplify it.") from None
