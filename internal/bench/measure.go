package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// sample is one run of a program.
type sample struct {
	stdout    []byte
	wall, cpu time.Duration
	// peak is the most resident memory, in bytes. Linux starts a child's count at
	// its parent's, so this program has to stay small.
	peak int64
}

// execute runs a program that must end with that exit code.
func execute(cmd *exec.Cmd, code int) (sample, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	err := cmd.Run()
	wall, state := time.Since(began), cmd.ProcessState
	if state == nil {
		return sample{}, err
	}
	if state.ExitCode() != code {
		return sample{}, fmt.Errorf("%s ended with %s, and %d was expected:\n%.2000s%.2000s", filepath.Base(cmd.Path), state, code, &stderr, &stdout)
	}
	return sample{stdout.Bytes(), wall, state.UserTime() + state.SystemTime(), peakOf(state)}, nil
}

// peakOf returns the most resident memory that a program has had, in bytes.
func peakOf(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some systems
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak
}

// series is one figure from each run.
type series []float64

func (s *series) add(d time.Duration) { *s = append(*s, d.Seconds()) }

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}
