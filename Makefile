PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-quick lint bench lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	$(BIN)/python -m compileall -q app jobs stats secondread
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev,postgresql]'
	touch $@

demo: .venv/installed
	$(BIN)/secondread demo $(if $(PORT),--port $(PORT))

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist worksteal

test-quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --quick

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	BENCH_FULL=$(FULL) $(BIN)/python -m bench $(ONLY)

lock: .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.txt
