PYTHON ?= python3
VENV ?= .venv
OLDEST_PYTHON ?= python3.11
OLDEST_JAVA ?= $(firstword $(wildcard /usr/lib/jvm/java-17-openjdk*) $(JAVA_HOME))
BIN = $(VENV)/bin
# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo setup test test-slow test-cluster test-install test-oldest lint docs bench bench-cluster

demo: $(VENV)/.installed
	$(BIN)/python -m mrpatterns.topn patterns/data/sales.csv -n 3 --by 'price * qty'

setup: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[test,lint,cluster]'
	cd $(VENV) && touch .installed-test .installed-lint .installed-cluster

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto -m 'not slow'

test-slow: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto -m slow

test-cluster: $(VENV)/.installed-test $(VENV)/.installed-cluster
	tests/cluster/install-mongo
	tests/cluster/run $(abspath $(BIN))/python -m pytest -q -n 3 --dist loadgroup --durations=10 tests/cluster

# The oldest versions that we allow, which are also the Python, Java and Spark that EMR has.
test-oldest: .venv-oldest/.installed
	JAVA_HOME=$(OLDEST_JAVA) .venv-oldest/bin/python -m pytest -q tests/oldest \
		tests/formats/test_other_programs.py tests/formats/test_errors.py tests/test_laws.py::test_aggregators \
		tests/patterns/test_bloom_build.py tests/patterns/test_stats.py tests/patterns/test_summarize.py \
		tests/runners/test_bare_nodes.py tests/runners/test_sorting.py

.venv-oldest/.installed: pyproject.toml
	$(OLDEST_PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install -q -e '.[test,spark]' 'numpy==1.26.*' 'pyarrow==18.*' 'pyspark==3.5.*'
	touch $@

test-install: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q tests/install

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy tests/typed_settings.py

docs: $(VENV)/.installed-test
	$(BIN)/python tests/pages.py

bench: $(VENV)/.installed-test $(VENV)/.installed-cluster .venv-daft/.installed
	$(BIN)/pip install -q datasketch
	$(BIN)/python -m benchmarks.run $(ARGS)

bench-cluster: $(VENV)/.installed-test
	CLUSTER_FOR_TIMING=1 tests/cluster/run $(abspath $(BIN))/python -m benchmarks.hadoop $(ARGS)

# Daft needs an older pyarrow than we do, which has no wheel for Python 3.15.
.venv-daft/.installed:
	$(OLDEST_PYTHON) -m venv .venv-daft
	.venv-daft/bin/pip install -q daft
	touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
