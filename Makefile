# Every target works alone on a fresh clone, and installs what it needs into VENV. With `VENV=`,
# they use PYTHON as it is and install nothing. ARGS goes to the program that a target runs.

PYTHON ?= python3
PYTHONS ?= python3.11 python3.12 python3.13 python3.14
VENV ?= .venv
C_FILES = $(shell find csrc cuda benchmarks tests -regex '.*\.\(c\|cpp\|h\|inc\|def\|cu\|cuh\)')

ifdef CI
export TINYCUDA_WERROR := 1
endif

ifdef VENV
PY := $(VENV)/bin/python
ENVIRONMENT := $(VENV)/created
# Takes the names of groups. pip asks no registry about what is installed already.
define install
@$(PY) -m tools.requirements $(1) > $(VENV)/requirements.txt
$(PY) -m pip install --quiet --disable-pip-version-check -r $(VENV)/requirements.txt
endef
else
PY := $(PYTHON)
export PYTHONPATH := $(CURDIR)/python$(if $(PYTHONPATH),:$(PYTHONPATH))
endif

# A recipe and not a prerequisite, since `make run test` may need two different builds.
define build_with
$(call install,build $(1))
$(PY) setup.py --quiet build_ext --inplace
endef

# Targets share the environment and the build folder, and Ninja uses every core by itself.
.NOTPARALLEL:
.PHONY: build run test lint format bench dist check-install check-kernels test-lowest clean
.PHONY: sanitize sanitize-address sanitize-thread sanitize-gpu

build: $(ENVIRONMENT)
	$(call build_with)

run: export TINYCUDA_ARCHS := $(or $(TINYCUDA_ARCHS),native)
run: $(ENVIRONMENT)
	$(call build_with,run)
	$(PY) examples/both_ways.py examples/waves.py
	$(PY) examples/digits.py $(ARGS)

test: $(ENVIRONMENT)
	$(call build_with,test examples)
	$(PY) -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

# It has an environment and a build of its own. The selftest takes the oldest SciPy that users may
# have, and the tests the oldest that they can take as their reference.
LOWEST := build/lowest
test-lowest: override export TINYCUDA_ARCHS := none
test-lowest: override export PYTHONPATH := $(CURDIR)/$(LOWEST)/lib
test-lowest: PY := $(LOWEST)/venv/bin/python
test-lowest: INSTALL = $(PY) -m tools.requirements --lowest $(1) > $(LOWEST)/requirements.txt && \
	$(PY) -m pip install --quiet --disable-pip-version-check -r $(LOWEST)/requirements.txt
test-lowest:
	$(firstword $(PYTHONS)) -m venv $(LOWEST)/venv
	$(call INSTALL,build scipy)
	$(PY) setup.py --quiet build --build-base $(LOWEST) --build-lib $(LOWEST)/lib
	$(PY) -m tinycuda selftest
	$(PY) -m tinycuda run --check examples/waves.py --steps 20
	$(call INSTALL,build test)
	$(PY) -m pytest -m "not cuda" tests/interop tests/scripts/test_running.py \
	$(addprefix tests/ops/,indexing products reductions shapes tensors) \
	$$(sed -n 's/^tests/--deselect=&/p' tests/newer_numpy.txt) $(ARGS)

check-kernels: export TINYCUDA_ARCHS := all
check-kernels: $(ENVIRONMENT)
	$(call build_with,test kernels)
	PYTHONPATH="tests:$$PYTHONPATH" $(PY) -m tools.kernel_resources python/tinycuda/_core.abi3.so

sanitize: sanitize-address sanitize-thread

# The interpreter is not instrumented, so a sanitizer's library has to be loaded ahead of it. C++'s
# follows, or the sanitizer would not find how other extensions throw.
sanitize-address: CHECKS := address,undefined,float-cast-overflow
sanitize-address: RUNTIME := libasan.so
sanitize-address: TESTS := --ignore tests/ops/test_huge.py
sanitize-thread: CHECKS := thread
sanitize-thread: RUNTIME := libtsan.so
# ThreadSanitizer cannot follow threads that start after a fork.
sanitize-thread: TESTS := -k "thread and not return_after_a_fork"
sanitize-address sanitize-thread: override export TINYCUDA_ARCHS := none
sanitize-address sanitize-thread: sanitize-%: $(ENVIRONMENT)
	$(call install,build test examples)
	LDFLAGS="-O1 -fsanitize=$(CHECKS)" \
	CFLAGS="-O1 -g1 -fno-lto -fsanitize=$(CHECKS) -fno-sanitize-recover=all" \
	$(PY) setup.py --quiet build --build-base build/$* --build-lib build/$*/lib
	LD_PRELOAD="$$($(CC) -print-file-name=$(RUNTIME)) libstdc++.so.6" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2 \
	UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 \
	PYTHONMALLOC=malloc PYTHONPATH="$(CURDIR)/build/$*/lib" \
	$(PY) -m pytest --capture=sys -m "not cuda" $(TESTS) $(ARGS)

GPU_CHECKS := memcheck racecheck initcheck
.PHONY: $(GPU_CHECKS)
sanitize-gpu: $(GPU_CHECKS)

# racecheck watches shared memory alone, and the large sort adds none but CUB's. With the host's
# backtraces on, a test's tensors stay alive, and count as leaks.
memcheck initcheck: TESTS := --bypass-pools
racecheck: TESTS := -k "not radix"
$(GPU_CHECKS): $(ENVIRONMENT)
	$(call build_with,test)
	compute-sanitizer --tool $@ --error-exitcode 1 --show-backtrace device \
	$(PY) -m pytest --require-cuda -m cuda tests/cuda/test_skeletons.py tests/cuda/test_passes.py \
	tests/fusion/test_idioms.py tests/scientific/test_templates.py $(TESTS) $(ARGS)

bench: $(ENVIRONMENT)
	$(call build_with,bench)
	$(PY) -m benchmarks --pages $(ARGS)

# The reference is read from the imported package, so this builds it as `make run` does.
.PHONY: docs
docs: export TINYCUDA_ARCHS := $(or $(TINYCUDA_ARCHS),native)
docs: $(ENVIRONMENT)
	$(call build_with,docs)
	$(PY) -m mkdocs $(or $(ARGS),build)

dist: $(ENVIRONMENT)
	$(call install,dist)
	rm -rf dist
	$(PY) -m build

check-install: dist
	$(PY) -m tools.check_install dist $(PYTHONS)

lint: $(ENVIRONMENT)
	$(call install,build lint)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	@clang-format --dry-run --Werror $(C_FILES)
	$(PY) -m tools.tidy

format: $(ENVIRONMENT)
	$(call install,lint)
	$(PY) -m ruff format .
	@clang-format -i $(C_FILES)

clean:
	rm -rf build dist python/*.egg-info python/tinycuda/*.so

# `pip install -e .` would compile everything once more, in a folder that it then throws away.
$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	echo "$(CURDIR)/python" > "$$(echo $(VENV)/lib/python3*/site-packages)/tinycuda.pth"
	touch $@
