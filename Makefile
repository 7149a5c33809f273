# Each target sets up what it needs in .venv; it takes only Python 3.11+, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
CASES ?= 20000
PY := $(VENV)/bin/python
KERNELS := $(wildcard $(foreach kind,pyx pxd h,robusthd/_cext/*.$(kind) robusthd/_cext/simd/*.$(kind)))

.PHONY: example test lint bench fuzz sanitize clean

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

fuzz: $(VENV)/.package
	$(PY) tests/fuzzing.py 0 $(CASES)

# The tests on a separate build with bounds checks and AddressSanitizer. Needs GCC on Linux.
sanitize: $(VENV)/.package $(VENV)/.tools
	$(PY) -m pip install --quiet --upgrade Cython setuptools
	ROBUSTHD_DEBUG=1 CFLAGS="-fsanitize=address -fno-omit-frame-pointer" LDFLAGS=-fsanitize=address \
	  $(PY) setup.py --quiet build --build-base build/sanitize --build-lib build/sanitize/lib
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$(CURDIR)/build/sanitize/lib:$(CURDIR) PYTHONSAFEPATH=1 \
	  $(PY) -m pytest -n auto -m "not slow"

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
