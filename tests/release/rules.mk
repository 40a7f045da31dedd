# Checks of what a user installs, and of a newcomer's first machine.

# For `make test-debian`: any of demo, deb and test.
STEPS ?= demo deb test

.PHONY: test-install test-debian

## install from a clone and from the package, in temporary folders, and try what was installed
test-install: setup editor
	@.ci/install-packages git dpkg-dev man-db zsh fish
	+@$(SUBMAKE) all
	$(PYTEST) tests/release tests/e2e/test_manual.py

## run STEPS (demo deb test) in fresh minimal Debian 12 roots; needs root and a Debian mirror
test-debian:
	@.ci/install-packages git debootstrap debian-archive-keyring
	tests/release/fresh-debian $(STEPS)
