package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/schemalag/schemalag/internal/sandbox"
)

const module = "github.com/schemalag/schemalag"

// lab is what every benchmark works with.
type lab struct {
	options
	*sheet
	stderr io.Writer
	// cell is a folder that goes even if the run is killed.
	cell *sandbox.Cell
	// firstCheck is from the first size that check was measured at.
	firstCheck tableCost
}

func newLab(ctx context.Context, opts options, stdout, stderr io.Writer) (*lab, error) {
	install, err := sandbox.Find(0)
	if err != nil {
		return nil, err
	}
	cell, err := sandbox.NewCell()
	if err != nil {
		return nil, err
	}
	l := &lab{options: opts, sheet: &sheet{out: stdout}, stderr: stderr, cell: cell}
	if l.binary == "" {
		l.progress("building schemalag")
		l.binary = l.path("schemalag")
		if _, err := execute(exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", l.binary, module+"/cmd/schemalag"), 0); err != nil {
			return nil, errors.Join(err, l.close())
		}
	}
	l.printf("PostgreSQL %d, %s, %s/%s, %d cores; runs of each: %d\n",
		install.Major, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), l.runs)
	return l, nil
}

func (l *lab) close() error { return l.cell.Remove() }

// path names a scratch file.
func (l *lab) path(name string) string { return filepath.Join(filepath.Dir(l.cell.LogPath()), name) }

func (l *lab) progress(format string, args ...any) {
	_, _ = fmt.Fprintf(l.stderr, format+"\n", args...)
}

// schemalag returns a command on the pair that sees none of the caller's settings or state.
func (l *lab) schemalag(ctx context.Context, p *pair, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.binary, args...)
	cmd.Env = append(p.variables(), "HOME="+l.path("home"))
	return cmd
}
