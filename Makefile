# `make` only builds. `make help` lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
# Debian's own Python, which sees the packages that `make setup` installs.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
INCLUDES := -I. -Ilib -Iclient/include -D_POSIX_C_SOURCE=200809L
COMPILE = $(CC) -std=c17 -fPIC -fno-math-errno $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

# msgpack-c renamed its package in version 6.
MSGPACK_LIBS = $(shell pkg-config --libs msgpack-c 2>/dev/null || pkg-config --libs msgpack)
COMMON_LIBS = -luv -lnng $(MSGPACK_LIBS) -lxxhash -lm -pthread
CLIENT_LIBS = -ljansson -lstb -ltinyexr $(COMMON_LIBS)
DAEMON_LIBS = -lOpenCL $(COMMON_LIBS)
# The same choice as in tests/embree.h.
EMBREE_LIBS = -lembree$(if $(shell $(CC) $(CPPFLAGS) -M tests/embree.h | grep embree4/),4,3)
TEST_LIBS = $(EMBREE_LIBS) $(CLIENT_LIBS) $(DAEMON_LIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
COMMON := $(call objects,lib/base lib/scene lib/atlas lib/runtime protocol)
BAKER := $(call objects,lib/bvh lib/device lib/bake) $(BUILD)/obj/kernels.o
CLIENT := $(call objects,lib/formats lib/picture client/lib)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/bin/lumel $(BUILD)/bin/lumeld $(BUILD)/lib/liblumel.a $(BUILD)/lib/liblumel_runtime.a

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/kernels.c: kernels/embed $(wildcard kernels/*.h kernels/*.cl) lib/runtime/probe_formulas.h
	@mkdir -p $(@D)
	kernels/embed kernels/program.cl >$@

$(BUILD)/obj/kernels.o: $(BUILD)/obj/kernels.c
	$(COMPILE) -c $< -o $@

$(BUILD)/lib/liblumel.a: $(CLIENT) $(COMMON)
$(BUILD)/obj/baker.a: $(BAKER) $(COMMON)
$(BUILD)/lib/liblumel_runtime.a: $(call objects,lib/runtime)
$(BUILD)/lib/liblumel.a $(BUILD)/lib/liblumel_runtime.a $(BUILD)/obj/baker.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/bin/lumel: $(call objects,client/cli) $(BUILD)/lib/liblumel.a
	@mkdir -p $(@D)
	$(LINK) $^ $(CLIENT_LIBS) -o $@

$(BUILD)/bin/lumeld: $(call objects,daemon) $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(DAEMON_LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/tests/unit/main.o $(BUILD)/lib/liblumel.a $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(shell pkg-config --libs check) $(TEST_LIBS) -o $@

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/lib/liblumel.a $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
