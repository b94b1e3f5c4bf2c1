PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test test-all bench

demo: .venv/installed
	$(BIN)/rlc build
	mkdir -p out
	$(BIN)/rlc run sarsa q_learning expected_sarsa --env CliffWalking-v1 --runs 1000 --episodes 500 \
		--set alpha=0.5 --set gamma=1 --plot out/cliff.png > out/cliff.txt
	@cat out/cliff.txt
	@echo "The table is in out/cliff.txt, and the plot in out/cliff.png."

test: CASES = --sample
test test-all: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/rlc build --check
	$(BIN)/python -m compileall -q rlc  # for the many processes that tests start
	$(BIN)/pytest -q -n auto $(CASES)

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
