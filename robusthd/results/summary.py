"""A statsmodels summary in which every label stays text."""

import html
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from statsmodels.iolib import summary2
from statsmodels.iolib.table import SimpleTable

_LATEX = str.maketrans(
    {c: "\\" + c for c in "#$%&_{}"}
    | {c: "{" + c + "}" for c in "[]*"}  # After \\, LaTeX would take these for its arguments.
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
# Greek letters are common in the names of genes and proteins, and pdfLaTeX has none in text.
for _code, _letter in enumerate(_GREEK.split(), ord("α")):
    _LATEX[_code] = "o" if _letter == "-" else rf"\ensuremath{{\{_letter}}}"
    if _letter in ("gamma", "delta", "theta", "lambda", "pi", "sigma", "phi", "psi", "omega"):
        _LATEX[_code - 32] = rf"\ensuremath{{\{_letter.title()}}}"


def _latex(text: str) -> str:
    return text.translate(_LATEX).replace("--", "-{}-")


class _Table(NamedTuple):
    rows: list[list[str]]
    align: str  # "l", "c" or "r" for each column.
    header: bool


class Summary(summary2.Summary):
    """Tables and notes, as text, HTML or LaTeX. ``tables`` holds the tables as DataFrames."""

    def _cells(self) -> Iterator[_Table]:
        for table, setting in zip(self.tables, self.settings, strict=True):
            rows = [
                [setting["float_format"] % x if isinstance(x, float) else str(x) for x in row]
                for row in table.itertuples(index=setting["index"])
            ]
            if setting["header"]:
                corner = [table.index.name or ""] * setting["index"]
                rows.insert(0, [str(label) for label in (*corner, *table.columns)])
            align = "l" * setting["index"] + setting["align"] * table.shape[1]
            yield _Table(rows, align, setting["header"])

    def __repr__(self) -> str:
        return self.as_text()

    def as_text(self) -> str:
        """Plain text, for a font of fixed width."""
        blocks = []
        for rows, align, header in self._cells():
            table = SimpleTable(
                rows,
                txt_fmt={"data_aligns": align, "colsep": "   "},
                table_dec_above=None,
                table_dec_below=None,
            )
            blocks.append((table.as_text().splitlines(), header))
        width = max(72, *(len(line) for lines, _ in blocks for line in lines))
        out = [(self.title or "").center(width), "=" * width]
        for lines, header in blocks:
            out += [*lines[:header], *["-" * len(lines[0])] * header, *lines[header:], ""]
        out[-1] = "=" * width
        for note in self.extra_txt:
            out += textwrap.wrap(note, width, subsequent_indent="  ", break_on_hyphens=False)
        return "\n".join(line.rstrip() for line in out)

    def as_html(self) -> str:
        """An HTML fragment, which takes its fonts and colours from the page."""
        sides = {"l": "left", "c": "center", "r": "right"}
        style = {key: f"text-align:{side};padding:.15em .6em" for key, side in sides.items()}
        tables = []
        for rows, align, header in self._cells():
            lines = []
            for i, row in enumerate(rows):
                tag = "th" if header and i == 0 else "td"
                cells = (
                    f'<{tag} style="{style[a]}">{html.escape(x)}</{tag}>'
                    for x, a in zip(row, align, strict=True)
                )
                lines.append(f"<tr>{''.join(cells)}</tr>")
            tables.append(
                '<table style="margin:.4em 0;border-collapse:collapse;border-top:1px solid;'
                f'border-bottom:1px solid">\n{"".join(lines)}\n</table>'
            )
        notes = (f'<p style="margin:.3em 0">{html.escape(note)}</p>' for note in self.extra_txt)
        return "\n".join(
            [
                # These classes keep a notebook from typesetting $x$.
                '<div class="tex2jax_ignore mathjax_ignore" style="max-width:72em">',
                f"<strong>{html.escape(self.title or '')}</strong>",
                *tables[:1],
                '<div style="display:flex;flex-wrap:wrap;align-items:flex-start;gap:0 2em">',
                *tables[1:],
                '</div>\n<div style="font-size:90%">',
                *notes,
                "</div>\n</div>",
            ]
        )

    def as_latex(self, label: str = "") -> str:
        """A ``table`` environment that needs no package, with ``label`` to refer to it by."""
        out = [r"\begin{table}[htbp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        out.append(rf"\caption{{{_latex(self.title or '')}}}" + rf"\label{{{label}}}" * bool(label))
        for rows, align, header in self._cells():
            lines = [" & ".join(map(_latex, row)) + r" \\" for row in rows]
            out += [r"\medskip", rf"\begin{{tabular}}[t]{{{align}}}", r"\hline", *lines[:header]]
            out += [*[r"\hline"] * header, *lines[header:], r"\hline", r"\end{tabular}", ""]
        out.append(r"\medskip\raggedright")
        out += [_latex(note) + r"\par" for note in self.extra_txt]
        return "\n".join([*out, r"\end{table}"])
