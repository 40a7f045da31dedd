# Installing, and the Debian package. $(BUILD) mirrors the prefix, and INSTALLED lists what is copied from it.

PACKAGE := client/package
HEADERS := client/include/lumel.h lib/runtime/lumel_runtime.h lib/runtime/lumel_compositor.h
MAN_PAGES := share/man/man1/lumel.1 share/man/man1/lumeld.1
COMPLETIONS := $(foreach name,lumel lumeld,share/bash-completion/completions/$(name) \
	share/zsh/site-functions/_$(name) share/fish/vendor_completions.d/$(name).fish)
INSTALLED += $(addprefix include/,$(notdir $(HEADERS))) lib/pkgconfig/lumel.pc lib/pkgconfig/lumel-runtime.pc \
	$(MAN_PAGES) share/man/man1/lumel-import.1 $(COMPLETIONS) share/doc/lumel

# What the package needs besides the libraries that it links, which dpkg finds.
DEB_DEPENDS += pocl-opencl-icd | opencl-icd
DEB_MAINTAINER ?= Lumel maintainers
# Tells the loader of the libraries, after an installation by root into the running system.
LDCONFIG ?= $(if $(DESTDIR),,$(if $(filter 0,$(shell id -u)),ldconfig))

.PHONY: install uninstall deb installed

$(BUILD)/include/%.h: client/include/%.h
	install -D -m 644 $< $@

$(BUILD)/include/%.h: lib/runtime/%.h
	install -D -m 644 $< $@

$(BUILD)/lib/pkgconfig/%.pc: $(PACKAGE)/%.pc.in $(BUILD)/prefix lib/base/version.h
	$(CONFIGURE)

$(BUILD)/share/man/man1/lumel-import.1: $(PACKAGE)/lumel-import.1.in lib/base/version.h
	$(CONFIGURE)

$(addprefix $(BUILD)/,$(MAN_PAGES) $(COMPLETIONS)) &: $(BUILD)/bin/lumel $(BUILD)/bin/lumeld $(BUILD)/prefix \
		$(wildcard $(PACKAGE)/*.py $(PACKAGE)/*.man)
	$(PYTHON) -B $(PACKAGE)/describe.py $(BUILD) '$(PREFIX)'

# Laid out as in the source, so that the manual's links and paths hold.
LINKED_SOURCES := kernels/catalogue.h lib/bake/stages.c lib/picture/bicubic.c lib/runtime/lumel_compositor.h
$(BUILD)/share/doc/lumel: README.md $(wildcard docs/*.* client/examples/*.* client/include/* client/three/*.* \
		client/three/example/*) $(LINKED_SOURCES)
	rm -rf $@ && mkdir -p $@ && cp --parents $(filter-out %.mk,$^) $@

# The second make starts once every fragment has added to the list.
installed: setup-build
	+@$(SUBMAKE) all
	+@$(SUBMAKE) $(addprefix $(BUILD)/,$(INSTALLED))

## install the programs, libraries, editor, units and manual under PREFIX (/usr/local), within DESTDIR
install: installed
	@$(PACKAGE)/place install '$(DESTDIR)$(PREFIX)' $(BUILD) $(INSTALLED)
	@$(LDCONFIG)
	@echo 'Installed Lumel $(VERSION) under $(DESTDIR)$(PREFIX)'

## remove all that `make install` put there
uninstall:
	@$(PACKAGE)/place remove '$(DESTDIR)$(PREFIX)' $(BUILD) $(INSTALLED)
	@$(LDCONFIG)

## make the Debian package, build/lumel_VERSION_ARCHITECTURE.deb
deb:
	@.ci/install-packages dpkg-dev
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb/debian/lumel >/dev/null
	@$(PACKAGE)/deb $(BUILD) $(VERSION) '$(DEB_MAINTAINER)' '$(DEB_DEPENDS)' '$(DEB_RECOMMENDS)'
