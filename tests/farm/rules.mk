.PHONY: test-farm test-slurm

## test TLS, shards and bakes over several nodes, all on this machine
test-farm: setup
	@.ci/install-packages openssl zstd python3-cryptography
	+@$(SUBMAKE) all
	$(PYTEST) tests/farm --ignore tests/farm/test_slurm.py

## install Slurm, start a cluster of this one machine, and submit bakes to it
test-slurm: setup
	@.ci/install-packages slurmctld slurmd slurm-client munge
	+@$(SUBMAKE) all
	$(PYTEST) tests/farm/test_slurm.py
