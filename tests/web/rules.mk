.PHONY: test-web test-web-model

# The editor's logic needs no browser. Its tests are bundled, since Node.js does not run TypeScript.
test-web-model: $(WEB)/package.json
	@rm -rf $(WEB)/tests
	@NODE_PATH=$(WEB)/node_modules $(WEB)/node_modules/.bin/esbuild tests/web/model/*.test.js --bundle --platform=node \
		--log-level=warning --out-extension:.js=.cjs --outdir=$(WEB)/tests
	node --test $(WEB)/tests/*.cjs

## test the browser editor in Chromium
test-web: setup editor test-web-model
	@.ci/install-packages python3-selenium python3-websocket $(call unless_on_path,chromium) \
		$(if $(shell command -v chromedriver),,chromium-driver)
	+@$(SUBMAKE) all
	$(PYTEST) tests/web
