PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo setup test test-cluster test-install lint docs bench bench-cluster

demo: $(VENV)/.installed
	$(BIN)/python -m mrpatterns.topn patterns/data/sales.csv -n 3 --by 'price * qty'

setup: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[test,lint,cluster]'
	cd $(VENV) && touch .installed-test .installed-lint .installed-cluster

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto

test-cluster: $(VENV)/.installed-test $(VENV)/.installed-cluster
	tests/cluster/install-mongo
	tests/cluster/run $(abspath $(BIN))/python -m pytest -q -n 3 --dist loadgroup --durations=10 tests/cluster

test-install: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q tests/install

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-test
	$(BIN)/python tests/pages.py

bench: $(VENV)/.installed-test $(VENV)/.installed-cluster .venv-daft/.installed
	$(BIN)/pip install -q datasketch
	$(BIN)/python -m benchmarks.run $(ARGS)

bench-cluster: $(VENV)/.installed-test
	CLUSTER_FOR_TIMING=1 tests/cluster/run $(abspath $(BIN))/python -m benchmarks.hadoop $(ARGS)

# Daft needs an older pyarrow than we do.
.venv-daft/.installed:
	$(PYTHON) -m venv .venv-daft
	.venv-daft/bin/pip install -q daft
	touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
