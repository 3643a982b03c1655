# Each target sets up all that it needs inside the checkout. docs/building.md has the details.
.PHONY: help demo test test-native test-packages test-emulated test-sanitized test-races test-stock
.PHONY: lint format bench gpu-bench package test-programs emulators environment
.NOTPARALLEL:
# A built-in rule would try to make the folder src/cpu/narrow from narrow.cpp.
.SUFFIXES:

BUILD := build/make
VENV := build/venv
PREFIX_UNDER_TEST := build/prefix
# Tests share the cores, so their idle threads must not spin.
CTEST = OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 .env/bin/ctest --output-on-failure --no-tests=error \
  --parallel $(JOBS)
JOBS ?= $(shell nproc)
TESTS = OMP_WAIT_POLICY=passive KMP_BLOCKTIME=0 $(BUILD)/tests/tilednn_tests --gtest_brief=1

export PATH := $(CURDIR)/$(VENV)/bin:$(CURDIR)/.env/bin:$(PATH)
export CXX := $(CURDIR)/.env/bin/g++
export CC := $(CURDIR)/.env/bin/gcc
export CMAKE_PREFIX_PATH := $(CURDIR)/.env
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export PYTHONNOUSERSITE := 1
# ccache spares test-packages a second compilation. It takes the project's own folders by their
# relative paths, which are the same in an unpacked sdist.
LAUNCHER := $(CURDIR)/.env/bin/ccache
export CCACHE_DIR := $(CURDIR)/build/ccache
export CCACHE_BASEDIR := $(CURDIR)/build:$(CURDIR)/include:$(CURDIR)/python:$(CURDIR)/src
export CCACHE_COMPILERCHECK := content
export CCACHE_DEPEND := 1
export CCACHE_MAXSIZE := 500M
# A file name reaches the shell as data, whatever characters it holds.
override IMAGE := $(value IMAGE)
export IMAGE

# Folders are listed too, so that removing a file counts as a change.
package_sources := CMakeLists.txt pyproject.toml environment.yml \
  $(shell find cmake include python src -name __pycache__ -prune -o -print)
cpp_sources := $(shell find examples include python src tests -regex '.*\.\(c\|h\|cpp\|hpp\)')

help:
	@echo "make demo [IMAGE=photo.jpg]  classify a photograph with and without tileDNN"
	@echo "make test                    run every test but the last two below"
	@echo "make test-native             run only the C++ and Python tests on this CPU"
	@echo "make test-packages           only try the wheel and the CMake install, from the sdist"
	@echo "make test-emulated           run only those on emulated Arm and x86 CPUs"
	@echo "make test-sanitized          run only a share of the C++ tests, under AddressSanitizer and UBSan"
	@echo "make test-races              run the tests of threads under ThreadSanitizer"
	@echo "make test-stock              run a million random problems here and on stock oneDNN"
	@echo "make bench [ARGS=...]        compare with stock oneDNN; ARGS go to tilednn-bench"
	@echo "make gpu-bench [ARGS=...]    compare the GPU engine with CLBlast"
	@echo "make lint                    check formatting, C++ and Python"
	@echo "make format                  format the C++ and Python sources"

demo: package
	@echo "==> Running the demo"
	@$(VENV)/bin/python examples/classify.py $${IMAGE:+-- "$$IMAGE"}

bench: package
	@echo "==> Comparing with stock oneDNN"
	@$(VENV)/bin/tilednn-bench $(ARGS)

gpu-bench: package
	@echo "==> Comparing the GPU engine with CLBlast"
	@TILEDNN_OPENCL_DEVICES=all $(VENV)/bin/python -m tilednn.bench.gpu $(ARGS)

test: test-native test-packages test-sanitized
# An Arm machine tests its own kernels natively, and has no others.
ifeq ($(shell uname -m),x86_64)
test: test-emulated
endif

test-native: test-programs
	@echo "==> Running the C++ tests"
	@$(CTEST) --test-dir $(BUILD) --label-exclude emulated
	@echo "==> Installing into $(PREFIX_UNDER_TEST)"
	@rm -rf $(PREFIX_UNDER_TEST)
	@.env/bin/cmake --install $(BUILD) --prefix "$(CURDIR)/$(PREFIX_UNDER_TEST)" >/dev/null
	@echo "==> Running the Python and ABI tests"
	@$(VENV)/bin/python -m pip install --quiet --root-user-action=ignore --group test
	@TILEDNN_PREFIX="$(CURDIR)/$(PREFIX_UNDER_TEST)" $(VENV)/bin/python -m pytest tests

test-packages: package
	@PYTHON=.env/bin/python CMAKE_GENERATOR=Ninja CMAKE_CXX_COMPILER_LAUNCHER="$(LAUNCHER)" \
	  scripts/try-packages wheel install

test-emulated: test-programs emulators
	@echo "==> Running the C++ tests on emulated x86 CPUs"
	@$(CTEST) --test-dir $(BUILD) --label-regex emulated
	@echo "==> Building the library and the C++ tests for Arm"
	@.env/bin/cmake --preset aarch64 --log-level=WARNING -Wno-deprecated
	@.env/bin/cmake --build --preset aarch64
	@echo "==> Running the C++ tests on an emulated Arm CPU"
	@$(CTEST) --preset aarch64

