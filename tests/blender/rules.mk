.PHONY: test-blender test-blender-5

## test the add-on in this system's Blender: headless, against Cycles, and its viewport under Xvfb
test-blender: setup
	@.ci/install-packages blender xvfb xauth libgl1-mesa-dri
	+@$(SUBMAKE) all $(BUILD)/$(BLENDER_ADDON)
	LUMEL_BUILD=$(abspath $(BUILD)) tests/blender/run

# Debian's Blender does not depend on numpy, nor on cattrs and requests, which it needs to install an extension.
## the same in Blender 5, as an extension, in a root of Debian unstable
test-blender-5: setup
	@.ci/unstable-root install blender xvfb xauth libgl1-mesa-dri python3-cattr python3-requests \
		python3-numpy python3-pytest python3-msgpack python3-openimageio
	+@$(SUBMAKE) all $(BUILD)/$(BLENDER_ADDON)
	LUMEL_BUILD=$(abspath $(BUILD)) tests/blender/run --unstable
