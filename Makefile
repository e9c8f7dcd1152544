PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint typing

install: $(BIN)/mtfarm

$(BIN)/mtfarm: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest

lint: install typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict --package mtfarm

# The four folders linked in the shape of the installed package, for mypy and editors.
typing:
	@rm -rf build/typing && mkdir -p build/typing/mtfarm
	@cd build/typing/mtfarm && ln -s ../../../client/*.py ../../../client/cli ../../../client/page ../../../core ../../../db ../../../workers .
