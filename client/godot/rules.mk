GODOT_ADDON := share/lumel/lumel-godot.zip
INSTALLED += $(GODOT_ADDON)

.PHONY: godot-addon

## build the Godot add-on, as build/share/lumel/lumel-godot.zip
godot-addon: $(BUILD)/$(GODOT_ADDON)
	@echo "Unzip $(abspath $<) into a Godot project, and tick Lumel in Project Settings > Plugins"

$(BUILD)/$(GODOT_ADDON): $(shell find client/godot/lumel -type f) lib/base/version.h
	@.ci/install-packages python3
	@rm -rf $@ $(BUILD)/godot && mkdir -p $(@D) $(BUILD)/godot/addons
	@cp -R client/godot/lumel $(BUILD)/godot/addons
	@sed 's/@VERSION@/$(VERSION)/' client/godot/lumel/plugin.cfg >$(BUILD)/godot/addons/lumel/plugin.cfg
	$(PYTHON) -m zipfile -c $@ $(BUILD)/godot/addons
