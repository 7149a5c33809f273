"""The tokens of a formula, and what can be said about them without evaluating anything."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .tables import Table
from .wording import quote, show

_TOKEN = re.compile(
    r"""(?P<quoted>`(?:\\.|[^`\\])*`|Q\(\s*(?:"[^"]*"|'[^']*')\s*\))
      | (?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
      | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?(?![\w.]))
      | (?P<name>(?:[^\W\d]|\.(?=[^\W\d]|\.))[\w.]*)
      | (?P<invalid>\d[\w.]*|[`"'\#;\\])
      | (?P<operator>%(?:in|/|\*)?%|\*\*|//|&&|\|\||[<>=!]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
COMPARISONS = {"<", ">", "<=", ">=", "==", "!="}


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def name(self) -> str:
        """The column or variable that the token spells."""
        if self.kind != "quoted":
            return self.text
        if self.text[0] == "Q":
            return self.text[2:-1].strip()[1:-1]
        return re.sub(r"\\([`\\])", r"\1", self.text[1:-1])


def outermost(tokens: Sequence[Token]) -> Iterator[int]:
    """Positions of the tokens that are inside no bracket; a bracket's own two are included."""
    depth = 0
    for i, token in enumerate(tokens):
        depth -= token.text in _CLOSERS.values()
        if depth == 0:
            yield i
        depth += token.text in _CLOSERS


def spell(tokens: Sequence[Token]) -> str:
    """The tokens as typed, with regular spacing at commas and brackets."""
    text = tokens[0].text
    for before, token in itertools.pairwise(tokens):
        tight = before.text in _CLOSERS or token.text in (",", "(", *_CLOSERS.values())
        after_operator = before.kind == "operator" and before.text not in _CLOSERS
        gap = before.end < token.start and (not tight or (token.text == "(" and after_operator))
        text += " " * (gap or before.text == ",") + token.text
    return text


class Source:
    """A formula's text and tokens, beside the table whose columns it names."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table = text, table
        self.tokens = [Token(str(m.lastgroup), m[0], m.start()) for m in _TOKEN.finditer(text)]
        self.partner: dict[int, int] = {}  # opening bracket -> its closing one
        unclosed = []
        for i, token in enumerate(self.tokens):
            if token.kind == "invalid":
                raise self.error(f"cannot read {show(token.text)}.", token)
            if token.text in _CLOSERS:
                unclosed.append(i)
            elif token.text in _CLOSERS.values():
                if not unclosed or _CLOSERS[self.tokens[unclosed[-1]].text] != token.text:
                    raise self.error(f"{token.text!r} closes nothing.", token)
                self.partner[unclosed.pop()] = i
        if unclosed:
            token = self.tokens[unclosed[-1]]
            raise self.error(f"{token.text!r} is never closed.", token)

    def error(self, problem: str, *tokens: Token, otherwise: str = "") -> ValueError:
        """The problem, with advice on backticks if a column's name lies across the tokens."""
        advice = otherwise
        spellings = (str(label).strip() for label in self.table.labels)
        odd = [s for s in spellings if s and s in self.text and not _PLAIN_NAME.fullmatch(s)]
        for label in sorted(odd, key=len):
            for match in re.finditer(rf"(?<![\w.`]){re.escape(label)}(?![\w.`])", self.text):
                if any(match.start() < t.end and t.start < match.end() for t in tokens):
                    advice = f"For the column {show(label)}, use backticks: {quote(label)}."
        return ValueError(f"In the formula {show(self.text)}, {problem} {advice}".rstrip())

    def unknown(self, name: str, token: Token) -> ValueError:
        problem = f"{show(name)} is not a column of {self.table.name}."
        return self.error(problem, token, otherwise=self.table.suggest(name))
