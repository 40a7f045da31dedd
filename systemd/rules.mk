# The daemon as a service.

PACKAGES += libsystemd-dev
DAEMON_LIBS += -lsystemd
INSTALLED += lib/systemd/system/lumeld.service lib/systemd/user/lumeld.service lib/sysusers.d/lumel.conf \
	share/lumel/lumeld.conf

$(BUILD)/lib/systemd/%.service: systemd/%.service.in $(BUILD)/prefix
	$(CONFIGURE)

$(BUILD)/lib/sysusers.d/lumel.conf: systemd/lumel.sysusers
	install -D -m 644 $< $@

$(BUILD)/share/lumel/lumeld.conf: systemd/lumeld.conf
	install -D -m 644 $< $@
