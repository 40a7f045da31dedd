# `make` only builds. `make help` lists the other targets.

BUILD ?= build
# For `make install` and `make uninstall`, which also take DESTDIR.
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
# Debian's own Python, which sees the packages that `make setup` installs.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
# Compilers at once, in the targets that build for themselves.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# For `make bench`: the folder with scenes/, references/, tools/ and peers/, and options for tests/bench/run.py.
SHARED ?= ../shared
BENCH ?=

PACKAGES := gcc g++ libc6-dev pkg-config python3 libuv1-dev libnng-dev libmsgpack-dev libxxhash-dev libjansson-dev \
	libzstd-dev libsqlite3-dev libssl-dev libstb-dev libopenexr-dev libwebp-dev libmeshoptimizer-dev libassimp-dev \
	libpng-dev ocl-icd-opencl-dev pocl-opencl-icd
TEST_PACKAGES := check libembree-dev python3-pytest python3-pytest-xdist python3-numpy python3-msgpack \
	python3-openimageio gltfpack draco
LINT_PACKAGES := clang-format clang-tidy flake8 mypy shellcheck
# Node.js and Chromium often come from elsewhere.
unless_on_path = $(foreach program,$(1),$(if $(shell command -v $(program)),,$(program)))

VERSION := $(shell sed -n 's/.*RELEASE_VERSION "\(.*\)"/\1/p' lib/base/version.h)
SOVERSION := $(firstword $(subst ., ,$(VERSION)))
# Each shared library is a file, the link that the loader looks for, and the link that the linker looks for.
LIBRARIES := $(foreach name,lib/liblumel lib/liblumel_runtime,$(name).so.$(VERSION) $(name).so.$(SOVERSION) $(name).so) \
	lib/liblumel_runtime.a

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
INCLUDES := -I. -Ilib -Iclient/include -D_POSIX_C_SOURCE=200809L
COMPILE = $(CC) -std=c17 -fPIC -fno-math-errno $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP
# The one C++ file calls OpenEXR, whose headers are not held to these warnings.
CXX_OPTIONS = -std=c++17 $(INCLUDES) $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I OpenEXR)) $(CPPFLAGS)
COMPILE_CXX = $(CC) -x c++ -fPIC $(filter-out %-prototypes,$(WARNINGS)) $(CXX_OPTIONS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# msgpack-c renamed its package in version 6.
MSGPACK_LIBS = $(shell pkg-config --libs msgpack-c 2>/dev/null || pkg-config --libs msgpack)
OPENEXR_LIBS = $(shell pkg-config --libs OpenEXR) -lstdc++
COMMON_LIBS = -luv -lnng $(MSGPACK_LIBS) -lxxhash -lzstd -lm -pthread
CLIENT_LIBS = -ljansson -lstb -lpng -lwebp $(OPENEXR_LIBS) -lmeshoptimizer $(COMMON_LIBS)
DAEMON_LIBS = -lOpenCL -lsqlite3 $(COMMON_LIBS)
# The same choice as in tests/embree.h.
EMBREE_LIBS = -lembree$(if $(shell $(CC) $(CPPFLAGS) -M tests/embree.h | grep embree4/),4,3)
TEST_LIBS = $(EMBREE_LIBS) $(CLIENT_LIBS) $(DAEMON_LIBS)

# The objects of every source in these folders and the folders inside them.
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(sort $(shell find $(1) -name '*.c' -o -name '*.cpp'))))
COMMON := $(call objects,lib/base lib/scene lib/atlas lib/runtime lib/transport protocol)
BAKER := $(call objects,lib/bvh lib/device lib/bake) $(BUILD)/obj/kernels.o
CLIENT := $(call objects,lib/formats lib/picture lib/engines client/lib)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))

sources = $(shell find $(wildcard .ci client daemon kernels lib protocol systemd tests) -type f ! -name '*.pyc' \
	! -path 'tests/compatibility/releases/*' $(1) | sort)
scripts = $(shell grep -lE '^.!/.*[/ ]$(1)$$' $(call sources,! -name '*.*'))
C_FILES = $(filter %.c %.cpp %.h %.cl,$(call sources))
PYTHON_FILES = $(filter %.py,$(call sources)) $(call scripts,python3)
BENCH_PROGRAMS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*.c))
NODE := $(BUILD)/node
PYTEST = LUMEL_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -p no:cacheprovider
# A second make, which starts only once the packages are there.
SUBMAKE = $(MAKE) --no-print-directory -s -j$(JOBS)

