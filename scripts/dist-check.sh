#!/usr/bin/env bash
# Tries dist/ as a user would, outside the checkout. Run it as "make dist-check".
#
# As root it installs the .deb with dpkg, and takes it off again. For anyone else, and on a
# machine that has or had schemalag, it only unpacks it. "go install" gets the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
module=$(go list -m)
work=$(mktemp -d)
deb=$(echo "$checkout"/dist/*.deb)
rpm=$(echo "$checkout"/dist/*.rpm)
unset "${!SCHEMALAG_PUB@}" "${!SCHEMALAG_SUB@}" "${!SCHEMALAG_STATE@}" SCHEMALAG_CONFIG SCHEMALAG_REGISTRY
passed=0 installed='' fetched=''

fail() { echo "dist-check: FAILED: $*" >&2; exit 1; }
ok() { echo "ok  [${SECONDS}s] $*"; passed=$((passed + 1)); }

# has TEXT PATTERN... fails unless each extended regular expression matches a line.
has() {
	local pattern
	for pattern in "${@:2}"; do
		grep -Eq -- "$pattern" <<<"$1" || fail "want /$pattern/ in:"$'\n'"$1"
	done
}

# exits CODE PATTERN COMMAND... checks a command's exit code and output.
exits() {
	local out code=0
	out=$("${@:3}" 2>&1) || code=$?
	[[ $code == "$1" ]] || fail "${*:3} exited with $code, not $1:"$'\n'"$out"
	has "$out" "$2"
}

clean_up() {
	set +e
	wait
	if [[ $installed ]]; then
		dpkg --purge schemalag >/dev/null 2>&1
		userdel schemalag
		getent group schemalag >/dev/null && groupdel schemalag
		rm -rf /etc/schemalag /var/lib/schemalag
	fi
	[[ ! $fetched ]] || forget_module
	rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM

# forget_module takes this checkout's code out of the module cache, where it would pass for the published one.
forget_module() {
	local cache info
	cache=$(go env GOMODCACHE)
	chmod -R u+w "$cache/$module"@* 2>/dev/null
	rm -rf "${cache:?}/$module"@* "$cache/cache/download/$module"
	for info in "$cache"/cache/vcs/*.info; do
		if grep -qs ":https://$module\$" "$info"; then rm -rf "${info%.info}" "${info%.info}.lock" "$info"; fi
	done
}

# go_install has git read the last commit in place of the module's address, and takes all other modules from the cache.
go_install() {
	go mod download
	local commit proxy
	# A repository of its own, as Go cannot fetch from a shallow or a detached checkout.
	git init --quiet "$work/origin"
	git archive HEAD | tar --extract --directory "$work/origin"
	git -C "$work/origin" add --all --force
	git -C "$work/origin" -c user.name=dist-check -c user.email=dist-check@localhost -c commit.gpgsign=false commit --quiet --no-verify --message HEAD
	commit=$(git -C "$work/origin" rev-parse HEAD)
	proxy=file://$(go env GOMODCACHE)/cache/download
	cd "$work"
	GOBIN=$work/gobin GOPRIVATE=$module GONOPROXY=$module GOPROXY=$proxy GOSUMDB=off GIT_ALLOW_PROTOCOL=file \
		GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
		go install "$module/cmd/schemalag@$commit"
}

# demo_and_check PROGRAM plays the demo, and checks its pair before and after one more drift.
demo_and_check() {
	local story
	cd "$(mktemp -d "$work/elsewhere.XXXXXX")"
	story=$("$1" demo --keep) || fail "$1 demo:"$'\n'"$story"
	# The demo ends with the commands that reach its servers and stop them.
	# shellcheck disable=SC2064 # the text is wanted now
	trap "$(grep -E '^ +sh .*/stop' <<<"$story")" EXIT
	has "$story" 'will halt' 'is verified'
	eval "$(grep -E '^ +(unset |export SCHEMALAG_|db[12]\(\) )' <<<"$story")"
	exits 0 'tables checked' "$1" check --state-dir state
	db1 -qc 'ALTER TABLE customers ADD COLUMN nickname text'
	exits 1 'HALTS +public.customers.nickname +missing-column' "$1" check --state-dir state
}

install_deb() {
	if [[ $EUID != 0 || -e /usr/bin/schemalag || -e /etc/schemalag || -e /var/lib/schemalag ]] ||
		getent passwd schemalag >/dev/null || getent group schemalag >/dev/null; then
		root=$work/root
		dpkg-deb --extract "$deb" "$root"
		ok "the .deb unpacks; installing it takes root, and a machine without schemalag"
		return
	fi
	root='' installed=yes
	dpkg --install "$deb" >/dev/null
	has "$(stat -c '%n %a %U:%G' /etc/schemalag /etc/schemalag/* /var/lib/schemalag)" \
		'^/etc/schemalag 750 root:schemalag' 'schemalag.yaml 640 root:schemalag' '^/var/lib/schemalag 700 schemalag:schemalag'
	[[ ! -L /etc/systemd/system/multi-user.target.wants/schemalag.service ]] || fail "the service was enabled"
	exits 3 'no database was given' runuser -u schemalag -- /usr/bin/schemalag watch --config /etc/schemalag/schemalag.yaml
	ok "the .deb installs, with its user, and enables nothing"
}

