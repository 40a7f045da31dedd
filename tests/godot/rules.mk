GODOT_PACKAGES := godot godot-template-release ca-certificates xvfb xauth libgl1 libegl1 \
	libglx-mesa0 libgl1-mesa-dri mesa-vulkan-drivers

.PHONY: test-godot lint-godot

## test the Godot add-on in Godot 4, which it installs in a Debian unstable root; needs root or sudo
test-godot: setup lint-godot
	@.ci/unstable-root install $(GODOT_PACKAGES)
	+@$(SUBMAKE) all $(BUILD)/$(GODOT_ADDON)
	$(PYTEST) tests/godot

## check the GDScript with Godot's analyser, with its warnings as errors
lint-godot:
	@.ci/unstable-root install godot ca-certificates
	tests/godot/lint
