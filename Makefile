# Each target creates the environment it needs; only Python 3.11 or later must be installed.
PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check
PEERS := benchmarks/.venv
# Test processes. Half of a test's time goes on waiting for Kafka, so four suit two cores.
JOBS ?= 4

.PHONY: help demo test lint kafka bench dashboard

help:
	@echo 'make demo       watch the worker learn a drifting stream'
	@echo 'make test       run the tests; those on real Kafka need Java 17 and Maven,'
	@echo '                and those on public data a folder of it in PUBLIC_DATA'
	@echo 'make lint       check style, types and the direction of imports'
	@echo 'make kafka      run a real Kafka on 127.0.0.1:9092 until Ctrl-C'
	@echo 'make bench      measure speed beside MOA and Quix Streams'
	@echo 'make dashboard  write deploy/grafana/dashboard.json from its code'
	@echo 'Pass arguments with ARGS, as in: make test ARGS="-k streams"'

demo: .venv/installed
	@$(BIN)/sre demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/installed
	@$(BIN)/python -m tests.broker $(ARGS)

bench: .venv/installed-dev $(PEERS)/installed
	@$(BIN)/python -m benchmarks $(ARGS)

dashboard: .venv/installed-dev
	$(BIN)/python -m deploy.grafana.dashboard > deploy/grafana/dashboard.json

# A failed `venv` leaves bin/python behind, so pip marks a whole environment.
$(BIN)/pip $(PEERS)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("Python 3.11 or later is needed: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python $(PIP) --editable '.[dev]'
	@touch $@ .venv/installed

$(PEERS)/installed: benchmarks/requirements.txt benchmarks/requirements-moa.txt | $(PEERS)/bin/pip
	$(PEERS)/bin/python $(PIP) --requirement benchmarks/requirements.txt
	$(PEERS)/bin/python $(PIP) --no-deps --requirement benchmarks/requirements-moa.txt
	@touch $@
