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
.PHONY: sanitize sanitize-address sanitize-thread sanitize-gpu

build: $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace

run: build
	$(BIN)/python examples/digits.py $(ARGS)

test: build
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 $(ARGS)

sanitize: sanitize-address sanitize-thread

# The interpreter is not instrumented, so a sanitizer's library has to be loaded ahead of it. C++'s
# follows, or the sanitizer would not find how other extensions throw.
sanitize-address: CHECKS := address,undefined,float-cast-overflow
sanitize-address: RUNTIME := libasan.so
sanitize-address: TESTS := --ignore tests/ops/test_huge.py
sanitize-thread: CHECKS := thread
sanitize-thread: RUNTIME := libtsan.so
sanitize-thread: TESTS := -k thread
sanitize-address sanitize-thread: sanitize-%: $(VENV)/installed
	TINYCUDA_ARCHS=none LDFLAGS="-O1 -fsanitize=$(CHECKS)" \
	CFLAGS="-O1 -g1 -fno-lto -fsanitize=$(CHECKS) -fno-sanitize-recover=all" \
	$(BIN)/python setup.py --quiet build --build-base build/$* --build-lib build/$*/lib
	LD_PRELOAD="$$($(CC) -print-file-name=$(RUNTIME)) libstdc++.so.6" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 \
	UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 \
	PYTHONMALLOC=malloc PYTHONPATH="$(CURDIR)/build/$*/lib" \
	$(BIN)/python -m pytest --capture=sys -m "not cuda" $(TESTS) $(ARGS)

GPU_CHECKS := memcheck racecheck initcheck
.PHONY: $(GPU_CHECKS)
sanitize-gpu: $(GPU_CHECKS)

# racecheck watches shared memory alone, and the large sort adds none but CUB's.
memcheck initcheck: TESTS := --bypass-pools
racecheck: TESTS := -k "not radix"
$(GPU_CHECKS): build
	compute-sanitizer --tool $@ --error-exitcode 1 --show-backtrace device \
	$(BIN)/python -m pytest --require-cuda -m cuda tests/cuda/test_skeletons.py $(TESTS) $(ARGS)

bench: build
	$(BIN)/python -m benchmarks --chart docs/speed.svg $(ARGS)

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