upgrade_and_remove_deb() {
	echo '# edited' >>/etc/schemalag/schemalag.yaml
	echo kept >/var/lib/schemalag/mark
	dpkg --install "$deb" >/dev/null
	dpkg --remove schemalag >/dev/null
	has "$(cat /etc/schemalag/schemalag.yaml)" '^# edited'
	dpkg --purge schemalag >/dev/null
	has "$(cat /var/lib/schemalag/mark)" kept
	[[ ! -e /usr/bin/schemalag && ! -e /etc/schemalag && ! -e /usr/share/doc/schemalag ]] || fail "the purge left files"
	ok "an edited config outlasts upgrade and removal, and the state a purge too"
}

check_binary() {
	has "$(file "$program")" 'statically linked'
	exits 0 '^schemalag v[0-9]+\.[0-9]+\.[0-9]+' "$program" --version
	(cd "$checkout/dist" && sha256sum --check --quiet SHA256SUMS)
	mkdir tarball
	tar --extract --file "$checkout"/dist/*.tar.gz --directory tarball --strip-components=1
	cmp tarball/bin/schemalag "$program"
	has "$(cat tarball/lib/systemd/system/schemalag.service)" '^ExecStart=/usr/local/bin/schemalag '
	ok "the binary is static, the tarball has the same, and the checksums hold"
}

check_rpm() {
	query() { rpm --dbpath "$work/rpmdb" --query --package "$rpm" "$@"; }
	exits 0 'digests OK' rpm --dbpath "$work/rpmdb" --checksig "$rpm"
	has "$(query --queryformat '[%{FILENAMES} %{FILEMODES:perms} %{FILEGROUPNAME} %{FILEFLAGS:fflags} %{FILEDIGESTS}\n]')" \
		"^/usr/bin/schemalag -rwxr-xr-x root +$(sha256sum "$program" | cut -d' ' -f1)" \
		'^/etc/schemalag drwxr-x--- schemalag' '^/etc/schemalag/schemalag.yaml -rw-r----- schemalag cn' \
		'/system/schemalag.service ' '/man1/schemalag.1.gz ' '/completions/schemalag ' '/site-functions/_schemalag ' '/schemalag.fish '
	has "$(query --scripts)" useradd try-restart 'systemctl stop'
	has "$(query --suggests)" postgresql-server
	ok "the .rpm has the same binary, its files and its scripts"
}

check_man_and_config() {
	has "$(zcat "$root/usr/share/man/man1/schemalag.1.gz" | groff -man -ww -Tutf8 -P-cbou 2>warnings)" 'schemalag watch' '--publisher=DSN'
	[[ ! -s warnings ]] || fail "groff: $(cat warnings)"
	# With every example switched on, all that it lacks is a secret.
	sed -E 's/^#([a-z]|  )/\1/; /^ *sudo /d' "$root/etc/schemalag/schemalag.yaml" >example.yaml
	echo http://127.0.0.1/hook >slack-webhook
	exits 0 . "$program" ack --config example.yaml --state-dir state
	ok "the man page renders, and the example config loads"
}

check_completions() (
	PATH=$root/usr/bin:$PATH
	local share=$root/usr/share
	# shellcheck disable=SC2016 # for the other shells to expand
	{
		exits 0 '^watch$' bash -c 'source "$0"; eval "set -- $(complete -p schemalag)"; COMP_LINE="schemalag wat" $5' "$share/bash-completion/completions/schemalag"
		exits 0 '^--format=json$' env XDG_DATA_HOME="$work" XDG_CONFIG_HOME="$work" \
			fish --no-config -c 'source $argv[1]; complete -C "schemalag check --format=js"' "$share/fish/vendor_completions.d/schemalag.fish"
	}
	exits 0 'schemalag watch --stream auto' timeout 60 zsh -f "$checkout/scripts/press-tab.zsh" "$share/zsh/vendor-completions" 'schemalag watch --stream a'
)

check_unit() {
	if ! command -v systemd-analyze >/dev/null; then
		echo "--  the unit is NOT checked: there is no systemd-analyze"
		return
	fi
	sed "s|=/usr/bin/schemalag|=$program|" "$root/usr/lib/systemd/system/schemalag.service" >schemalag.service
	local said
	said=$(systemd-analyze verify --man=no ./schemalag.service 2>&1) || fail "systemd-analyze verify: $said"
	[[ $said != *schemalag* ]] || fail "systemd-analyze verify: $said"
	exits 0 'Overall exposure' systemd-analyze security --offline=true --threshold=20 ./schemalag.service
	ok "the unit is valid, and its exposure is at most 2.0 of 10"
}

[[ -f $deb && -f $rpm ]] || fail "dist/ has no packages. Run make dist."
fetched=yes
(go_install) 2>"$work/go.log" &
building=$!

cd "$work"
install_deb
program=$root/usr/bin/schemalag
(demo_and_check "$program") &
from_deb=$!
check_binary
check_rpm
check_man_and_config
check_completions
ok "bash, zsh and fish complete"
check_unit

wait $building || fail "go install: $(cat go.log)"
exits 0 '^schemalag v[0-9]+\.[0-9]+\.[0-9]+' gobin/schemalag --version
(demo_and_check "$work/gobin/schemalag") &
from_go=$!
wait $from_deb
ok "from the .deb: demo and check"
[[ ! $installed ]] || upgrade_and_remove_deb
wait $from_go
ok "from go install: demo and check, as $(gobin/schemalag --version)"
echo "dist-check: $passed passed, 0 failed"
