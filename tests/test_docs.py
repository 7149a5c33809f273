"""The manual, the examples and the docstrings run, and the API reference is complete."""

import doctest
import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

import robusthd as rhd

pytest.importorskip("sklearn")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ARGUMENTS = {"all_proteins.py": ["6"]}  # All 162 take about a minute of processor time.

api = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "make_api.py")))
PUBLIC = api.public() | {
    f"{name}.{key}": member
    for name, cls in api.public().items()
    if inspect.isclass(cls)
    for key, member in api.members(cls).items()
}


def name_of(path):
    return path.name


def blocks(page):
    """The page's Python, with blank lines for the rest, so that tracebacks show its lines."""
    text = page.read_text(encoding="utf-8")
    for match in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        yield "\n" * text.count("\n", 0, match.start(1)) + match[1]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=name_of)
def test_the_code_of_a_page_runs(page):
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page, "exec"), namespace)
    assert rhd in [value for value in namespace.values() if inspect.ismodule(value)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=name_of)
def test_an_example_runs(script):
    if "from distributed" in script.read_text(encoding="utf-8"):
        pytest.importorskip("distributed")
    done = subprocess.run(
        [sys.executable, script, *ARGUMENTS.get(script.name, [])],
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=name_of)
def test_a_notebook_runs(path, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    # With no folders to search, the kernel is this interpreter and not one the user installed.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    nbclient.NotebookClient(notebook, manager, timeout=600).execute(cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if "Warning" in output.get("text", "")]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_a_docstring_example_gives_what_it_shows(name):
    item = PUBLIC[name]
    namespace = {name.rpartition(".")[2]: item}  # What a reader of this docstring has at hand.
    test = doctest.DocTestParser().get_doctest(item.__doc__, namespace, name, None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed == 0


def test_the_api_reference_is_current():
    current = api.PAGE.read_text(encoding="utf-8") == api.page()
    assert current, "Run python docs/make_api.py"


def test_every_public_function_documents_its_parameters():
    lacking = {}
    for name, item in PUBLIC.items():
        if inspect.isfunction(item):
            words = set(re.findall(r"\w+", item.__doc__ or "")) | {"self", "point"}
            if absent := inspect.signature(item).parameters.keys() - words:
                lacking[name] = sorted(absent)
    assert not lacking, lacking
