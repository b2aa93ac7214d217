#!/bin/sh
# Prints the checkout's version, in a form that dpkg and rpm put in order.
#
#   v1.2.0                                 at that tag
#   v1.2.0+git20260301120000.1a2b3c4       after it: the commit's time in UTC, and its id
#   v0.0.0+git20260301120000.1a2b3c4.dirty with no tag, and with changes that are not committed
set -eu
cd "$(dirname "$0")/.."

if [ ! -e .git ] || ! commit=$(TZ=UTC git log -1 --no-show-signature --date=format-local:%Y%m%d%H%M%S --format=%cd.%h); then
	echo v0.0.0+unknown
	exit
fi
describe() { git describe --tags --match 'v[0-9]*.[0-9]*.[0-9]*' "$@" 2>/dev/null; }
dirty=$(git diff --quiet HEAD || echo .dirty)
if [ -n "$dirty" ] || ! describe --exact-match; then
	echo "$(describe --abbrev=0 || echo v0.0.0)+git$commit$dirty"
fi
