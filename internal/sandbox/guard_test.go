package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/sandbox"
)

// parentMode, in the environment, turns the test binary into a parent to be killed.
const parentMode = "SANDBOX_TEST_PARENT"

func TestMain(m *testing.M) {
	if mode := os.Getenv(parentMode); mode != "" {
		s, err := sandbox.Start(context.Background(), sandbox.Options{Keep: mode == "keep"})
		if err == nil && mode == "restart" {
			err = s.Restart(context.Background())
		}
		if err != nil {
			panic(err)
		}
		fmt.Printf("%s\n%s\n", s.DSN("postgres", "postgres"), s.StopCommand())
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = s.Stop() // Reached only if the test itself died.
		return
	}
	pgtest.Main(m)
}

type parent struct {
	cmd *exec.Cmd
	out *bufio.Scanner
	dir string // its TMPDIR
}

func startParent(t *testing.T, mode string) *parent {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	p := &parent{cmd: exec.CommandContext(t.Context(), self), dir: shortTempDir(t)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), parentMode+"="+mode, "TMPDIR="+p.dir), os.Stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = p.cmd.StdinPipe()
	must(t, err)
	out, err := p.cmd.StdoutPipe()
	must(t, err)
	p.out = bufio.NewScanner(out)
	must(t, p.cmd.Start())
	return p
}

func (p *parent) line(t *testing.T) string {
	t.Helper()
	if !p.out.Scan() {
		t.Fatal("the parent ended early")
	}
	return p.out.Text()
}

// kill takes the parent's whole process group, as a shell or a CI runner does.
func (p *parent) kill(t *testing.T) {
	t.Helper()
	must(t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL))
	_ = p.cmd.Wait()
}

// lockHolder waits for the id of the process that holds the data folder.
func (p *parent) lockHolder(t *testing.T) (pid int) {
	t.Helper()
	pgtest.Eventually(t, "a lock file", func() bool {
		files, _ := filepath.Glob(filepath.Join(p.dir, "*/run/data/postmaster.pid"))
		for _, file := range files {
			text, _ := os.ReadFile(file)
			_, _ = fmt.Sscan(string(text), &pid)
		}
		return pid != 0
	})
	return max(pid, -pid) // It is negative during initdb.
}

func (p *parent) wantNothingLeft(t *testing.T, pids []int) {
	t.Helper()
	pgtest.Eventually(t, "the folder goes", func() bool { return empty(p.dir) })
	pgtest.Eventually(t, "the processes end", func() bool { return !slices.ContainsFunc(pids, alive) })
}

func serverProcesses(t *testing.T, dsn string) []int {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // An open session must not keep the server.
	rows, _ := conn.Query(t.Context(), "SELECT pid FROM pg_stat_activity")
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int])
	must(t, err)
	return pids
}

func TestKilledParentLeavesNothing(t *testing.T) {
	for _, mode := range []string{"initdb", "running", "restart"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			p := startParent(t, mode)
			var pids []int
			if mode != "initdb" {
				pids = serverProcesses(t, p.line(t))
			}
			pids = append(pids, p.lockHolder(t))
			p.kill(t)
			p.wantNothingLeft(t, pids)
		})
	}
}

func TestKeptServerOutlivesItsParent(t *testing.T) {
	p := startParent(t, "keep")
	dsn, stop := p.line(t), p.line(t)
	t.Cleanup(func() { _ = exec.Command("sh", "-c", stop).Run() })
	p.kill(t)
	pids := append(serverProcesses(t, dsn), p.lockHolder(t))
	if out, err := exec.Command("sh", "-c", stop).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("%s: %v\n%s", stop, err, out)
	}
	p.wantNothingLeft(t, pids)
}

// shortTempDir returns a folder that the sandbox accepts as TMPDIR, also for root.
func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "sandbox") //nolint:usetesting // t.TempDir is private, and too long for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o711))
	return dir
}

func empty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// alive does not count a zombie, which a container's first process may never collect.
func alive(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
