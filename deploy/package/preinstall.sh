#!/bin/sh
# The group has to be there before the config is unpacked.
set -e
getent group schemalag >/dev/null || groupadd --system schemalag
getent passwd schemalag >/dev/null ||
	useradd --system --gid schemalag --home-dir /var/lib/schemalag --no-create-home --shell /usr/sbin/nologin schemalag
