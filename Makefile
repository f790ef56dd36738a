# make          build/isobit and build/libisobit.so
# make demo     renders build/demo.png
# make test     every test; ONLY=REGEX picks some by name
# make test-gpu the checks of every GPU back end present, which tools/test-gpu also runs on a copied build
# make test-sanitized, make fuzz-parsers   the same code under sanitizers; see docs/testing.md
# make test-aarch64   a cross build, whose unit tests and cases run under qemu
# make unit-X   builds and runs tests/unit/X.c alone
# make bench    the workloads and algorithms beside the peers; for the other bench- targets, see docs/performance.md
# make lint     formatting, static analysis, the order of includes and the editors' grammars
# make format   rewrites the sources in the project's format
# On Debian and Ubuntu each installs the packages that it lacks, unless INSTALL_PACKAGES=no.

BUILD ?= build
JOBS ?= $(shell nproc)
INSTALL_PACKAGES ?= yes
PEERS_VENV ?= $(BUILD)/peers
SANITIZERS ?= address,undefined
PARSERS ?= field grid npy state param
FUZZ_SECONDS ?= 40

comma = ,
SANITIZED = $(BUILD)/$(subst $(comma),-,$(SANITIZERS))
AARCH64 = $(abspath $(BUILD))/aarch64
NINJA = ninja -C $(BUILD) -j $(JOBS)
VENV = $(BUILD)/venv
C_FILES = $(shell find $(wildcard src include python tests bench examples) -name '*.[ch]')
BUILT_C_FILES = $(filter src/%.c python/%.c tests/unit/%.c,$(C_FILES))
OTHER_C_FILES = $(filter-out $(BUILT_C_FILES) %.h,$(C_FILES))
TIDY = clang-tidy-19 --quiet --extra-arg=-fno-caret-diagnostics

.PHONY: all demo test test-gpu bench bench-programs bench-algorithms bench-gpu bench-docs lint format clean configured
.PHONY: test-aarch64 test-sanitized fuzz-parsers sanitized
.NOTPARALLEL:

all: configured
	@$(NINJA)

demo: all
	$(BUILD)/isobit run examples/demo.esn --out $(BUILD)/demo.png

test: packages-test configured
	@cmake -B $(BUILD) --log-level=WARNING >/dev/null # finds the tools that were just installed
	@$(NINJA) all tests
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure $(if $(ONLY),-R '$(ONLY)')

test-gpu: packages-test configured
	@cmake -B $(BUILD) --log-level=WARNING >/dev/null
	@$(NINJA) all unit_gpu_ops unit_gpu_math
	@tools/test-gpu $(BUILD)

# A finding must not end with status 1, which tests take for a refusal. OpenCL is hidden, because its drivers leak.
test-sanitized fuzz-parsers: export UBSAN_OPTIONS ?= halt_on_error=1:print_stacktrace=1:exitcode=66
test-sanitized: export ASAN_OPTIONS ?= exitcode=66
test-sanitized: export OCL_ICD_VENDORS = none
test-sanitized: ONLY ?= ^unit/|^cases/.*/(interp|cpu-2)$$|^cli/
test-sanitized: sanitized
	@ninja -C $(SANITIZED) -j $(JOBS) isobit units
	@ctest --test-dir $(SANITIZED) -j $(JOBS) --output-on-failure -R '$(ONLY)' -E '^unit/gpu_(ops|math)'

fuzz-parsers: sanitized
	@ninja -C $(SANITIZED) -j $(JOBS) parsers
	@/usr/bin/python3 tests/parsers/seeds.py $(SANITIZED)/corpus
	@for parser in $(PARSERS); do \
	    ISOBIT_PARSER=$$parser $(SANITIZED)/parsers -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=20 \
	        -verbosity=0 -print_final_stats=1 -artifact_prefix=$(SANITIZED)/$$parser- $(SANITIZED)/corpus/$$parser \
	        || exit; \
	done

sanitized: packages-build packages-test packages-sanitize
	@cmake -B $(SANITIZED) -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-19 -DSANITIZERS=$(SANITIZERS) >/dev/null

