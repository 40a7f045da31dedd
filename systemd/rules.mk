# The daemon as a service.

PACKAGES += libsystemd-dev
DAEMON_LIBS += -lsystemd
