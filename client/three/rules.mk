# The loader for three.js. lumel.js is made from src, and kept in the tree so that it can be copied with no build.
# It uses the browser editor's tools.
THREE_SOURCES := $(wildcard client/three/src/*.ts) client/three/lumel.d.ts client/three/tsconfig.json
THREE_COPY := $(BUILD)/web/client/three
THREE_TOOLS := $(BUILD)/web/node_modules/.bin
THREE_PRETTIER = $(THREE_TOOLS)/prettier --log-level warn $(filter %.ts,$(THREE_SOURCES))

.PHONY: three format-three lint-three

$(BUILD)/three/lumel.js: $(THREE_SOURCES) $(wildcard client/three/shaders/*) $(BUILD)/web/package.json
	$(THREE_TOOLS)/esbuild client/three/src/index.ts --bundle --format=esm --target=es2022 --packages=external \
		--banner:js='// Loads a Lumel bake into three.js. `make three` writes this file from client/three/src.' \
		--loader:.glsl=text --log-level=warning --outfile=$@

## write client/three/lumel.js from its source, and pack the npm package into build
three: $(BUILD)/three/lumel.js
	cp $< client/three/lumel.js
	npm pack ./client/three --pack-destination $(BUILD) --loglevel=error

# A test compiles a program against the package's types.
test-three: $(BUILD)/web/node_modules/typescript
lint: lint-three

format-three: $(BUILD)/web/node_modules/typescript
	@$(THREE_PRETTIER) --write

lint-three: $(BUILD)/three/lumel.js $(BUILD)/web/client/web $(BUILD)/web/node_modules/typescript
	@cmp -s $< client/three/lumel.js || { echo 'client/three/lumel.js is out of date; run make three'; exit 1; }
	@$(THREE_PRETTIER) --check
	@rm -rf $(THREE_COPY)/src && cp --parents $(THREE_SOURCES) $(BUILD)/web
	@cd $(BUILD)/web && node_modules/.bin/tsc --project client/three
	@cd $(BUILD)/web && node_modules/.bin/eslint --config client/web/eslint.config.mjs client/three
