"""Write api.md from the docstrings: ``python docs/make_api.py``."""

import functools
import inspect
import re
import textwrap
from pathlib import Path

import robusthd as rhd
from robusthd._frontend import Shared
from robusthd.assessment.error import Comparison, PredictionError
from robusthd.assessment.stability import Stability
from robusthd.results.base import Results

PAGE = Path(__file__).with_name("api.md")
HEAD = """\
# API reference

`python docs/make_api.py` writes this page from the docstrings. Examples assume
`import robusthd as rhd`.
"""
# The start of a module's name, and the section that its public names go in.
SECTIONS = {
    "robusthd.estimators.sparse_lts": "Sparse LTS",
    "robusthd.estimators.lars": "The LARS family and MM regression",
    "robusthd.estimators.pense": "The PENSE family",
    "robusthd.estimators.enet_lts": "The trimmed elastic net",
    "robusthd.assessment": "Assessment",
    "robusthd.selection": "Losses and splits",
    "robusthd.preprocessing": "Preprocessing",
    "robusthd.scale": "Location and scale",
    "robusthd.datasets": "Data",
    "robusthd.exceptions": "Warnings",
    "robusthd.results": "Result objects",
    "robusthd.sklearn": "scikit-learn",
}


def descendants(cls):
    return {cls}.union(*map(descendants, cls.__subclasses__()))


def public():
    """Every public function and class, by name."""
    modules = {"": rhd, "datasets.": rhd.datasets, "sklearn.": rhd.sklearn}
    found = {at + name: getattr(m, name) for at, m in modules.items() for name in m.__all__}
    results = sorted(descendants(Results), key=lambda cls: (len(cls.__mro__), cls.__name__))
    found |= {cls.__name__: cls for cls in (PredictionError, Comparison, Stability, *results)}
    return {name: item for name, item in found.items() if not inspect.ismodule(item)}


def members(cls):
    """The public methods and properties of ``cls`` that no public base of it lists."""
    listed = [base for base in cls.__mro__[1:] if base in public().values()]
    inherited = {ancestor for base in listed for ancestor in base.__mro__}
    ours = [c for c in cls.__mro__ if c.__module__.startswith("robusthd") and c not in inherited]
    kinds = (property, functools.cached_property)
    return {
        name: member
        for owner in reversed(ours)
        for name, member in vars(owner).items()
        if not name.startswith(("_", "set_"))
        and (inspect.isfunction(member) or isinstance(member, kinds))
    }


def signature(item):
    parameters = [p for p in inspect.signature(item).parameters.values() if p.name != "self"]
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def sections(doc):
    """The parts of a NumPy-style docstring by title; the opening text has the title ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", doc, flags=re.MULTILINE)
    return {title: text.strip() for title, text in zip(["", *parts[1::2]], parts[::2], strict=True)}


def entries(text):
    """(names, type, meaning) for each entry of a list of parameters."""
    for head, body in re.findall(r"^(\S.*)((?:\n +.*)*)", text, re.MULTILINE):
        names, _, kind = head.partition(" : ")
        yield names, kind, " ".join(body.split())


def inline(text):
    """Markdown that keeps code spans, and shows the rest as it is."""
    pieces = re.split(r"(`[^`]*`)", text.replace("``", "`"))
    pieces[::2] = [re.sub(r"([*<])", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def paragraphs(text):
    """Prose, with indented paragraphs as literal blocks."""
    return [
        f"```text\n{textwrap.dedent(part)}\n```"
        if part.startswith("    ")
        else inline(re.sub(r"\s*::$", "", part))
        for part in text.split("\n\n")
    ]


def bullets(items):
    return "\n".join(
        f"- `{names}`" + f" ({inline(kind)})" * bool(kind) + f": {inline(meaning)}" * bool(meaning)
        for names, kind, meaning in items
    )


@functools.cache
def shared():
    """The entries that all estimators have, which the page lists once."""
    names = {"formula, data", *Shared.__annotations__}
    return [e for e in entries(sections(rhd.sparse_lts.__doc__)["Parameters"]) if e[0] in names]


def describe(name, item, level):
    parts = [f"{'#' * level} `{name}`"]
    if inspect.isfunction(item) or hasattr(item, "get_params"):
        call = textwrap.fill(name + signature(item), 96, subsequent_indent="    ")
        parts.append(f"```text\n{call}\n```")
    elif inspect.isclass(item) and item.__base__ in public().values():
        parts.append(f"Extends `{item.__base__.__name__}`.")
    for title, text in sections(inspect.cleandoc(item.__doc__ or "")).items():
        if title in ("Parameters", "Attributes"):
            every = list(entries(text))
            own = [entry for entry in every if entry not in shared()]
            note = "- And the [shared arguments](#shared-arguments) in the signature."
            parts += [f"**{title}**", "\n".join([bullets(own), note * (own != every)]).strip()]
        elif title == "Examples":
            example = text.replace(">>> import robusthd as rhd\n", "")
            parts.append(f"```pycon\n{example}\n```")
        elif title == "Returns":
            parts.append("**Returns** " + inline(" ".join(text.replace("\n", ": ", 1).split())))
        elif text:
            parts += paragraphs(text)
    if inspect.isclass(item):
        found = members(item).items()
        attributes = [
            (key, "", " ".join((member.__doc__ or "").split()))
            for key, member in found
            if not inspect.isfunction(member)
        ]
        parts += ["**Attributes**", bullets(attributes)] * bool(attributes)
        for key, member in found:
            if inspect.isfunction(member):
                parts += describe(f"{name}.{key}", member, level + 1)
    return parts


def page():
    grouped = {title: {} for title in SECTIONS.values()}
    for name, item in public().items():
        (title,) = (SECTIONS[start] for start in SECTIONS if item.__module__.startswith(start))
        grouped[title][name] = item
    index = ["| Section | Names |", "|---|---|"]
    body = ["## Shared arguments", bullets(shared())]
    for title, items in grouped.items():
        links = (f"[`{name}`](#{name.lower().replace('.', '')})" for name in items)
        index.append(f"| {title} | {', '.join(links)} |")
        body.append(f"## {title}")
        for name, item in items.items():
            body += describe(name, item, 3)
    return "\n\n".join([HEAD.strip(), "\n".join(index), *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
