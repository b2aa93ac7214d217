// Package pgtest gives tests real PostgreSQL servers, databases and links.
//
// A test binary shares one publisher and one subscriber, and each test works in
// databases of its own there, so tests can run in parallel. A test needs its own
// server, from [Start], if it changes settings or roles, restarts, measures WAL,
// or keeps a write transaction open for long: that holds up every new slot.
//
// SCHEMALAG_TEST_PG picks the versions: "14", or "14:18" for publisher and
// subscriber. A program that is missing fails the test; nothing is skipped.
package pgtest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/sandbox"
)

// patience bounds every wait. It is long because only a failing test waits it out.
const patience = 90 * time.Second

//go:embed sql/roles.sql
var rolesSQL string

// roomy leaves space for many links at once, each with table syncs and a watcher.
var roomy = map[string]string{
	"autovacuum":                      "off",
	"max_connections":                 "200",
	"max_replication_slots":           "64",
	"max_wal_senders":                 "64",
	"max_worker_processes":            "64",
	"max_logical_replication_workers": "48",
	"max_prepared_transactions":       "16",
	"max_locks_per_transaction":       "128",
}

// Server is a sandbox server with the roles postgres, app and applier (plain
// LOGIN), and monitor (REPLICATION, BYPASSRLS, pg_monitor, pg_read_all_data).
type Server struct{ *sandbox.Server }

type side int

const (
	publisher side = iota
	subscriber
)

var shared [2]struct {
	once   sync.Once
	server *Server
	err    error
}

// Main runs the tests, and then removes the shared servers and the built binary.
// Call it from TestMain. It returns, so that TestMain can check for leaks after
// it; the exit code is still that of the tests.
func Main(m *testing.M) {
	m.Run()
	if err := Close(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		os.Exit(1)
	}
}

// Close is the clean-up of [Main], for a TestMain that runs the tests some other way.
func Close() error {
	err := removeBinary()
	for i := range shared {
		if s := shared[i].server; s != nil {
			err = errors.Join(err, s.Stop())
		}
	}
	return err
}

// Publisher returns the test binary's shared publisher, starting it on first use.
func Publisher(t testing.TB) *Server {
	t.Helper()
	return sharedServer(t, publisher)
}

// Subscriber returns the test binary's shared subscriber, starting it on first use.
func Subscriber(t testing.TB) *Server {
	t.Helper()
	return sharedServer(t, subscriber)
}

// Start returns a server of the publisher's version that lasts as long as the test.
func Start(t testing.TB, settings map[string]string) *Server {
	t.Helper()
	s, err := start(publisher, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func sharedServer(t testing.TB, which side) *Server {
	t.Helper()
	s := &shared[which]
	s.once.Do(func() { s.server, s.err = start(which, nil) })
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.server
}

func start(which side, overrides map[string]string) (*Server, error) {
	majors, err := parseVersions(os.Getenv("SCHEMALAG_TEST_PG"))
	if err != nil {
		return nil, err
	}
	major := majors[which]
	install, err := sandbox.Find(major)
	if errors.Is(err, sandbox.ErrNotInstalled) {
		command := "scripts/setup.sh postgresql"
		if major != 0 {
			command += "-" + strconv.Itoa(major)
		}
		return nil, fmt.Errorf("run %s first: %w", command, err)
	} else if err != nil {
		return nil, err
	}
	settings := maps.Clone(roomy)
	if install.Major >= 18 { // Earlier versions take this from max_replication_slots.
		settings["max_active_replication_origins"] = "64"
	}
	maps.Copy(settings, overrides)

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	server, err := sandbox.Start(ctx, sandbox.Options{Major: install.Major, Settings: settings})
	if err != nil {
		return nil, err
	}
	s := &Server{server}
	if err := s.admin().run(ctx, rolesSQL); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// parseVersions returns the major version of each side; 0 is the preferred one.
func parseVersions(text string) (majors [2]int, err error) {
	if text == "" {
		return majors, nil
	}
	pub, sub, mixed := strings.Cut(text, ":")
	if !mixed {
		sub = pub
	}
	for i, field := range []string{pub, sub} {
		if majors[i], err = strconv.Atoi(field); err != nil || majors[i] <= 0 {
			return majors, fmt.Errorf("SCHEMALAG_TEST_PG is %q: want a major version such as 14, or two such as 14:18", text)
		}
	}
	return majors, nil
}

// Eventually waits until the condition holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if !poll(ctx, condition) {
		t.Fatalf("waited %s for: %s", patience, what)
	}
}

// poll tries a condition, less and less often, until it holds or the context ends.
func poll(ctx context.Context, condition func() bool) bool {
	for pause := 5 * time.Millisecond; !condition(); pause = min(pause*3/2, 100*time.Millisecond) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}
