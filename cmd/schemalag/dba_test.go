package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

const shop = `
CREATE TABLE orders (id int PRIMARY KEY, total numeric CHECK (total >= 0));
CREATE TABLE customers (id int PRIMARY KEY, name text);`

// dba runs the built binary in a home of their own.
type dba struct {
	t   *testing.T
	dir string
	env []string
}

func newDBA(t *testing.T) *dba {
	dir := t.TempDir()
	return &dba{t, dir, []string{"HOME=" + dir}}
}

// dbaOf returns a DBA whose environment names the link.
func dbaOf(t *testing.T, link *pgtest.Link, role string) *dba {
	return newDBA(t).on(link.Pub.DSN(role), link.Sub.DSN(role))
}

// with returns the same DBA with more variables.
func (u *dba) with(env ...string) *dba { return &dba{u.t, u.dir, slices.Concat(u.env, env)} }

func (u *dba) on(publisher, subscriber string) *dba {
	return u.with("SCHEMALAG_PUBLISHER="+publisher, "SCHEMALAG_SUBSCRIBER="+subscriber)
}

func (u *dba) offline() *dba { return u.on("", "") }

func (u *dba) stateDir() string { return filepath.Join(u.dir, ".local", "state", "schemalag") }

// nowhere returns a DSN at which nothing listens.
func (u *dba) nowhere() string { return "host=" + u.dir + " dbname=shop user=app" }

func (u *dba) write(name, text string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

func (u *dba) read(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(filepath.Join(u.dir, name))
	if err != nil {
		u.t.Fatal(err)
	}
	return string(data)
}

func (u *dba) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), pgtest.Binary(u.t), args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.code, r.stdout, r.stderr)
}

func (u *dba) try(args ...string) result {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run fails the test unless the command exits with the code.
func (u *dba) run(code int, args ...string) result {
	u.t.Helper()
	r := u.try(args...)
	// A starved server may not show two attempts of a worker in time. The answer then is to ask again.
	for again := 0; again < 2 && r.code != code && strings.Contains(r.stdout, "could not be told whether the subscription is running"); again++ {
		r = u.try(args...)
	}
	if r.code != code {
		u.t.Fatalf("schemalag %s: want exit code %d, got %s", strings.Join(args, " "), code, r)
	}
	return r
}

// document has the fields of every command's JSON.
type document struct {
	Version  int
	ExitCode int `json:"exit_code"`
	Headline string
	Verdict  diff.Impact
	Findings []diff.Finding
	Notes    []string
	Links    []struct {
		Name, Pair      string
		Tables          int
		Planned, Judged bool
	}
	Changes, Entries []struct {
		Side    diff.Side
		Label   string
		Changes []struct{ Line string }
	}
	Acks []struct{ ID, Object, Reason, Until string }
}

func (u *dba) json(code int, args ...string) (doc document) {
	u.t.Helper()
	r := u.run(code, append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(r.stdout), &doc); err != nil {
		u.t.Fatalf("%v: %s", err, r)
	}
	return doc
}

// finds runs a command, and wants exactly these findings besides harmless ones,
// each as its rule and object.
func (u *dba) finds(code int, args []string, want ...string) document {
	u.t.Helper()
	doc := u.json(code, args...)
	var got []string
	for _, f := range doc.Findings {
		if f.Impact != diff.Compatible {
			got = append(got, fmt.Sprint(f.Rule, " ", f.Object))
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		u.t.Fatalf("schemalag %s: got findings %q, want %q", strings.Join(args, " "), got, want)
	}
	return doc
}

var words = strings.Fields

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%q", part, text)
		}
	}
}

// entry is a link of a config file.
func entry(name, publisher, subscriber string) string {
	return fmt.Sprintf("  - {name: %s, publisher: %q, subscriber: %q}\n", name, publisher, subscriber)
}

// linkFrom is [pgtest.NewLink] for a publisher of the test's own.
func linkFrom(t *testing.T, server *pgtest.Server) *pgtest.Link {
	t.Helper()
	return linkOf(t, server, pgtest.Subscriber(t))
}

const (
	addNickname     = "ALTER TABLE orders ADD COLUMN nickname text;"
	missingNickname = "missing-column public.orders.nickname"
)
