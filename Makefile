PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test gpu-check

install: .venv/installed

# decord has wheels for x86-64 only; its tests skip without it.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e ".[dev$(if $(filter x86_64,$(shell uname -m)),$(comma)decord)]"
	touch $@

comma := ,

demo: install
	$(BIN)/highlights demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

gpu-check: install
	$(BIN)/pytest -m gpu --require-gpu
	$(BIN)/python -m benchmarks.devices --require-gpu
