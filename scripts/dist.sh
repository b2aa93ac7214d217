#!/usr/bin/env bash
# Builds dist/ for this machine's architecture: a static binary, a tarball, a .deb, an .rpm and
# their checksums. Run it as "make dist". VERSION=v1.2.0 replaces the version that git gives.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

fail() { echo "dist: $*" >&2; exit 1; }

VERSION=${VERSION:-$(scripts/version.sh)}
VERSION=${VERSION#v}
ARCH=$(go env GOARCH)
[[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?(\+[0-9A-Za-z.]+)?$ ]] ||
	fail "'$VERSION' is not a version such as 1.2.0 or 1.2.0-rc.1. Set VERSION."
[[ $(go env GOOS)/$(go env GOHOSTOS)/$ARCH == linux/linux/$(go env GOHOSTARCH) ]] ||
	fail "Packages are built on Linux, for the machine's own architecture."
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --no-show-signature --format=%ct 2>/dev/null || date +%s)}
export VERSION ARCH SOURCE_DATE_EPOCH

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
name=schemalag_${VERSION}_linux_$ARCH
tree=$stage/tree
rm -rf dist
mkdir dist

# put PATH writes its input to the tree, which is laid out as /usr/local is.
put() { mkdir -p "$(dirname "$tree/$1")" && cat >"$tree/$1"; }

# PostgreSQL's parser is C. A static glibc cannot look up hosts and users, so the tags have Go do that.
go build -tags=netgo,osusergo -o "dist/$name" \
	-ldflags="-s -w -X main.release=v$VERSION -linkmode=external -extldflags=-static" ./cmd/schemalag
install -D "dist/$name" "$tree/bin/schemalag"

"dist/$name" man | gzip -9n | put share/man/man1/schemalag.1.gz
"dist/$name" completion bash | put share/bash-completion/completions/schemalag
"dist/$name" completion zsh | put share/zsh/site-functions/_schemalag
"dist/$name" completion fish | put share/fish/vendor_completions.d/schemalag.fish
sed 's|=/usr/bin/schemalag|=/usr/local/bin/schemalag|' deploy/package/schemalag.service | put lib/systemd/system/schemalag.service
find README.md LICENSE docs examples deploy -type f ! -name '*.go' ! -path 'deploy/compose/*' ! -path 'deploy/package/*' |
	while read -r file; do put "share/doc/schemalag/$file" <"$file"; done
put share/doc/schemalag/schemalag.yaml <deploy/package/schemalag.yaml
install -D -m 0644 -t "$stage/package" deploy/package/*

pack() (
	out=$PWD/dist
	cd "$stage"
	nfpm package --config package/nfpm.yaml --packager "$1" --target "$out" >/dev/null
)

# All three at once, since compressing takes most of the time.
pack deb &
deb=$!
pack rpm &
rpm=$!
tar --create --directory "$stage" --transform "s|^tree|$name|" --sort=name --owner=0 --group=0 --numeric-owner \
	--mtime="@$SOURCE_DATE_EPOCH" tree | gzip -n >"dist/$name.tar.gz"
wait $deb
wait $rpm

(cd dist && sha256sum schemalag* >SHA256SUMS)
ls -1 dist/*
