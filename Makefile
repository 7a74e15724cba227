PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# uv, if there is one, installs in seconds what takes pip minutes.
INSTALL = $(if $(shell command -v uv),uv pip install --python $(BIN)/python,$(BIN)/pip install)
# The tests start many processes. Without bytecode, each would parse the package again.
# Each core has a process of its own, so BLAS's threads would only spin while they wait for one.
PYTEST = env -u PYTHONDONTWRITEBYTECODE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
	$(BIN)/python -m pytest -n auto --dist worksteal

.PHONY: demo test test-fast test-oldest test-windows lint docs bench

demo: $(VENV)/has-base
	mkdir -p build/demo
	$(BIN)/rosenblatt sample breast-cancer -o build/demo/cancer.csv
	$(BIN)/rosenblatt train build/demo/cancer.csv --holdout 0.2 -o build/demo/cancer.model --report build/demo/report.html
	$(BIN)/rosenblatt evaluate build/demo/cancer.model build/demo/cancer.csv
	$(BIN)/rosenblatt separable build/demo/cancer.csv
	@echo "The report is build/demo/report.html."

test: $(VENV)/has-test
	$(PYTEST)

test-fast: $(VENV)/has-test
	$(PYTEST) -m "not slow"

# The fast tests on the lowest versions that pyproject.toml allows, in an environment of their own.
test-oldest:
	mkdir -p build
	sed -nE '/^dependencies/,/^test/s/.*"([a-z0-9-]+)(\[[a-z,]*\])?>=([0-9.]+)".*/\1==\3/p' pyproject.toml > build/oldest.txt
	PIP_CONSTRAINT=$(CURDIR)/build/oldest.txt UV_CONSTRAINT=$(CURDIR)/build/oldest.txt \
		$(MAKE) test-fast VENV=.venv-oldest

test-windows:
	bash tests/windows.sh $(TESTS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/check_docstrings.py
	tsc --noEmit --allowJs --checkJs --strict --target es2021 src/rosenblatt/_classroom/pages/templates/scripts/*.js
	tsc --noEmit --allowJs --checkJs --strict --target es2021 src/rosenblatt/_deploy/server/page.js
	tsc --noEmit --allowJs --checkJs --strict --target es2021 --moduleResolution node src/rosenblatt/_deploy/exports/runtimes/*.mjs

docs: $(VENV)/has-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . build/docs
	@echo "The manual is build/docs/index.html."

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/run.py $(CASES)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