# Both preload an instrumented library into the usual test program.
test-sanitized: test-programs
	@echo "==> Building the library with AddressSanitizer and UBSan"
	@.env/bin/cmake --preset asan --log-level=WARNING
	@.env/bin/cmake --build build/asan
	@echo "==> Running the C++ tests on it"
	@seq 0 $$(($(JOBS) - 1)) | xargs -P $(JOBS) -I % env GTEST_TOTAL_SHARDS=$(JOBS) GTEST_SHARD_INDEX=% \
	  LD_PRELOAD=.env/lib/libasan.so:build/asan/lib/libdnnl.so.3 \
	  ASAN_OPTIONS=allocator_may_return_null=1 LSAN_OPTIONS=suppressions=tests/leaks.supp \
	  UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	  TILEDNN_TEST_CASES=$${TILEDNN_TEST_CASES:-0.05} $(TESTS)

# Archer, which conda-forge renames, tells ThreadSanitizer how LLVM's OpenMP runtime synchronises.
test-races: test-programs
	@echo "==> Building the library with ThreadSanitizer"
	@.env/bin/cmake --preset tsan --log-level=WARNING
	@.env/bin/cmake --build build/tsan
	@echo "==> Running the tests of threads on it"
	@LD_PRELOAD=.env/lib/libtsan.so:build/tsan/lib/libdnnl.so.3 \
	  OMP_TOOL_LIBRARIES=.env/lib/libarcher.so.bak TSAN_OPTIONS=suppressions=tests/races.supp \
	  $(TESTS) --gtest_filter='*Thread*:ManyCores.*'

test-stock: test-programs
	@echo "==> Running random problems on tileDNN and on stock oneDNN"
	@TILEDNN_TEST_STOCK=.env/lib/libdnnl.so.3 TILEDNN_TEST_CASES=$${TILEDNN_TEST_CASES:-100} \
	  $(TESTS) --gtest_filter='Stock.*:StockResults.*'

# conda-forge has neither Oclgrind nor a qemu for x86.
test-programs: package
	@command -v oclgrind >/dev/null || scripts/unpack.sh .tools/oclgrind oclgrind
	@echo "==> Building the C++ tests"
	@.env/bin/cmake $(BUILD) --log-level=WARNING
	@.env/bin/cmake --build $(BUILD)

# The cross compiler must be whole, so the patterns add any parts of it that are installed.
emulators:
	@scripts/unpack.sh build/emulation qemu-user g++-aarch64-linux-gnu googletest \
	  '~i~naarch64-linux-gnu' '~i~narm64-cross'

lint: environment
	@echo "==> Checking the formatting"
	@.env/bin/clang-format --dry-run --Werror $(cpp_sources)
	@.env/bin/ruff format --check
	@echo "==> Checking the Python"
	@.env/bin/ruff check
	@.env/bin/mypy
	@$(MAKE) --no-print-directory build/lint/passed

format: environment
	@.env/bin/clang-format -i $(cpp_sources)
	@.env/bin/ruff format

environment:
	@scripts/environment.sh

package: $(VENV)/installed

# pip drives the one build, so that the tests use the package as its users get it.
$(VENV)/installed: $(package_sources) | environment
	@echo "==> Building tileDNN and its Python package (a few minutes the first time)"
	@.env/bin/python -m venv --system-site-packages --without-pip $(VENV)
	@$(VENV)/bin/python -m pip install . --verbose --no-build-isolation --no-deps --no-index \
	  --root-user-action=ignore -Cbuild-dir=$(BUILD) -Ccmake.define.TILEDNN_TESTS=ON \
	  -Ccmake.define.CMAKE_CXX_COMPILER_LAUNCHER="$(LAUNCHER)"
	@touch $@

# The kernels are the same source for every instruction set, so one set is checked.
# CMake leaves out .env/include, which conda's g++ searches unasked and clang-tidy does not.
build/lint/passed: $(cpp_sources) .clang-tidy environment.yml
	@echo "==> Checking the C++ with clang-tidy"
	@.env/bin/cmake --preset dev -B $(@D) --log-level=WARNING -DTILEDNN_PYTHON=ON \
	  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DPython_EXECUTABLE="$(CURDIR)/.env/bin/python"
	@.env/bin/cmake --build $(@D) --target tilednn_gpu_kernels
	@.env/bin/python .env/bin/run-clang-tidy -p $(@D) -j $(JOBS) -quiet -source-filter '(?!.*/\.env/)' \
	  -extra-arg="-isystem$(CURDIR)/.env/include"
	@.env/bin/clang-tidy --quiet examples/*.cpp examples/older/time_adapters/main.cpp -- -std=c++17 -Iinclude
	@.env/bin/clang-tidy --quiet examples/*.c -- -std=c99 -Iinclude
	@for interface in mkldnn-1 mkldnn-0 mkl-2017; do \
	  .env/bin/clang-tidy --quiet $$(find examples/older -name "$$interface*.cpp") \
	    -- -std=c++17 -Iinclude -Iinclude/$$interface || exit; \
	done
	@touch $@
