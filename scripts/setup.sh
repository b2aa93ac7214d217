#!/bin/sh
# Installs what is missing, and says what it will do first.
#
#   scripts/setup.sh cc postgresql postgresql-14 pgbouncer golangci-lint docker-compose
#
# It uses apt (as root or through sudo), Homebrew or conda-forge, and leaves no
# cluster or service behind. docs/development.md says where things go.
set -eu

newest=18
oldest=14
lint_version=2.12.2
nfpm_version=2.48.0

data=${XDG_DATA_HOME:-${HOME:-}/.local/share}/schemalag
shared_root=${PG_ROOT:-/opt/postgresql}
tools=$data/tools
# Root's servers run as an unprivileged user, to whom root's home is closed.
if [ "$(id -u)" = 0 ]; then pg_root=$shared_root; else pg_root=$data/postgresql; fi
PATH=$tools/cc/bin:$tools/golangci-lint/bin:$tools/docker-compose/bin:$tools/nfpm/bin:$PATH
umask 022

say() { printf 'setup: %s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# can_apt WHAT: is there apt, and the right to use it?
can_apt() {
	have apt-get || return 1
	[ "$(id -u)" != 0 ] || return 0
	have sudo || return 1
	sudo -n true 2>/dev/null && return 0
	[ -t 0 ] && say "$1 is missing. Asking sudo for the right to install it with apt." && sudo -v
}

apt_update() {
	[ -n "${updated:-}" ] || as_root apt-get update -qq || say "apt-get update failed; going on with the lists at hand."
	updated=yes
}

apt_install() {
	apt_update
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

can_brew() { have brew && [ "$(id -u)" != 0 ]; }

# conda_install PREFIX PACKAGE: fails quietly if there is no conda client.
conda_install() {
	for client in micromamba mamba conda; do
		have "$client" || continue
		say "Installing $2 from conda-forge into $1 with $client."
		"$client" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2"
		return
	done
	return 1
}

has_cc() {
	out=$(mktemp)
	status=0
	printf '#include <stdlib.h>\nint main(void) { return 0; }\n' | ${CC:-cc} -x c -o "$out" - 2>/dev/null || status=1
	rm -f "$out"
	return $status
}

install_cc() {
	if [ "$(uname)" = Darwin ]; then
		fail "There is no C compiler. Run xcode-select --install, and then this again."
	elif can_apt "A C compiler"; then
		say "Installing gcc and libc6-dev with apt."
		apt_install gcc libc6-dev
	else
		conda_install "$tools/cc" c-compiler
	fi
}

# has_postgresql [MAJOR] looks where internal/sandbox does.
has_postgresql() {
	on_path=$(command -v initdb) && on_path=$(dirname "$(readlink -f "$on_path")")
	for bin in "${SCHEMALAG_PG_BINDIR:-}" /usr/lib/postgresql/*/bin /usr/pgsql-*/bin \
		"$shared_root"/*/bin "$data"/postgresql/*/bin /opt/homebrew/opt/postgresql*/bin \
		/usr/local/opt/postgresql*/bin /home/linuxbrew/.linuxbrew/opt/postgresql*/bin "$on_path"; do
		if [ ! -x "$bin/initdb" ] || [ ! -x "$bin/psql" ]; then continue; fi
		major=$("$bin/postgres" --version 2>/dev/null | sed -n 's/.*(PostgreSQL) \([0-9]*\).*/\1/p')
		[ "${major:-0}" -ge "$oldest" ] && [ "$major" = "${1:-$major}" ] && return 0
	done
	return 1
}

# apt_postgresql [MAJOR]: Debian's server package holds contrib too.
apt_postgresql() {
	can_apt PostgreSQL || return 1
	say "Installing PostgreSQL${1:+ $1} with apt, if it has a version from $oldest on. No cluster is created or started."
	apt_update
	major=$(apt-cache search --names-only "^postgresql-${1:-[0-9]+}\$" | sed 's/^postgresql-\([0-9]*\).*/\1/' | sort -n | tail -n 1)
	[ "${major:-0}" -ge "$oldest" ] || return 1
	# The package creates and starts a cluster unless this setting forbids it.
	override=/etc/postgresql-common/createcluster.d/zz-schemalag-setup.conf
	trap 'as_root rm -f "$override"' EXIT
	trap 'exit 1' HUP INT TERM
	apt_install postgresql-common &&
		as_root mkdir -p "$(dirname "$override")" &&
		echo 'create_main_cluster = false' | as_root tee "$override" >/dev/null &&
		apt_install "postgresql-$major"
}

brew_install() {
	can_brew && say "Installing $1 with Homebrew. No service is started." && brew install "$1"
}

install_postgresql() {
	if [ -n "${1:-}" ]; then # A distribution seldom has more than one version.
		conda_install "$pg_root/$1" "postgresql=$1" || apt_postgresql "$1" || brew_install "postgresql@$1"
	else
		apt_postgresql || brew_install "postgresql@$newest" || conda_install "$pg_root/$newest" "postgresql=$newest"
	fi
}

# has_program NAME looks where internal/pgtest does.
has_program() {
	for program in "$1" "prometheus-$1" "/usr/sbin/$1" "$shared_root/$1/bin/$1" "$data/postgresql/$1/bin/$1"; do
		"$program" --version >/dev/null 2>&1 && return 0
	done
	return 1
}

# unpack NAME PACKAGE PATH [DATA PACKAGE]: installing the package would start a service. Unpacking it starts nothing, and needs no root.
unpack() (
	have apt-get || exit 1
	prefix=$pg_root/$1
	say "Unpacking apt's $2 package, with the libraries it lacks, into $prefix."
	apt-cache show "$2" >/dev/null 2>&1 || can_apt "apt's package list" || exit 1
	if can_apt "$2" </dev/null; then apt_update; fi
	debs=$(mktemp -d) || exit 1
	trap 'rm -rf "$debs"' EXIT
	libraries=$(apt-get install --simulate --no-install-recommends "$2" | sed -n 's/^Inst \(lib[^ ]*\) .*/\1/p' | grep -v -e perl -e '^libjs-' || true)
	# shellcheck disable=SC2086 # one word a package
	cd "$debs" && apt-get download -qq "$2" ${4:-} $libraries && mkdir -p "$prefix/bin" || exit 1
	for deb in *.deb; do dpkg-deb --extract "$deb" "$prefix" || exit 1; done
	sed "s|@PATH@|$3|" >"$prefix/bin/$1" <<-'WRAPPER'
		#!/bin/sh
		prefix=${0%/bin/*}
		LD_LIBRARY_PATH=$prefix/usr/lib
		for dir in "$prefix"/usr/lib/*-linux-* "$prefix"/lib/*-linux-*; do LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$dir; done
		export LD_LIBRARY_PATH
		exec "$prefix/@PATH@" "$@"
	WRAPPER
	chmod 755 "$prefix/bin/$1"
)

# Debian's build reads its templates from /usr alone. One changed byte makes that path relative to our copy.
unpack_alertmanager() {
	unpack alertmanager prometheus-alertmanager usr/bin/prometheus-alertmanager &&
		ln -sfn usr "$pg_root/alertmanager/.usr" &&
		LC_ALL=C sed -i 's|/usr/share/prometheus/alertmanager|.usr/share/prometheus/alertmanager|g' "$pg_root/alertmanager/usr/bin/prometheus-alertmanager" &&
		sed -i 's|^exec |cd "$prefix" \&\& exec |' "$pg_root/alertmanager/bin/alertmanager"
}

install_chromium() {
	if can_apt Chromium; then
		say "Installing chromium with apt."
		apt_install chromium fonts-dejavu-core
	else
		unpack chromium chromium usr/lib/chromium/chromium chromium-common
	fi
}

install_program() {
	case $1 in
	pgbouncer) unpack pgbouncer pgbouncer usr/sbin/pgbouncer || brew_install pgbouncer || conda_install "$pg_root/pgbouncer" pgbouncer ;;
	promtool) unpack promtool prometheus usr/bin/promtool || brew_install prometheus || conda_install "$pg_root/promtool" prometheus ;;
	alertmanager) unpack_alertmanager ;;
	chromium) install_chromium ;;
	esac
}

# conda-forge's build calls itself "(devel)", so its package record has to tell the version.
has_lint() {
	program=$(command -v golangci-lint) || return 1
	ls "${program%/bin/*}/conda-meta/golangci-lint-$lint_version"-*.json >/dev/null 2>&1 ||
		[ "$("$program" version --short 2>/dev/null)" = "$lint_version" ]
}

install_lint() { conda_install "$tools/golangci-lint" "golangci-lint=$lint_version"; }

has_compose() { docker-compose version >/dev/null 2>&1; }
install_compose() { conda_install "$tools/docker-compose" docker-compose; }

has_nfpm() { nfpm --version >/dev/null 2>&1; }

install_nfpm() {
	conda_install "$tools/nfpm" "nfpm=$nfpm_version" && return
	say "Building nfpm $nfpm_version into $tools/nfpm with go install."
	GOBIN=$tools/nfpm/bin go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@v$nfpm_version"
}

# The programs with which scripts/dist-check.sh looks at the packages.
has_inspectors() {
	for program in file dpkg-deb rpm groff zsh fish; do have "$program" || return 1; done
}

install_inspectors() {
	can_apt "rpm, groff, zsh or fish" && say "Installing file, rpm, groff-base, zsh and fish with apt." &&
		apt_install file rpm groff-base zsh fish
}

# ensure WHAT STEM [ARGUMENT] runs install_STEM unless has_STEM is content.
ensure() {
	"has_$2" "${3:-}" && return
	"install_$2" "${3:-}" || true
	"has_$2" "${3:-}" || fail "Could not install $1. Install it yourself, or put micromamba, mamba or conda on PATH and run this again."
}

[ $# -gt 0 ] || fail "Name what is needed: cc, postgresql, postgresql-N, pgbouncer, promtool, alertmanager, chromium, golangci-lint, docker-compose, nfpm, inspectors."
for need in "$@"; do
	case $need in
	cc) ensure "a C compiler" cc ;;
	postgresql) ensure "PostgreSQL $oldest or newer" postgresql ;;
	postgresql-1[4-9] | postgresql-[2-9][0-9]) ensure "PostgreSQL ${need#*-}" postgresql "${need#*-}" ;;
	pgbouncer | promtool | alertmanager | chromium) ensure "$need" program "$need" ;;
	golangci-lint) ensure "golangci-lint $lint_version" lint ;;
	docker-compose) ensure docker-compose compose ;;
	nfpm) ensure nfpm nfpm ;;
	inspectors) ensure "file, dpkg-deb, rpm, groff, zsh and fish" inspectors ;;
	*) fail "Cannot install '$need'. Choose from cc, postgresql, postgresql-N (from $oldest on), pgbouncer, promtool, alertmanager, chromium, golangci-lint, docker-compose, nfpm, inspectors." ;;
	esac
done
