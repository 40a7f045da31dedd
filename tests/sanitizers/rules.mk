# The tests under AddressSanitizer and UndefinedBehaviorSanitizer, and the kernels under Oclgrind.
# docs/testing.md describes them.

SANITIZED := $(BUILD)/sanitized
SANITIZER_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow \
	-fno-sanitize-recover=all
# A status that no test expects, not even of a command that must fail. The leak checker can crash on its own
# record of the thread-local data of libraries that were loaded late, as PoCL is.
ADDRESS_OPTIONS := exitcode=99:intercept_tls_get_addr=0
SANITIZER_OPTIONS := ASAN_OPTIONS=$(ADDRESS_OPTIONS) UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 CK_TIMEOUT_MULTIPLIER=10 \
	LSAN_OPTIONS=suppressions=$(abspath tests/sanitizers/leaks.txt):print_suppressions=0
# Python calls liblumel.so, whose sanitizer must be loaded first. plugin.py undoes this for other programs.
SANITIZER_PRELOAD = LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0:$(ADDRESS_OPTIONS)
SANITIZED_TESTS ?= tests/e2e

.PHONY: test-sanitized test-sanitized-unit test-sanitized-e2e test-oclgrind

## run the tests of host code under AddressSanitizer and UndefinedBehaviorSanitizer
test-sanitized: test-sanitized-unit test-sanitized-e2e

test-sanitized-unit:
	+@$(SANITIZER_OPTIONS) $(MAKE) --no-print-directory BUILD=$(SANITIZED) CFLAGS='$(SANITIZER_FLAGS)' WERROR= \
		BENCH_PROGRAMS= test-unit

test-sanitized-e2e: setup
	+@$(SUBMAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZER_FLAGS)' WERROR= all
	@$(SANITIZER_OPTIONS) $(SANITIZER_PRELOAD) PYTHONPATH=tests/sanitizers $(PYTEST:LUMEL_BUILD=%=LUMEL_BUILD=$(abspath $(SANITIZED))) \
		-p plugin -m 'not samples and not plain_build' $(SANITIZED_TESTS)

## run every kernel on a tiny scene in the Oclgrind simulator
test-oclgrind: setup
	@.ci/install-packages oclgrind
	+@$(SUBMAKE) all
	PYTHONPATH=tests/e2e $(PYTEST) tests/sanitizers
