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

$(BUILD)/bin/fuzz_%: $(addprefix $(BUILD)/obj/tests/fuzz/,fuzz_%.o folder.o mutator.o promises.o) \
		$(BUILD)/obj/client/cli/edit_file.o $(BUILD)/lib/liblumel.a
	@mkdir -p $(@D)
	$(LINK) -Wl,--wrap=file_read,--wrap=file_is_regular,--wrap=file_exists $^ $(CLIENT_LIBS) -o $@