test-aarch64: export ISOBIT_TEST_COMMAND = $(AARCH64)/emulated
test-aarch64: export ISOBIT_PACKAGES = $(abspath packages)
test-aarch64: ONLY ?= ^unit/|^cases/.*/(interp|cpu-2)$$
test-aarch64: packages-build packages-aarch64 $(AARCH64)/root
	@cmake -B $(AARCH64) -G Ninja --log-level=WARNING --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT=$(AARCH64)/root >/dev/null
	@ninja -C $(AARCH64) -j $(JOBS) isobit units
	@ctest --test-dir $(AARCH64) -j $(JOBS) --output-on-failure -R '$(ONLY)' -E '^unit/gpu_(ops|math)'

$(AARCH64)/root:
	tools/unpack-aarch64 $@.partial
	@mv $@.partial $@

unit-%: configured
	@$(NINJA) unit_$*
	@ISOBIT_CACHE=$(abspath $(BUILD))/cache ISOBIT_VERIFY=1 $(BUILD)/unit/$*

bench: SUITE = workloads
bench: PEERS ?= isobit numba jax torch warp c ispc halide library floor
bench-programs: SUITE = programs
bench-programs: PEERS ?= isobit c
bench-algorithms: SUITE = algorithms
bench-algorithms: PEERS ?= isobit c library
bench bench-programs bench-algorithms: packages-test configured
	@cmake -B $(BUILD) --log-level=WARNING >/dev/null # finds the headers that the Python package needs
	@$(NINJA)
	@bench/install-peers $(PEERS_VENV) $(PEERS)
	@mkdir -p $(BUILD)/bench
	@PYTHONPATH=$(abspath $(BUILD))/python $(PEERS_VENV)/bin/python bench/run.py $(SUITE) --peers $(PEERS) \
	    $(if $(ONLY),--only $(ONLY)) --command $(BUILD)/isobit --cache $(BUILD)/bench/cache \
	    --json $(BUILD)/bench/$(SUITE).json $(OPTIONS)
	$(if $(filter bench,$@$(strip $(ONLY)$(OPTIONS))),@$(MAKE) --no-print-directory bench-algorithms PEERS="isobit c library")
	$(if $(and $(filter bench,$@$(strip $(ONLY)$(OPTIONS))),$(shell command -v nvidia-smi)),@$(MAKE) --no-print-directory bench-gpu PEERS=)

# PYTHON must have PyTorch, JAX and CuPy for CUDA.
bench-gpu: PYTHON ?= python3
bench-gpu: packages-test configured
	@cmake -B $(BUILD) --log-level=WARNING >/dev/null
	@$(NINJA)
	@mkdir -p $(BUILD)/bench
	@PYTHONPATH=$(abspath $(BUILD))/python $(PYTHON) bench/run.py gpu $(if $(PEERS),--peers $(PEERS)) \
	    $(if $(ONLY),--only $(ONLY)) --rounds 3 --threads $(JOBS) --cache $(BUILD)/bench/cache \
	    --json $(BUILD)/bench/gpu.json $(OPTIONS)

bench-docs:
	@bench/install-peers $(PEERS_VENV) matplotlib
	$(PEERS_VENV)/bin/python bench/publish.py $(wildcard $(BUILD)/bench/*.json)

lint: packages-test packages-lint configured $(VENV)/installed
	@$(NINJA) build.ninja
	@clang-format-19 --dry-run --Werror $(C_FILES)
	$(VENV)/bin/python tools/check_layers.py
	$(VENV)/bin/python tools/check_grammars.py
	$(VENV)/bin/ruff check --quiet
	$(VENV)/bin/ruff format --quiet --diff
	$(VENV)/bin/mypy
	printf '%s\n' $(BUILT_C_FILES) | xargs -P $(JOBS) -I {} $(TIDY) -p $(BUILD) {}
	printf '%s\n' $(OTHER_C_FILES) | xargs -P $(JOBS) -I {} $(TIDY) {} -- -march=haswell -D_GNU_SOURCE -Iinclude -Isrc

format: packages-lint $(VENV)/installed
	@clang-format-19 -i $(C_FILES)
	@$(VENV)/bin/ruff format --quiet

clean:
	rm -rf $(BUILD)

configured: packages-build
	@test -f $(BUILD)/build.ninja || cmake -B $(BUILD) -G Ninja

packages-%:
	@test $(INSTALL_PACKAGES) = no || tools/install-packages $*

$(VENV)/installed: tools/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
