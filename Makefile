PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000
# Tests and benchmarks start many processes, and each would compile the product again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint format bench constraints

demo: .venv/.product
	$(BIN)/versalist demo --port $(PORT)

test: .venv/.tools
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

# Loading the settings makes a data folder, which must not be the user's own.
lint: export VERSALIST_DATA_DIR := $(CURDIR)/build/lint
lint: export DATABASE_URL :=
lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djangofmt --check templates
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

format: .venv/.tools
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .
	$(BIN)/djangofmt templates

bench: .venv/.tools
	env -u TEST_DATABASE_URL $(BIN)/python -m benchmarks $(ARGS)
	.ci/with-postgres $(BIN)/python -m benchmarks $(ARGS)

constraints: .venv/.tools
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.tools: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.product