# What `make install` copies: files or folders under $(BUILD), which go to the same place under $(PREFIX).
INSTALLED := bin/lumel bin/lumeld bin/lumel-import $(LIBRARIES)
# The recipe for a file that names the prefix. Its rule has the template first, then $(BUILD)/prefix.
CONFIGURE = mkdir -p $(@D) && sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@VERSION@|$(VERSION)|g' $< >$@

.PHONY: all setup setup-build demo test test-unit test-e2e test-three lint tidy format bench bench-pack clean help always
.DEFAULT_GOAL := all
.SECONDARY:
.DELETE_ON_ERROR:

## build lumel, lumeld, the libraries and the examples
all: $(BUILD)/bin/lumel $(BUILD)/bin/lumeld $(BUILD)/bin/lumel-import $(BUILD)/lib/liblumel.a \
	$(addprefix $(BUILD)/,$(LIBRARIES)) $(BUILD)/examples/live_edit $(BUILD)/examples/corridor

# Rewritten only when the prefix differs, so that what names it is made again.
$(BUILD)/prefix: always
	@mkdir -p $(@D)
	@echo '$(PREFIX)' | cmp -s - $@ || echo '$(PREFIX)' >$@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(COMPILE_CXX) -c $< -o $@

$(BUILD)/obj/kernels.c: kernels/embed $(wildcard kernels/*.h kernels/*.cl kernels/*/*) lib/runtime/probe_formulas.h
	@mkdir -p $(@D)
	kernels/embed kernels/program.cl >$@

$(BUILD)/obj/kernels.o: $(BUILD)/obj/kernels.c
	$(COMPILE) -c $< -o $@

$(BUILD)/lib/liblumel.a: $(CLIENT) $(COMMON)
$(BUILD)/obj/baker.a: $(BAKER) $(COMMON)
$(BUILD)/obj/daemon.a: $(filter-out %/main.o,$(call objects,daemon))
$(BUILD)/lib/liblumel_runtime.a: $(call objects,lib/runtime)
$(BUILD)/lib/liblumel.a $(BUILD)/lib/liblumel_runtime.a $(BUILD)/obj/baker.a $(BUILD)/obj/daemon.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

# They export the public names alone, so the inner ones cannot clash with a program's own.
LINK_SHARED = $(LINK) -shared -Wl,--no-undefined,-soname,$(@F:.$(VERSION)=.$(SOVERSION)),--version-script=$^

$(BUILD)/lib/liblumel.so.$(VERSION): client/lib/exports.map $(call objects,client/lib) $(COMMON)
	@mkdir -p $(@D)
	$(LINK_SHARED) -ljansson $(COMMON_LIBS) -o $@

$(BUILD)/lib/liblumel_runtime.so.$(VERSION): client/lib/exports.map $(call objects,lib/runtime)
	@mkdir -p $(@D)
	$(LINK_SHARED) -lm -o $@

$(BUILD)/lib/%.so.$(SOVERSION): $(BUILD)/lib/%.so.$(VERSION)
	ln -sf $(<F) $@

$(BUILD)/lib/%.so: $(BUILD)/lib/%.so.$(SOVERSION)
	ln -sf $(<F) $@

$(BUILD)/bin/lumel: $(call objects,client/cli client/farm) $(BUILD)/lib/liblumel.a
	@mkdir -p $(@D)
	$(LINK) $^ -lcrypto $(CLIENT_LIBS) -o $@

$(BUILD)/bin/lumel-import: $(call objects,client/import) $(BUILD)/lib/liblumel.a
	@mkdir -p $(@D)
	$(LINK) $^ -lassimp $(CLIENT_LIBS) -o $@

$(BUILD)/examples/%: $(BUILD)/obj/client/examples/%.o $(BUILD)/lib/liblumel.a
	@mkdir -p $(@D)
	$(LINK) $^ $(CLIENT_LIBS) -o $@

$(BUILD)/bin/lumeld: $(call objects,daemon) $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(DAEMON_LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/tests/unit/main.o $(BUILD)/obj/daemon.a \
		$(BUILD)/lib/liblumel.a $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(shell pkg-config --libs check) $(TEST_LIBS) -o $@

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/lib/liblumel.a $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) -o $@

$(BUILD)/tests/cascade_cases: $(BUILD)/obj/tests/three/cascade_cases.o $(BUILD)/obj/lib/base/maths.o \
		$(BUILD)/lib/liblumel_runtime.a
	@mkdir -p $(@D)
	$(LINK) $^ -lm -o $@

