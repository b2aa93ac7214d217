package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// announce tells the guard its own process id and then becomes the program.
// It holds the guard's pipe open until then, so no program goes unnoticed.
const announce = `echo $$ >&3; exec "$@" 3>&-`

// Process is a program that was started in a [Cell].
type Process struct {
	cell *Cell
	name string
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

// Start runs a program in the cell. The one before it must have ended.
func (c *Cell) Start(program string, args ...string) (*Process, error) {
	log, err := os.OpenFile(c.LogPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	guarded := c.guard != nil
	cmd := exec.Command(program, args...)
	if guarded {
		cmd = exec.Command("/bin/sh", append([]string{"-c", announce, "sh", program}, args...)...)
		cmd.ExtraFiles = []*os.File{c.toGuard}
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir(), scrubbedEnv(c.Dir()), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: c.account}
	p := &Process{cell: c, name: filepath.Base(program), cmd: cmd, done: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", p.name, err)
	}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
		if guarded {
			// The id may be reused now. A guard that has left needs no telling.
			_, _ = c.toGuard.WriteString("\n")
		}
	}()
	return p, nil
}

// Await calls ready until it returns nil. It fails, quoting the end of the log,
// if the program or the context ends first.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return p.failure()
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %w\n%s", p.name, err, ctx.Err(), p.logTail())
		case <-tick.C:
		}
	}
}

// Kill ends the program without letting it save anything, and waits for that.
func (p *Process) Kill() {
	for _, sig := range []syscall.Signal{syscall.SIGQUIT, syscall.SIGKILL} {
		if !p.running() {
			return
		}
		// These fail only when the group has just ended.
		_ = syscall.Kill(-p.cmd.Process.Pid, sig)
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGCONT)
		select {
		case <-p.done:
		case <-time.After(8 * time.Second):
		}
	}
}

func (p *Process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// wait returns when the program or the context ends. It leaves the program running.
func (p *Process) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s is still running: %w", p.name, ctx.Err())
	case <-p.done:
		if p.err != nil {
			return p.failure()
		}
		return nil
	}
}

func (p *Process) failure() error {
	const cannotExecute = 126 // the shell's exit code
	hint := ""
	if p.cell.account != nil && p.cmd.ProcessState.ExitCode() == cannotExecute {
		hint = "\nRoot runs it as an unprivileged user, who must be able to read it: install it outside root's home"
	}
	return fmt.Errorf("%s ended (%s):\n%s%s", p.name, p.cmd.ProcessState, p.logTail(), hint)
}

func (p *Process) logTail() string {
	const maxBytes, maxLines = 4096, 8
	file, err := os.Open(p.cell.LogPath())
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // A shorter log is read from its start.
	text, _ := io.ReadAll(file)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}
