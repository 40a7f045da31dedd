# The page of `lumel view`. It needs npm, so plain `make` leaves it out.
WEB := $(BUILD)/web
WEB_PAGE := $(BUILD)/share/lumel/web
WEB_SOURCES := $(shell find client/web -type f)
# The page shares these with the loader for three.js.
WEB_SHADERS := $(wildcard client/three/shaders/*)
WEB_BUNDLED := three preact lucide-preact @msgpack/msgpack @fontsource-variable/inter
NPM_INSTALL = npm install --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error
PRETTIER = $(WEB)/node_modules/.bin/prettier --log-level warn $(filter %.ts %.tsx,$(WEB_SOURCES))

INSTALLED += share/lumel/web
DEB_RECOMMENDS += xdg-utils

.PHONY: editor format-web lint-web

## build the page of `lumel view` (installs npm and its packages)
editor: $(WEB_PAGE)

demo: editor
lint: lint-web

$(WEB)/package.json: client/web/package.json
	@.ci/install-packages $(call unless_on_path,npm)
	@mkdir -p $(@D)
	cp $< $@
	cd $(@D) && $(NPM_INSTALL) --omit=dev

$(WEB)/node_modules/typescript: $(WEB)/package.json
	cd $(WEB) && $(NPM_INSTALL)
	@touch $@

# The tools look for packages above a source file, so they work on a copy.
$(WEB)/client/web: $(WEB_SOURCES) $(WEB_SHADERS) | $(WEB)/package.json
	@rm -rf $@ && mkdir -p $(@D) && cp -R client/web $@ && cp --parents $(WEB_SHADERS) $(WEB)

$(WEB_PAGE): $(WEB)/client/web $(WEB)/package.json
	$(WEB)/node_modules/.bin/esbuild $</editor.tsx --bundle --minify --format=esm --target=es2022 \
		--loader:.glsl=text --loader:.woff2=dataurl --log-level=warning --outdir=$@
	@cp $</index.html $@
	@(cd $(WEB)/node_modules && tail -n +1 $(addsuffix /LICENSE,$(WEB_BUNDLED))) >$@/licences.txt
	@touch $@

format-web: $(WEB)/node_modules/typescript
	@$(PRETTIER) --write

lint-web: $(WEB)/client/web $(WEB)/node_modules/typescript
	@$(PRETTIER) --check
	@cd $(WEB) && node_modules/.bin/tsc --project client/web
	@cd $(WEB) && node_modules/.bin/eslint --config client/web/eslint.config.mjs client/web
