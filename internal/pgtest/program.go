package pgtest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of pgbouncer, promtool, alertmanager or chromium. It
// looks where scripts/setup.sh does, and fails the test if it is not there.
func Program(t testing.TB, name string) string {
	t.Helper()
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join("/", os.Getenv("HOME"), ".local", "share"))
	for _, candidate := range []string{
		name, "prometheus-" + name, filepath.Join("/usr/sbin", name),
		filepath.Join(cmp.Or(os.Getenv("PG_ROOT"), "/opt/postgresql"), name, "bin", name),
		filepath.Join(data, "schemalag", "postgresql", name, "bin", name),
	} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%[1]s is not installed: run scripts/setup.sh %[1]s", name)
	return ""
}
