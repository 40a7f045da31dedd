# For `make soak`: options for tests/service/soak.py.
SOAK ?=
TSAN := $(BUILD)/tsan
FAULTY_DRIVER := $(BUILD)/tests/faulty_driver.so

.PHONY: test-service test-tsan soak

$(FAULTY_DRIVER): $(BUILD)/obj/tests/service/faulty_driver.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@

## test the daemon's limits, eviction, device faults, signals and systemd units, with a short soak
test-service: setup
	@.ci/install-packages systemd
	+@$(SUBMAKE) all $(FAULTY_DRIVER)
	$(PYTEST) tests/service

## run the tests that cross the daemon's threads under ThreadSanitizer
test-tsan: setup
	+@$(SUBMAKE) BUILD=$(TSAN) CFLAGS='-O1 -g -fsanitize=thread' $(TSAN)/bin/lumeld
	TSAN_OPTIONS='halt_on_error=1 suppressions=$(CURDIR)/tests/service/tsan.suppressions' \
		LUMEL_BUILD=$(abspath $(TSAN)) $(PYTHON) -m pytest -q -p no:cacheprovider -m threads tests/service

## send 20,000 edits from 8 clients, and check the light, memory, status latency and idle CPU; then 50,000 departures
soak: setup
	+@$(SUBMAKE) all
	LUMEL_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -B tests/service/soak.py $(SOAK)
	LUMEL_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) -B tests/service/departures.py 50000
