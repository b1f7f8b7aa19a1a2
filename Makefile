# Every target works alone on a fresh clone. ARGS goes to the program that a target runs.

PYTHON ?= python3
PYTHONS ?= python3.11 python3.12 python3.13
VENV ?= .venv
BIN := $(VENV)/bin
C_FILES = $(shell find csrc cuda benchmarks -regex '.*\.\(c\|cpp\|h\|inc\|def\|cu\|cuh\)')

ifdef CI
export TINYCUDA_WERROR := 1
endif

.PHONY: build run test lint format bench dist check-install clean

build: $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace

run: build
	$(BIN)/python examples/digits.py $(ARGS)

test: build
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 $(ARGS)

bench: build
	$(BIN)/python -m benchmarks $(ARGS)

dist: $(VENV)/installed
	rm -rf dist
	$(BIN)/python -m build

check-install: dist
	$(BIN)/python -m tools.check_install dist $(PYTHONS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/python -m tools.tidy

format: $(VENV)/installed
	$(BIN)/ruff format .
	@clang-format -i $(C_FILES)

clean:
	rm -rf build dist python/*.egg-info python/tinycuda/*.so

# `pip install -e .` would compile everything once more, in a folder that it then throws away.
$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m tools.requirements test examples lint dist > $(VENV)/requirements.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $(VENV)/requirements.txt
	echo "$(CURDIR)/python" > "$$(echo $(VENV)/lib/python3*/site-packages)/tinycuda.pth"
	touch $@
