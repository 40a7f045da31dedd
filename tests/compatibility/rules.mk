# What released versions left behind. `make test` checks that this one still takes it.

$(BUILD)/obj/tests/compatibility/%.o $(BUILD)/tidy/tests/compatibility/%.passed: INCLUDES += -Ilib/runtime

.PHONY: fixtures

## write this version's compatibility fixtures into tests/compatibility/releases
fixtures: setup
	+@$(SUBMAKE) all
	LUMEL_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) tests/compatibility/make_fixtures.py \
		tests/compatibility/releases/$(VERSION) $(HEADERS)
