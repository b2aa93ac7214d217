//go:build !linux

package main

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("it takes Linux to fill the daemon's disk, and to be sure that the daemon ends with the run")

type machine struct{ disk string }

func newMachine(string, bool) (*machine, error) { return nil, errNotLinux }
func (*machine) start(*exec.Cmd) error          { return errNotLinux }
func (*machine) fill(int) (func() error, error) { return nil, errNotLinux }
func (*machine) close() error                   { return nil }
