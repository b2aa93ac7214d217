package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// OldestMajor is the oldest PostgreSQL that is supported.
const OldestMajor = 14

// ErrNotInstalled is wrapped by the error of [Find] when no binaries fit.
var ErrNotInstalled = errors.New("server binaries not found")

// Install is one set of PostgreSQL server and client binaries.
type Install struct {
	Major  int
	BinDir string
}

// Tool returns the path of a program of this installation, such as "psql".
func (in Install) Tool(name string) string { return filepath.Join(in.BinDir, name) }

// Find returns the binaries of a major version. Major 0 asks for the preferred
// ones: those in SCHEMALAG_PG_BINDIR if that is set, else the newest.
func Find(major int) (Install, error) {
	if major != 0 && major < OldestMajor {
		return Install{}, fmt.Errorf("PostgreSQL %d is not supported: use %d or newer", major, OldestMajor)
	}
	all, err := Installed()
	if err != nil {
		return Install{}, err
	}
	for _, in := range all {
		if major == 0 || in.Major == major {
			return in, nil
		}
	}
	wanted, suffix, pin := fmt.Sprintf("%d or newer", OldestMajor), "", ""
	if major != 0 {
		wanted, suffix, pin = strconv.Itoa(major), fmt.Sprintf("-%d", major), fmt.Sprintf("=%d", major)
	}
	return Install{}, fmt.Errorf("PostgreSQL %s: %w. Install them with one of\n"+
		"  apt-get install postgresql%s\n"+
		"  brew install postgresql@%d\n"+
		"  micromamba create -p %s -c conda-forge postgresql%s\n"+
		"or set SCHEMALAG_PG_BINDIR to the folder that holds initdb",
		wanted, ErrNotInstalled, suffix, cmp.Or(major, 18),
		filepath.Join(condaRoot(), strconv.Itoa(cmp.Or(major, 18))), cmp.Or(pin, "=18"))
}

// Installed lists one working installation of each supported major version,
// the preferred one first and the rest from newest to oldest. It fails only
// when SCHEMALAG_PG_BINDIR is set to something unusable.
func Installed() ([]Install, error) {
	var named, found []Install
	if dir := os.Getenv("SCHEMALAG_PG_BINDIR"); dir != "" {
		in, err := inspect(dir)
		if err != nil {
			return nil, fmt.Errorf("SCHEMALAG_PG_BINDIR: %w", err)
		}
		named = append(named, in)
	}
	for _, dir := range candidates() {
		in, err := inspect(dir)
		sameMajor := func(other Install) bool { return other.Major == in.Major }
		if err == nil && !slices.ContainsFunc(named, sameMajor) && !slices.ContainsFunc(found, sameMajor) {
			found = append(found, in)
		}
	}
	slices.SortFunc(found, func(a, b Install) int { return b.Major - a.Major })
	return append(named, found...), nil
}

// candidates lists the folders that may hold binaries, in order of precedence.
// scripts/setup.sh looks in the same places.
func candidates() []string {
	var dirs []string
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",
		"/usr/pgsql-*/bin",
		filepath.Join(sharedRoot(), "*", "bin"),
		filepath.Join(userRoot(), "*", "bin"),
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	} {
		matches, _ := filepath.Glob(pattern) // A malformed pattern matches nothing.
		dirs = append(dirs, matches...)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// The rest of an installation lies beside the file that a link points to.
		if initdb, err := filepath.EvalSymlinks(filepath.Join(dir, "initdb")); err == nil && filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Dir(initdb))
		}
	}
	return dirs
}

func sharedRoot() string { return cmp.Or(os.Getenv("PG_ROOT"), "/opt/postgresql") }

func userRoot() string {
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join("/", os.Getenv("HOME"), ".local", "share"))
	return filepath.Join(data, "schemalag", "postgresql")
}

// condaRoot is where this user should put a copy. Root's own home would be
// closed to the account that runs the server.
func condaRoot() string {
	if os.Geteuid() == 0 {
		return sharedRoot()
	}
	return userRoot()
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

func inspect(dir string) (Install, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Install{}, err
	}
	in := Install{BinDir: dir}
	for _, name := range []string{"initdb", "postgres", "psql"} {
		if _, err := exec.LookPath(in.Tool(name)); err != nil {
			return Install{}, fmt.Errorf("%s has no program named %s", dir, name)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, in.Tool("postgres"), "--version")
	cmd.Env = []string{"LC_ALL=C"}
	out, err := cmd.CombinedOutput()
	match := versionLine.FindSubmatch(out)
	if err != nil || match == nil {
		return Install{}, fmt.Errorf("%s --version gives no version: %q", cmd.Path, out)
	}
	if in.Major, _ = strconv.Atoi(string(match[1])); in.Major < OldestMajor {
		return Install{}, fmt.Errorf("%s holds PostgreSQL %d: use %d or newer", dir, in.Major, OldestMajor)
	}
	return in, nil
}
