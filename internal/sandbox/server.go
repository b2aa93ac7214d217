// Package sandbox starts throw-away PostgreSQL servers from installed binaries.
//
// A server opens no TCP port. It listens on a socket in a folder that only its
// own user can enter, and trusts whoever gets there, so a DSN needs no password.
// It sees nothing of the caller's environment. When the caller is root, the
// server runs as an unprivileged user. However the caller ends, even by
// SIGKILL, the server and its folder go with it unless [Options.Keep] is set.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Superuser is the role that a server starts with by default. Every server has a
// database of that name.
const Superuser = "postgres"

// port only names the socket file, so every server can have the same.
const port = "5432"

// Options describe a server. The zero value is a valid one.
type Options struct {
	// Major is the version, as for [Find].
	Major int
	// Settings are added to postgresql.conf, and override the sandbox's own.
	// Where the server listens cannot be changed.
	Settings map[string]string
	// Superuser names the first role, in place of [Superuser].
	Superuser string
	// Keep leaves the server running when this process ends, until
	// [Server.StopCommand] is run. [Server.Stop] still removes it.
	Keep bool
}

// Server is a throw-away server with UTF8 encoding, the C locale and
// wal_level = logical. Its methods are safe for concurrent use, except that
// Restart must not overlap Stop or another Restart.
type Server struct {
	Install
	cell *Cell

	mu      sync.Mutex
	process *Process
	removed bool
}

// Start creates a server and waits until it takes connections.
// The context limits only the start, not the server's life.
func Start(ctx context.Context, opts Options) (*Server, error) {
	settings, err := renderSettings(opts.Settings)
	if err != nil {
		return nil, err
	}
	install, err := Find(opts.Major)
	if err != nil {
		return nil, err
	}
	cell, err := NewCell()
	if err != nil {
		return nil, err
	}
	s := &Server{Install: install, cell: cell}
	err = s.create(ctx, cmp.Or(opts.Superuser, Superuser), settings)
	if err == nil && opts.Keep {
		err = s.keep()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start PostgreSQL %d: %w", s.Major, err), s.Stop())
	}
	return s, nil
}

func (s *Server) create(ctx context.Context, superuser, settings string) (err error) {
	s.process, err = s.cell.Start(s.Tool("initdb"), "--pgdata", s.dataDir(), "--username", superuser,
		"--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C", "--no-sync", "--no-instructions")
	if err != nil {
		return err
	}
	if err := s.process.wait(ctx); err != nil {
		return err
	}
	if err := errors.Join(os.Truncate(s.LogPath(), 0), s.cell.Append("data/postgresql.conf", settings)); err != nil {
		return err
	}
	return s.launch(ctx)
}

func (s *Server) launch(ctx context.Context) error {
	process, err := s.cell.Start(s.Tool("postgres"), "-D", s.dataDir(), "-k", s.cell.Dir(), "-p", port, "-c", "listen_addresses=")
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.process = process
	s.mu.Unlock()
	return process.Await(ctx, s.ready)
}

// ready reads the state from the lock file, as pg_ctl does. Logging in instead
// would depend on the caller's PG* variables.
func (s *Server) ready(context.Context) error {
	const stateLine = 7
	text, err := os.ReadFile(s.pidFile())
	if err != nil {
		return err
	}
	lines := strings.Split(string(text), "\n")
	leftByCrash := lines[0] != strconv.Itoa(s.current().cmd.Process.Pid)
	if leftByCrash || len(lines) <= stateLine || strings.TrimSpace(lines[stateLine]) != "ready" {
		return errors.New("it is starting up")
	}
	return nil
}

func (s *Server) dataDir() string { return filepath.Join(s.cell.Dir(), "data") }
func (s *Server) pidFile() string { return filepath.Join(s.dataDir(), "postmaster.pid") }

// DSN returns a URL for pgx, for libpq's tools, and for CREATE SUBSCRIPTION on
// another sandbox server. It holds no quote, and ends in a query, so that
// "&name=value" can be appended.
func (s *Server) DSN(db, role string) string {
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s", escape(role), escape(db), s.cell.Dir(), port)
}

// escape percent-encodes a name. libpq does not read "+" as a space.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

// Socket returns the path of the Unix socket on which the server listens.
func (s *Server) Socket() string { return filepath.Join(s.cell.Dir(), ".s.PGSQL."+port) }

// LogPath returns the path of the server's log.
func (s *Server) LogPath() string { return s.cell.LogPath() }

// Env returns a scrubbed environment in which to run client tools against the
// server. Its HOME is a folder in which the server cannot plant a .psqlrc.
func (s *Server) Env() []string { return append(scrubbedEnv(s.cell.top), "PGCLIENTENCODING=UTF8") }

// Running reports whether the server's main process exists.
func (s *Server) Running() bool { return s.current().running() }

func (s *Server) current() *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

// Reload tells the server to read its configuration again. Sessions see the
// new values shortly after it returns.
func (s *Server) Reload() error {
	if err := s.current().cmd.Process.Signal(syscall.SIGHUP); err != nil {
		return fmt.Errorf("reload PostgreSQL: %w", err)
	}
	return nil
}

// Shutdown asks for a fast shutdown and waits for it. The data stays, for
// [Server.Restart]. If the context ends first, the error wraps the context's
// and the server goes on shutting down.
func (s *Server) Shutdown(ctx context.Context) error {
	process := s.current()
	if err := process.cmd.Process.Signal(syscall.SIGINT); errors.Is(err, os.ErrProcessDone) {
		<-process.done
		return nil
	} else if err != nil {
		return fmt.Errorf("shut PostgreSQL down: %w", err)
	}
	return process.wait(ctx)
}

// Restart shuts the server down if it runs, and starts it with the same data and DSNs.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Shutdown(ctx); err != nil {
		return err
	}
	return s.launch(ctx)
}

// Stop ends the server at once and deletes its files. Later calls do nothing.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed {
		return nil
	}
	s.removed = true
	if s.process != nil {
		s.process.Kill()
	}
	return s.cell.Remove()
}
