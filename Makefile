# Each target sets up what it needs in .venv; it takes only Python 3.11+, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
PY := $(VENV)/bin/python
KERNELS := $(wildcard $(foreach kind,pyx pxd h,robusthd/_cext/*.$(kind) robusthd/_cext/simd/*.$(kind)))

.PHONY: example test lint bench clean

example: $(VENV)/.package
	$(PY) examples/nci60.py

test: $(VENV)/.package $(VENV)/.tools
	$(PY) -m pytest -n auto

lint: $(VENV)/.package $(VENV)/.tools
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

bench: $(VENV)/.package $(VENV)/.tools
	$(PY) -m benchmarks $(JOBS)

clean:
	rm -rf $(VENV) build dist output *.egg-info
	find robusthd -name '*.so' -delete

$(PY):
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml setup.py $(KERNELS) | $(PY)
	$(PY) -m pip install --quiet --editable .
	touch $@

# The extras alone, so that asking for them does not compile the kernels a second time.
$(VENV)/.tools: pyproject.toml | $(PY)
	$(PY) -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; print(*sum(extras.values(), []), sep='\n')" > $@.txt
	$(PY) -m pip install --quiet --requirement $@.txt
	touch $@
