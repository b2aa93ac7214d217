#!/bin/sh
set -e
# An upgrade runs this too. dpkg says "remove", and rpm that 0 versions will be left.
case $1 in
remove | 0)
	if [ -d /run/systemd/system ]; then systemctl stop schemalag.service || true; fi
	if command -v systemctl >/dev/null; then systemctl --quiet --no-reload disable schemalag.service || true; fi
	;;
esac
