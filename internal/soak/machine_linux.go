package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// diskMiB is the size of the tmpfs.
const diskMiB = 128

// machine is where the daemon runs: a thread of ours, whose children die with it.
// Where that is allowed, the thread has a mount namespace of its own with a tmpfs
// for the state. No one else sees that mount, and it cannot outlast the run.
type machine struct {
	jobs chan func()
	// ballast is the file that fills the tmpfs, or nil if there is none.
	ballast *os.File
	// disk says how the disk is filled.
	disk string
}

func newMachine(disk string, noMount bool) (*machine, error) {
	m := &machine{jobs: make(chan func()), disk: "RLIMIT_FSIZE on the daemon"}
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		for job := range m.jobs {
			job()
		}
	}()
	if noMount {
		return m, nil
	}
	if err := m.do(func() error { return m.mount(disk) }); err != nil {
		m.disk += fmt.Sprintf(" (no tmpfs: %v)", err)
	} else {
		m.disk = fmt.Sprintf("a private tmpfs of %d MiB", diskMiB)
	}
	return m, nil
}

// The main thread cannot end, so it must not become the machine's.
func init() { runtime.LockOSThread() }

func (m *machine) do(job func() error) error {
	result := make(chan error)
	m.jobs <- func() { result <- job() }
	return <-result
}

func (m *machine) mount(dir string) (err error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	// Without this, the tmpfs would show in the namespace that we have left.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("soak", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("size=%dm,mode=0700", diskMiB)); err != nil {
		return err
	}
	m.ballast, err = os.OpenFile(filepath.Join(dir, "ballast"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return err
}

func (m *machine) start(cmd *exec.Cmd) error {
	// In a group of its own, it is spared the terminal's Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return m.do(cmd.Start)
}

// fill leaves a process no room for its state, until free is called.
func (m *machine) fill(pid int) (free func() error, err error) {
	if m.ballast == nil {
		var old unix.Rlimit
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &old); err != nil {
			return nil, err
		}
		free = func() error { return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &old, nil) }
		return free, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: old.Max}, nil)
	}
	for block := make([]byte, 1<<20); err == nil; {
		_, err = m.ballast.Write(block)
	}
	if !errors.Is(err, unix.ENOSPC) {
		return nil, err
	}
	return func() error { return m.ballast.Truncate(0) }, nil
}

func (m *machine) close() error {
	close(m.jobs)
	if m.ballast == nil {
		return nil
	}
	return m.ballast.Close()
}
