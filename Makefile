PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench wheels boot-test

demo: .venv/.base
	$(BIN)/edgeiris demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

bench: .venv/.dev
	$(BIN)/python -m tools.bench $(ARGS)

# For installing with no network. Run it on a machine like the one that will use them.
wheels: | $(BIN)/pip
	rm -rf dist/wheels
	$(BIN)/pip wheel --quiet --wheel-dir dist/wheels '.[gallery,postgresql,tflite]'
	cp -r systemd dist/wheels
	[ "$$(uname -m)" != aarch64 ] || systemd/pack-python.sh armel dist/wheels

# It needs root to build the disks, and keeps them under /var/tmp.
boot-test: .venv/.dev
	$(if $(filter 0,$(shell id -u)),,sudo) $(BIN)/python -B -m tools.boot $(ARGS)

# Type-checking tools/ needs PyTorch, which nothing else does.
lint: .venv/.train
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[gallery]'
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv/.train: .venv/.dev
	$(BIN)/pip install --quiet --editable '.[train]'
	touch $@
