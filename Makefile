PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench notebooks
.PRECIOUS: .venv/with-%

demo: .venv/with-jit
	$(BIN)/python -m nn

test: .venv/with-dev
	$(BIN)/python -m pytest -q

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Where they are set, these two variables slow NumPy down.
bench: .venv/with-bench
	for name in eager derivatives checking diagnosis drawing learning training transformer compiled guards; do \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/$$name.py || exit 1; \
	done

# Run the notebooks again and store their outputs.
notebooks: .venv/with-notebooks
	$(BIN)/jupyter-execute --inplace notebooks/*.ipynb

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
