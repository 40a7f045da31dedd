# Checks of what a user installs, and of a newcomer's first machine.

# For `make test-debian`: any of demo, deb and test.
STEPS ?= demo deb test

# What depends most on the system's libraries: the driver, sockets, TLS, the store, and the readers of files.
SHORT_TESTS := tests/e2e/test_daemon.py tests/e2e/test_library.py tests/e2e/test_store.py tests/e2e/test_imports.py \
	tests/e2e/test_bounces.py tests/service/test_sockets.py tests/farm/test_tls.py
UNIT_FILES := lib/systemd/system/lumeld.service lib/systemd/user/lumeld.service lib/sysusers.d/lumel.conf \
	share/lumel/lumeld.conf

.PHONY: test-install test-debian test-debian-13 test-short install-units

## install from a clone and from the package, in temporary folders, and try what was installed
test-install: setup editor
	@.ci/install-packages git dpkg-dev man-db zsh fish
	+@$(SUBMAKE) all
	$(PYTEST) tests/release tests/e2e/test_manual.py

## run STEPS (demo deb test) in fresh minimal Debian 12 roots; needs root and a Debian mirror
test-debian:
	@.ci/install-packages git debootstrap debian-archive-keyring
	tests/release/fresh-debian $(STEPS)

## build, bake, run a few tests and start the systemd units in a fresh Debian 13 root; needs root and a Debian mirror
test-debian-13:
	@.ci/install-packages git debootstrap debian-archive-keyring
	RELEASE=trixie tests/release/fresh-debian short

# The two targets below are for that root.
test-short:
	@.ci/install-packages $(PACKAGES) python3-pytest python3-numpy python3-msgpack python3-openimageio gltfpack draco \
		openssl python3-cryptography systemd libpam-systemd >/dev/null
	+@$(SUBMAKE) all
	$(BUILD)/bin/lumel bake client/examples/yard.gltf --density 8 --preview-size 64x36 -o $(BUILD)/yard
	$(PYTEST) $(SHORT_TESTS)

install-units: $(addprefix $(BUILD)/,$(UNIT_FILES))
	@client/package/place install '$(PREFIX)' $(BUILD) bin/lumel bin/lumeld $(UNIT_FILES)
