# make demo     build, and run the main job
# make install  the command, the headers and the libraries (PREFIX=/usr/local)
# make test     everything that CI checks; its parts are targets too
# make wheel    build the Python package into dist/, and try it
# make bench    measure against the peers (SUITES="linear" picks some)
# make fuzz     fuzz each parser for five minutes (TARGETS="table" picks some)
# make format   lay out the C and the Python
# make docs     write docs/reference.md again
# make surface  record new functions, flags, options and keys as promises
#
# Each installs the system packages that it misses, unless PULLARM_NO_INSTALL=1.

PREFIX ?= /usr/local
VENV ?= .venv
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FUZZ_SECONDS ?= 300
TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

BIN := $(abspath $(VENV))/bin
C_FILES = $(shell find include src cli tests examples bench -name '*.[ch]')
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS) --test-dir
PAIRED = -j 2 $(if $(filter output-sync,$(.FEATURES)),-O) --no-print-directory
CHECKED = -DPULLARM_TESTS=ON -DPULLARM_WERROR=ON

ifneq ($(shell command -v brew),)
export PKG_CONFIG_PATH := $(shell brew --prefix libarchive)/lib/pkgconfig:$(PKG_CONFIG_PATH)
export PATH := $(PATH):$(shell brew --prefix llvm)/bin
endif

# $(call compile,FOLDER,OPTIONS)
compile = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2) && cmake --build build/$(1)

.PHONY: build help demo install test tools develop lint tidy format docs surface test-c test-python test-sanitized \
        test-threads test-neon fuzz bench wheel clean

build:
	@sh scripts/packages.sh build
	$(call compile,plain,-DCMAKE_INSTALL_PREFIX=$(PREFIX))

help:
	@sed -n '/^$$/q; s/^# *//p' Makefile

demo: build
	@rm -rf build/demo
	build/plain/pullarm run --out build/demo
	@echo "Open build/demo/report.html for the charts."

install: build
	cmake --install build/plain

# Two at a time, since installing and pytest each use only one processor. pytest takes longest, and
# would start last if it had to wait for `develop` again.
test:
	$(MAKE) $(PAIRED) develop test-sanitized
	$(MAKE) $(PAIRED) -o develop -o tools test-python tidy test-neon lint test-threads test-c

tools:
	@sh scripts/packages.sh build test

$(VENV)/installed-%: requirements/%.txt | tools
	test -x $(BIN)/python || python3 -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --requirement $<
	@touch $@

develop: tools $(VENV)/installed-test
	$(call compile,release,$(CHECKED) -DPython_EXECUTABLE=$(BIN)/python)

lint: $(VENV)/installed-test
	clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/python scripts/check_layers.py
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

# One file to a process: the analyser carries state from each file into the next, and misreports.
tidy: develop
	printf '%s\n' $(filter-out tests/c/cross/%,$(filter %.c,$(C_FILES))) | \
	    xargs -n 1 -P $(JOBS) clang-tidy -p build/release --quiet

format: $(VENV)/installed-test
	clang-format -i $(C_FILES)
	$(BIN)/ruff format

docs: develop
	$(BIN)/python scripts/reference.py build/release/pullarm >docs/reference.md

surface: develop
	$(BIN)/python -m pytest tests/surface --record

test-c: develop
	$(CTEST) build/release

test-python: develop
	$(BIN)/python -m pytest

test-sanitized: tools
	$(call compile,sanitized,$(CHECKED) -DPULLARM_SANITIZE=address$(COMMA)undefined) --target c-tests
	$(CTEST) build/sanitized

test-threads: tools
	$(call compile,threads,$(CHECKED) -DPULLARM_SANITIZE=thread -DCMAKE_BUILD_TYPE=None) \
	    --target thread-tests
	$(CTEST) build/threads -L threads

test-neon: tools
ifeq ($(shell uname -sm),Linux x86_64)
	@sh scripts/packages.sh --arm64 build/arm64
	$(call compile,neon,$(CHECKED) -DPULLARM_CORE_ONLY=ON --toolchain cmake/aarch64.cmake) \
	    --target c-tests
	$(CTEST) build/neon -E /scalar
endif

fuzz:
	@sh scripts/packages.sh build fuzz
	$(call compile,fuzz,-DCMAKE_C_COMPILER=clang -DPULLARM_TESTS=ON -DPULLARM_FUZZ=ON \
	    -DPULLARM_SANITIZE=address$(COMMA)undefined) --target $(TARGETS:%=fuzz_%)
	sh scripts/fuzz.sh $(FUZZ_SECONDS) $(TARGETS)

bench: develop $(VENV)/installed-bench
	@sh scripts/packages.sh bench
	$(BIN)/python -m bench $(SUITES)

wheel:
	@sh scripts/packages.sh build wheel
	sh scripts/wheel.sh $(WHEEL_FLAGS)

clean:
	rm -rf build dist

COMMA := ,
