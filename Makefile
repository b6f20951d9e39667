PYTHON ?= python3
BIN := .venv/bin
# More workers than cores, since many tests wait for a lease or an interval. Many more would slow each other down.
WORKERS ?= $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) * 3 / 2)))
PYTEST := $(BIN)/python -m pytest -n $(WORKERS) --dist worksteal
# The tests start thousands of processes, each of which would otherwise compile its modules anew.
unexport PYTHONDONTWRITEBYTECODE
# make run PORT=8080
BIND := $(if $(PORT),--bind 127.0.0.1:$(PORT))
CATALOGUE := knugi/locale/ja/LC_MESSAGES/django

.PHONY: demo run test test-postgres lint messages reference bench

demo: .venv/installed
	$(BIN)/python manage.py demo $(BIND)

run: .venv/installed
	$(BIN)/python manage.py serve --cron $(BIND)

test: .venv/installed-dev
	$(PYTEST)

# The tests that use the database, on a PostgreSQL server that lasts as long as they do.
MARK ?= database
test-postgres: .venv/installed-dev
	$(BIN)/python -m tests.support.postgres $(PYTEST) -m $(MARK)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

# Needs GNU gettext. Run it, translate the new entries of the catalogue, and run it again.
messages: .venv/installed-dev
	$(BIN)/python -m django makemessages --locale ja --settings tests.settings
	msgfmt --check-format --statistics -o $(CATALOGUE).mo $(CATALOGUE).po

reference: .venv/installed-dev
	$(BIN)/python -m scripts.reference

# make bench ARGS="speed --pages DIR"
bench: .venv/installed-dev .venv/scrapy/installed
	$(BIN)/python -m benchmarks --scrapy-python .venv/scrapy/bin/python $(ARGS)

.venv/scrapy/installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/scrapy
	.venv/scrapy/bin/python -m pip install --quiet scrapy
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Knugi needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r requirements.txt 'playwright>=1.59'
	@touch $@

.venv/installed-dev: requirements.txt requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile -r requirements-dev.txt
	@touch $@
