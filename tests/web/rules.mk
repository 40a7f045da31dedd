.PHONY: test-web

## test the browser editor in Chromium
test-web: setup editor
	@.ci/install-packages python3-selenium python3-websocket $(call unless_on_path,chromium) \
		$(if $(shell command -v chromedriver),,chromium-driver)
	+@$(SUBMAKE) all
	$(PYTEST) tests/web
