.PHONY: test-farm

## test TLS, shards and bakes over several nodes, all on this machine
test-farm: setup
	@.ci/install-packages openssl zstd python3-cryptography
	+@$(SUBMAKE) all
	$(PYTEST) tests/farm --ignore tests/farm/test_slurm.py
