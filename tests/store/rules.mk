.PHONY: test-store test-kills

FAULTY_DISK := $(BUILD)/tests/faulty_disk.so

$(FAULTY_DISK): $(BUILD)/obj/tests/store/faulty_disk.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@

## test --state: checkpoints, restarts, damage, and disks that are full, slow or failing
test-store: setup
	+@$(SUBMAKE) all $(FAULTY_DISK)
	$(PYTEST) tests/store --ignore tests/store/test_kills.py

## kill lumeld 100 times during edits (SEED=N for other moments and edits)
test-kills: setup
	+@$(SUBMAKE) all
	LUMEL_SEED=$(SEED) $(PYTEST) -s tests/store/test_kills.py
