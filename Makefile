PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint typing

install: $(BIN)/mtfarm

$(BIN)/mtfarm: pyproject.toml constraints.txt
	[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python examples/demo.py

# Many tests wait for leases and servers, so four processes keep two cores busy. They also start
# hundreds of others, and without bytecode each would compile mtfarm.
test: install
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --numprocesses=4 --dist=loadfile --no-loadscope-reorder

lint: install typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict --package mtfarm

# The four folders linked in the shape of the installed package, for mypy and editors.
typing:
	@rm -rf build/typing && mkdir -p build/typing/mtfarm
	@cd build/typing/mtfarm && ln -s ../../../client/[!_]* ../../../client/__*.py ../../../core ../../../db ../../../workers .
