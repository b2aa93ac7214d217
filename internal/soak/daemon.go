package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// daemon is `schemalag watch`, through all its lives.
type daemon struct {
	binary    string
	args, env []string
	machine   *machine
	log       logbook
	// died is told of an end that the run did not ask for.
	died func(error)

	cmd      *exec.Cmd
	ended    chan struct{}
	expected atomic.Bool
	// address is where it serves its metrics.
	address string
}

// start returns once the daemon listens.
func (d *daemon) start(ctx context.Context) error {
	earlier := len(d.log.entries("listening"))
	cmd, ended := exec.Command(d.binary, d.args...), make(chan struct{})
	cmd.Env, cmd.Stderr = d.env, &d.log
	d.expected.Store(false)
	if err := d.machine.start(cmd); err != nil {
		return fmt.Errorf("start the daemon: %w", err)
	}
	d.cmd, d.ended = cmd, ended
	go func() {
		defer close(ended)
		_ = cmd.Wait() // ProcessState says how
		if !d.expected.Load() {
			d.died(fmt.Errorf("the daemon has ended by itself, with %s", cmd.ProcessState))
		}
	}()
	return until(ctx, "the daemon to listen", func() bool {
		entries := d.log.entries("listening")
		if len(entries) > earlier {
			d.address = entries[earlier].Address
		}
		return len(entries) > earlier
	})
}

func (d *daemon) signal(signal syscall.Signal) error { return d.cmd.Process.Signal(signal) }

// kill ends the daemon, if it runs, and waits for that.
func (d *daemon) kill() {
	if d.cmd != nil {
		d.expected.Store(true)
		_ = d.signal(syscall.SIGKILL) // it fails only if the daemon has ended
		<-d.ended
	}
}

// stop ends the daemon as a service manager would, and wants exit code 0.
func (d *daemon) stop(ctx context.Context) error {
	d.expected.Store(true)
	if err := d.signal(syscall.SIGTERM); err != nil {
		return err
	}
	err := until(ctx, "the daemon to stop", func() bool {
		select {
		case <-d.ended:
			return true
		default:
			return false
		}
	})
	if err == nil && !d.cmd.ProcessState.Success() {
		err = fmt.Errorf("the daemon has answered SIGTERM with %s", d.cmd.ProcessState)
	}
	return err
}

// logbook collects the daemon's log, which is JSON but for a crash.
type logbook struct {
	mu     sync.Mutex
	text   []byte
	read   int // how much of text is in parsed
	parsed []entry
}

type entry struct{ Msg, Address string }

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	for line := range bytes.Lines(l.text[l.read : bytes.LastIndexByte(l.text, '\n')+1]) {
		var e entry
		if l.read += len(line); json.Unmarshal(line, &e) == nil {
			l.parsed = append(l.parsed, e)
		}
	}
	return len(p), nil
}

// entries returns those with the message.
func (l *logbook) entries(message string) []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.parsed), func(e entry) bool { return e.Msg != message })
}

// expect returns a question: has the message been logged since this call?
func (l *logbook) expect(message string) func() bool {
	earlier := len(l.entries(message))
	return func() bool { return len(l.entries(message)) > earlier }
}

// tail returns the last lines.
func (l *logbook) tail(lines int) []byte {
	all := slices.Collect(bytes.Lines(l.whole()))
	return bytes.Join(all[max(0, len(all)-lines):], nil)
}

func (l *logbook) whole() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.text)
}