$(NODE)/package.json: .ci/package.json
	@.ci/install-packages $(call unless_on_path,npm)
	@mkdir -p $(@D)
	cp $< $@
	cd $(@D) && npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error

# It shares no file with the build, so that it can run beside one.
$(BUILD)/tidy/%.passed: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(INCLUDES) $(CPPFLAGS) -MM -MP -MT $@ -MF $(@:.passed=.d) $<
	clang-tidy --quiet $*.c -- -std=c17 $(INCLUDES) $(CPPFLAGS) -fno-caret-diagnostics
	@touch $@

$(BUILD)/tidy/%.passed: %.cpp %.h .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(CXX_OPTIONS) -fno-caret-diagnostics
	@touch $@

## install the missing packages (Debian or Ubuntu; as root, or with sudo)
setup:
	@.ci/install-packages $(PACKAGES) $(TEST_PACKAGES)

# Only those that it takes to build and run.
setup-build:
	@.ci/install-packages $(PACKAGES)

## bake a generated scene, edit it live and write a picture
demo: setup-build
	+@$(SUBMAKE) all
	client/examples/demo $(BUILD)

## run the unit tests, then the end-to-end and compatibility tests
test: test-unit test-e2e

test-unit: setup
	+@$(SUBMAKE) $(UNIT_TESTS) $(BENCH_PROGRAMS)
	@failed=0; for program in $(UNIT_TESTS); do $$program || failed=1; done; exit $$failed

# A test often leaves a core idle, so two files run at once.
test-e2e: setup
	+@$(SUBMAKE) all
	$(PYTEST) --numprocesses 2 --dist loadfile tests/e2e tests/compatibility

## test the three.js loader, probes and cascades in Chromium, and the files with the glTF validator
test-three: setup $(NODE)/package.json
	@.ci/install-packages $(call unless_on_path,chromium)
	+@$(SUBMAKE) all $(BUILD)/tests/cascade_cases
	$(PYTEST) tests/three

## check format and run the static analysers
lint: setup $(NODE)/package.json
	@.ci/install-packages $(LINT_PACKAGES)
	@clang-format --dry-run --Werror $(C_FILES)
	@.ci/check-includes
	@.ci/check-kernels
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@for file in $(filter-out tests/%,$(PYTHON_FILES)) tests/bench/run.py tests/bench/chart.py; do \
		$(PYTHON) -m mypy --strict --no-error-summary --cache-dir $(BUILD)/mypy $$file || exit; done
	@shellcheck $(call scripts,(ba)?sh)
	@cp .ci/eslint.config.mjs $(NODE)
	@$(NODE)/node_modules/.bin/eslint --config $(NODE)/eslint.config.mjs $(filter %.js,$(call sources))
	+@$(SUBMAKE) --keep-going tidy

tidy: $(patsubst %,$(BUILD)/tidy/%.passed,$(basename $(filter %.c %.cpp,$(C_FILES))))

## reformat the C and OpenCL sources
format:
	@clang-format -i $(C_FILES)

## measure speed and accuracy against the targets (BENCH=--help lists the sections)
bench: setup $(if $(filter --offline,$(BENCH)),,$(NODE)/package.json)
	@.ci/install-packages $(if $(filter --offline,$(BENCH)),,assimp-testmodels blender $(call unless_on_path,chromium))
	+@$(SUBMAKE) all $(BENCH_PROGRAMS)
	$(PYTHON) tests/bench/run.py --build $(BUILD) --shared $(SHARED) $(BENCH)

## gather the benchmark into build/pack, for a GPU host with no network
bench-pack: setup
	+@$(SUBMAKE) all $(BENCH_PROGRAMS)
	tests/bench/pack $(BUILD) $(SHARED) $(BUILD)/pack

## remove everything that was built
clean:
	rm -rf $(BUILD)

## list these targets
help:
	@awk -F: 'about {printf "make %-16s %s\n", $$1, about} {about = sub(/^## /, "") ? $$0 : ""}' Makefile $(FRAGMENTS)

# Each part keeps its own rules beside it. They may add to the lists above, and add prerequisites to any target.
FRAGMENTS := $(sort $(wildcard client/*/rules.mk systemd/rules.mk tests/*/rules.mk))
include $(FRAGMENTS)

-include $(shell find $(BUILD)/obj $(if $(filter tidy,$(MAKECMDGOALS)),$(BUILD)/tidy) -name '*.d' 2>/dev/null)
