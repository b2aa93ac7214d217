package main

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/status"
)

// fakeSystemd is the socket that a service of Type=notify reports to.
type fakeSystemd struct {
	t    *testing.T
	path string
	conn net.PacketConn
}

func newSystemd(t *testing.T) fakeSystemd {
	path := filepath.Join(t.TempDir(), "n")
	conn, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(longest)); err != nil {
		t.Fatal(err)
	}
	return fakeSystemd{t, path, conn}
}

// await returns the next message that has the text.
func (s fakeSystemd) await(text string) string {
	s.t.Helper()
	for buffer := make([]byte, 4096); ; {
		n, _, err := s.conn.ReadFrom(buffer)
		if err != nil {
			s.t.Fatalf("want %q: %v", text, err)
		}
		if message := string(buffer[:n]); strings.Contains(message, text) {
			return message
		}
	}
}

func TestSystemdHears(t *testing.T) {
	t.Parallel()
	u, manager := newDBA(t), newSystemd(t)
	link := "\n  - {publisher: " + u.nowhere() + ", subscriber: " + u.nowhere() + "2, name: "
	u.write("c.yaml", "links:"+link+"a}")
	d := u.with("NOTIFY_SOCKET="+manager.path, "WATCHDOG_USEC=150000").start("--config", "c.yaml")
	contains(t, manager.await(""), "READY=1")
	// Servers that are down are no reason for a restart.
	contains(t, manager.await("STATUS=Watching 1 of 1 configured pairs; 1 not read yet"), "WATCHDOG=1")

	u.write("c.yaml", "links:"+link+"a}"+link+"b}")
	d.signal(syscall.SIGHUP)
	contains(t, manager.await("STATUS=Watching 2 of 2"), "WATCHDOG=1")

	d.signal(syscall.SIGTERM)
	manager.await("STOPPING=1")
	if <-d.done; !d.cmd.ProcessState.Success() {
		t.Errorf("the daemon ended with %s", d.cmd.ProcessState)
	}
}

func TestSystemdStall(t *testing.T) {
	t.Parallel()
	manager, board := newSystemd(t), &status.Board{}
	var log transcript
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan error, 1)
	go func() {
		done <- systemd{socket: manager.path, watchdog: 30 * time.Millisecond}.supervise(ctx, monitor.Daemon{
			Board: board, Log: slog.New(slog.NewTextHandler(&log, nil)), Config: func() *config.Config { return &config.Config{} },
		})
	}()
	manager.await("WATCHDOG=1")

	const name = "shop\nWATCHDOG=1"
	board.Post(status.Pair{Name: name, At: time.Now().Add(-24 * time.Hour)})
	manager.await("Stalled")
	for range 3 {
		if got, want := manager.await(""), `STATUS=Stalled pairs: 1, such as "shop\nWATCHDOG=1"`; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	board.Post(status.Pair{Name: name, At: time.Now()})
	contains(t, manager.await("Watching"), "\nWATCHDOG=1")

	stop()
	manager.await("STOPPING=1")
	if err := <-done; err != nil || strings.Count(log.String(), "watchdog is not fed") != 1 {
		t.Errorf("got %v, and the log %s", err, &log)
	}
}

func TestSystemdAbsent(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	u = u.on(u.nowhere(), u.nowhere()+"2").with("NOTIFY_SOCKET=" + filepath.Join(u.dir, "none"))
	d := u.start()
	d.logs("systemd could not be notified")
	d.stop()
	contains(t, u.with("WATCHDOG_USEC=soon").run(3, "watch").stderr, "WATCHDOG_USEC")
}

func TestSystemdIsHiddenFromChildren(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", filepath.Join(t.TempDir(), "none"))
	t.Setenv("WATCHDOG_USEC", "1000000")
	t.Setenv("WATCHDOG_PID", "1")
	run(t.Context(), []string{"--version"}, io.Discard, io.Discard)
	out, err := exec.Command("sh", "-c", `echo "[$NOTIFY_SOCKET$WATCHDOG_USEC$WATCHDOG_PID]"`).Output()
	if err != nil || string(out) != "[]\n" {
		t.Errorf("a child has %q (%v)", out, err)
	}
}
