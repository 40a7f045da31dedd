BLENDER_ADDON := share/lumel/lumel-blender.zip
INSTALLED += $(BLENDER_ADDON)

.PHONY: blender-addon

## build the Blender add-on, as build/share/lumel/lumel-blender.zip
blender-addon: $(BUILD)/$(BLENDER_ADDON)
	@echo "In Blender: Edit > Preferences > Add-ons > Install from Disk, and choose $(abspath $<)"

$(BUILD)/$(BLENDER_ADDON): $(wildcard client/blender/lumel/*.py) client/blender/lumel/blender_manifest.toml lib/base/version.h
	@.ci/install-packages python3
	@rm -rf $@ $(BUILD)/blender && mkdir -p $(@D) $(BUILD)/blender/lumel
	@cp $(filter %.py,$^) $(BUILD)/blender/lumel
	@sed '/"version"/s/().*/($(shell echo $(VERSION) | sed 's/\./, /g')),/' client/blender/lumel/__init__.py \
		>$(BUILD)/blender/lumel/__init__.py
	@sed 's/@VERSION@/$(VERSION)/' $(filter %.toml,$^) >$(BUILD)/blender/lumel/blender_manifest.toml
	$(PYTHON) -m zipfile -c $@ $(BUILD)/blender/lumel
