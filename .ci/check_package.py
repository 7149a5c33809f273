"""Install the last commit as users do, in new environments outside the checkout, and use it.

    python .ci/check_package.py wheel git oldest

wheel   builds the sdist, and a wheel from it, and runs the NCI-60 example on that wheel.
git     runs the example after ``pip install git+file://...``.
oldest  builds and runs the tests with every requirement at its lower bound (on Python 3.11).

It checks the Python that runs it, and needs git, a C compiler and a package index.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": ""}


def run(*command, **options):
    subprocess.run(command, check=True, env=ENVIRONMENT, **options)


def environment(folder, *requirements):
    """The interpreter of a new environment with these installed."""
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    install(python, *requirements)
    return python


def install(python, *requirements):
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)


def clone(folder):
    run("git", "clone", "--quiet", ROOT, folder / "source")
    return folder / "source"


def run_example(python, folder):
    script = shutil.copy(ROOT / "examples" / "nci60.py", folder)
    run(python, script, cwd=folder, stdout=subprocess.DEVNULL)
    if not any(folder.glob("output/*.png")):
        sys.exit("The example saved no plots.")


def wheel(folder):
    run(environment(folder / "builder", "build"), "-m", "build", "-o", folder, clone(folder))
    shutil.rmtree(folder / "builder")
    run_example(environment(folder / "user", *folder.glob("*.whl")), folder)


def git(folder):
    run_example(environment(folder / "user", f"git+{ROOT.as_uri()}"), folder)


def oldest(folder):
    source = clone(folder)
    settings = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))
    extras = settings["project"]["optional-dependencies"]
    needs = [*settings["build-system"]["requires"], *settings["project"]["dependencies"]]
    needs += [*extras["sklearn"], *extras["dask"], *extras["test"]]
    python = environment(folder / "user", *(need.replace(">=", "==") for need in needs))
    install(python, "--no-build-isolation", "--no-deps", source)
    shutil.rmtree(source / "robusthd")  # Or it would stand in for the installed package.
    run(python, "-m", "pytest", cwd=source)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (wheel, git, oldest)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    for name in parser.parse_args().checks:
        with tempfile.TemporaryDirectory() as temporary:
            checks[name](Path(temporary))
        print(f"{name}: passed on Python {sys.version.split()[0]}", flush=True)
