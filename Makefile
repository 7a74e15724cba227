PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/has-base
	mkdir -p build/demo
	$(BIN)/rosenblatt sample breast-cancer -o build/demo/cancer.csv
	$(BIN)/rosenblatt train build/demo/cancer.csv --holdout 0.2 -o build/demo/cancer.model --report build/demo/report.html
	$(BIN)/rosenblatt evaluate build/demo/cancer.model build/demo/cancer.csv
	$(BIN)/rosenblatt separable build/demo/cancer.csv
	@echo "The report is build/demo/report.html."

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/run.py $(CASES)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
