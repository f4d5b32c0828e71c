# Short names for everyday jobs. The build itself is CMake's: see CMakePresets.json.

MODEL ?= sentence-transformers/all-MiniLM-L6-v2
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

TOOLS := .tools/python/bin
VULKAN := scripts/with-vulkan
# Lavapipe compiles slowly. So `make test` forces every variant on the quick cases, and the further
# cases and devices get the library's own choice. Its subgroups of 4 compile the fastest.
CHECK_VULKAN := $(VULKAN) --or-skip build/treadle check --device vulkan --variant default
PYTEST := $(VULKAN) $(TOOLS)/python -m pytest -q
SOURCES = find $(wildcard include src python tests examples bench) -name
FORMATTED = $(SOURCES) '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.hpp'

.NOTPARALLEL:
.PHONY: all run test test-slow test-sanitize test-threads test-neon test-metal test-old-tools
.PHONY: test-fuzz fuzz fuzzers lint format abi
.PHONY: quick-c quick-pytest slow-pytest slow-check slow-devices lint-c lint-scripts
.PHONY: setup setup-test setup-slow setup-neon setup-metal setup-old setup-fuzz setup-lint clean help

all: build/CMakeCache.txt ## build build/treadle and the library for Python, installing nothing
	cmake --build build -j $(JOBS)

run: setup all ## get what is missing, build, and compare a few texts
	build/treadle embed -m $(MODEL) --similarity \
	    "A cat is asleep on the sofa." "The kitten naps on the couch." \
	    "Interest rates rose again." "The central bank made loans dearer."

test: setup-test all quick-c quick-pytest ## get what is missing, and run the quick tests

quick-c:
	scripts/run-ctest build -j $(JOBS)

quick-pytest:
	$(PYTEST) -m "not slow"

# Each of these keeps one processor busy, so they run side by side.
SLOW_PARTS := slow-pytest slow-check slow-devices

test-slow: setup-test setup-slow all ## real models, the full check, and devices with other features
	printf '%s\n' $(SLOW_PARTS) | xargs -n 1 -P $(JOBS) $(MAKE) --no-print-directory

slow-check:
	$(CHECK_VULKAN)

# With 512-bit vectors, the compiler of lavapipe 26.2 crashes on matrices.
slow-devices:
	build/treadle check --device cpu --variant default --without avx2
	LP_NATIVE_VECTOR_WIDTH=128 $(CHECK_VULKAN) --quick --without subgroups
	LP_NATIVE_VECTOR_WIDTH=512 $(CHECK_VULKAN) --quick --without coopmat

slow-pytest:
	$(PYTEST) -m slow

test-sanitize: setup-test ## the C tests and the program's tests under ASan and UBSan
	cmake --preset sanitize
	cmake --build build/sanitize -j $(JOBS)
	scripts/run-ctest build/sanitize -j $(JOBS)
	TREADLE=build/sanitize/treadle $(PYTEST) -m "not slow" tests/cli tests/server tests/faults \
	    -k "not turn_on_vulkan"

test-threads: setup-test ## the server's tests, with a short soak, under ThreadSanitizer
	cmake --preset threads
	cmake --build build/threads -j $(JOBS) --target treadle-program
	TREADLE=build/threads/treadle TREADLE_SOAK_SECONDS=5 $(PYTEST) tests/server

fuzzers: setup-fuzz
	cmake --preset fuzz
	cmake --build build/fuzz -j $(JOBS) --target fuzzers

test-fuzz: fuzzers ## a short seeded run of each fuzzer, under ASan and UBSan
	ctest --test-dir build/fuzz/tests/fuzz -j $(JOBS) --output-on-failure --no-tests=error

fuzz: fuzzers ## run the fuzzers named in FUZZ (all) for FUZZ_SECONDS (600) each
	mkdir -p $(FUZZ:%=build/fuzz/corpus/%)
	cd build/fuzz && printf '%s\n' $(FUZZ) | xargs -P $(JOBS) -I NAME \
	    tests/fuzz/fuzz_NAME -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=NAME- corpus/NAME

test-neon: setup-neon ## the CPU's kernels for 64-bit Arm, cross-compiled and run under qemu-user
	cmake -S tests/neon -B build/neon -G Ninja
	cmake --build build/neon -j $(JOBS)
	qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu build/neon/check_neon

test-metal: setup-metal all ## the Metal back end in a simulation, and the library built for macOS
	cmake --build build -j $(JOBS) --target metal-tests
	VK_DRIVER_FILES=/dev/null ctest --test-dir build/tests/metal -C Metal -j $(JOBS) \
	    --output-on-failure --no-tests=error
	cmake -S tests/metal/macos -B build/macos -G Ninja
	cmake --build build/macos -j $(JOBS)

test-old-tools: setup-old ## the Vulkan tests with Debian 12's own shader compiler and lavapipe
	.ci/old-tools

lint: setup-lint all lint-scripts lint-c ## check formatting; clang-tidy, ruff, mypy and shellcheck

lint-c:
	$(FORMATTED) | xargs clang-format --dry-run --Werror
	$(SOURCES) '*.c' | xargs -n 4 -P $(JOBS) clang-tidy -p build --quiet

lint-scripts:
	$(TOOLS)/ruff format --check
	$(TOOLS)/ruff check
	$(TOOLS)/mypy bench examples python/treadle scripts src/text/make_tables.py
	shellcheck .ci/* scripts/setup scripts/run-ctest $(VULKAN)

format: setup-lint ## format all C and Python
	$(FORMATTED) | xargs clang-format -i
	$(TOOLS)/ruff check --select I --fix
	$(TOOLS)/ruff format

abi: all ## add what is new in the stable headers to tests/package/abi.txt
	python3 scripts/abi.py build

setup: ## get what the build needs
	@scripts/setup build

setup-test setup-slow setup-neon setup-metal setup-old setup-fuzz setup-lint:
	@scripts/setup build $(@:setup-%=%)

clean: ## remove build/
	rm -rf build

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build/CMakeCache.txt:
	@cmake --preset default || { rm -f $@; echo "'make setup' gets what is missing." >&2; exit 1; }
