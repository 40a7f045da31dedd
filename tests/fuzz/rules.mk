# The fuzzers. docs/testing.md describes them.

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
# Not pointer-overflow: clang counts the end of an empty array, NULL + 0, as one.
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all
FUZZ = LUMEL_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) tests/fuzz/run.py $(FUZZERS)

.PHONY: fuzz test-fuzz fuzzers

## run each of FUZZERS for FUZZ_SECONDS (600) of processor time
fuzz: fuzzers
	$(FUZZ) --seconds $(FUZZ_SECONDS)

## run each fuzzer briefly, from a fixed seed
test-fuzz: fuzzers
	$(FUZZ) --runs 2000

fuzzers: setup
	@.ci/install-packages clang libclang-rt-dev
	+@$(SUBMAKE) $(BUILD)/bin/lumel $(BUILD)/bin/lumeld
	+@$(SUBMAKE) BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_FLAGS)' WERROR= $(FUZZERS:%=$(BUILD)/fuzz/bin/fuzz_%)

# Each --wrap sends a function's callers to a stand-in, in folder.c, inner_daemon.c or fuzz_checkpoints.c.
FUZZ_SUPPORT := $(addprefix $(BUILD)/obj/,tests/fuzz/folder.o tests/fuzz/mutator.o tests/fuzz/promises.o)
FUZZ_LINK = $(LINK) -fsanitize-link-c++-runtime -Wl,--wrap=file_read,--wrap=file_is_regular,--wrap=file_exists

$(BUILD)/bin/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(FUZZ_SUPPORT) \
		$(addprefix $(BUILD)/obj/client/cli/,edit_file.o edit_line.o) $(BUILD)/lib/liblumel.a
	@mkdir -p $(@D)
	$(FUZZ_LINK) $(filter %.o,$^) $(filter %.a,$^) $(CLIENT_LIBS) -o $@

$(BUILD)/bin/fuzz_messages: $(addprefix $(BUILD)/obj/tests/fuzz/,fuzz_messages.o inner_daemon.o) $(FUZZ_SUPPORT) \
		$(BUILD)/obj/daemon.a $(BUILD)/lib/liblumel.a $(BUILD)/obj/baker.a
	@mkdir -p $(@D)
	$(FUZZ_LINK) -Wl,--wrap=job_set_scene $^ $(CLIENT_LIBS) $(DAEMON_LIBS) -o $@

$(BUILD)/bin/fuzz_shards: $(addprefix $(BUILD)/obj/client/farm/,plan.o shard_folder.o shard_set.o)
$(BUILD)/bin/fuzz_config: $(addprefix $(BUILD)/obj/daemon/common/,log.o options.o)
$(BUILD)/bin/fuzz_checkpoints: $(BUILD)/obj/daemon/common/log.o \
	$(addprefix $(BUILD)/obj/daemon/store/,checkpoint_file.o checkpoint_restore.o state_folder.o)
$(BUILD)/bin/fuzz_checkpoints: FUZZ_LINK += -Wl,--wrap=fsync
