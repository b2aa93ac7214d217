#!/bin/sh
set -e
# The state is no file of the package, so that removing the package leaves it.
[ -e /var/lib/schemalag ] || install -d -o schemalag -g schemalag -m 0700 /var/lib/schemalag

# A service that runs is restarted. None is started or enabled: it has no links yet.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	if command -v deb-systemd-invoke >/dev/null; then # which obeys policy-rc.d
		deb-systemd-invoke try-restart schemalag.service || true
	else
		systemctl try-restart schemalag.service || true
	fi
fi
