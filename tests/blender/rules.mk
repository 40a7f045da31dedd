.PHONY: test-blender

## test the add-on in headless Blender, against Cycles, and its viewport under Xvfb
test-blender: setup
	@.ci/install-packages blender xvfb xauth libgl1-mesa-dri
	+@$(SUBMAKE) all $(BUILD)/$(BLENDER_ADDON)
	LUMEL_BUILD=$(abspath $(BUILD)) tests/blender/run
