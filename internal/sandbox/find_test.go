package sandbox_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/sandbox"
)

// fakeInstall makes programs that can only tell their version.
func fakeInstall(t *testing.T, dir, version string) string {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	for _, name := range []string{"initdb", "postgres", "psql"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho '"+name+" (PostgreSQL) "+version+"'\n"), 0o755))
	}
	return dir
}

func TestFind(t *testing.T) {
	root, data, links := t.TempDir(), t.TempDir(), t.TempDir()
	inRoot := fakeInstall(t, filepath.Join(root, "91", "bin"), "91.2 (Debian 91.2-1)")
	own := fakeInstall(t, filepath.Join(data, "schemalag", "postgresql", "92", "bin"), "92beta1")
	linked, err := filepath.EvalSymlinks(fakeInstall(t, t.TempDir(), "90.0"))
	must(t, err)
	must(t, os.Symlink(filepath.Join(linked, "initdb"), filepath.Join(links, "initdb")))
	must(t, os.Remove(filepath.Join(fakeInstall(t, filepath.Join(root, "93", "bin"), "93.0"), "initdb")))
	named := fakeInstall(t, t.TempDir(), "91.0")
	t.Setenv("PG_ROOT", root)
	t.Setenv("XDG_DATA_HOME", data)
	t.Setenv("PATH", links)

	for _, tc := range []struct {
		name, binDir string
		major        int
		want         string
	}{
		{"the newest that is complete", "", 0, own},
		{"by version", "", 91, inRoot},
		{"behind a link on PATH", "", 90, linked},
		{"the named one before a newer", named, 0, named},
		{"the named one before its like", named, 91, named},
		{"past the named one", named, 92, own},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("SCHEMALAG_PG_BINDIR", tc.binDir)
			if got, err := sandbox.Find(tc.major); err != nil || got.BinDir != tc.want {
				t.Errorf("Find(%d) = %v, %v; want %s", tc.major, got, err, tc.want)
			}
		})
	}
}

func TestFindSaysWhatIsWrong(t *testing.T) {
	for _, tc := range []struct {
		binDir string
		major  int
		want   string
	}{
		{"", 97, "conda-forge postgresql=97"},
		{"", 13, "use 14 or newer"},
		{t.TempDir(), 0, "has no program named initdb"},
		{fakeInstall(t, t.TempDir(), "9.6.24"), 0, "holds PostgreSQL 9"},
		{fakeInstall(t, t.TempDir(), "unknown"), 0, "gives no version"},
	} {
		t.Setenv("SCHEMALAG_PG_BINDIR", tc.binDir)
		_, err := sandbox.Find(tc.major)
		if err == nil || !strings.Contains(err.Error(), tc.want) || errors.Is(err, sandbox.ErrNotInstalled) != (tc.major == 97) {
			t.Errorf("Find(%d) with %q: got %v, want %q", tc.major, tc.binDir, err, tc.want)
		}
	}
}
