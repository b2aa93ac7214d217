package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/schemalag/schemalag/internal/sandbox"
)

var binary struct {
	once sync.Once
	cell *sandbox.Cell // a folder that goes even if the tests are killed
	path string
	err  error
}

// The test binary starts inside the module, with the Go tool's caches in its
// environment. A test may change both before it asks for the build.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// Binary builds the schemalag command, once for the test binary, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	binary.once.Do(func() {
		if binary.cell, binary.err = sandbox.NewCell(); binary.err != nil {
			return
		}
		// Beside the log, where only we can write.
		binary.path = filepath.Join(filepath.Dir(binary.cell.LogPath()), "schemalag")
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary.path, "github.com/schemalag/schemalag/cmd/schemalag")
		build.Dir, build.Env = startDir, startEnv
		if out, err := build.CombinedOutput(); err != nil {
			binary.err = fmt.Errorf("build schemalag: %w\n%s", err, out)
		}
	})
	if binary.err != nil {
		t.Fatal(binary.err)
	}
	return binary.path
}

func removeBinary() error {
	if binary.cell == nil {
		return nil
	}
	return binary.cell.Remove()
}
