package monitor

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
)

// watching is a daemon in this process.
type watching struct {
	Daemon
	t    *testing.T
	stop func()
}

// watch starts a daemon on the link, with these variables and flags besides.
func watch(t *testing.T, link *pgtest.Link, env map[string]string, flags config.Overrides) watching {
	t.Helper()
	flags.Publisher, flags.Subscriber, flags.ProbeInterval = link.Pub.DSN("app"), link.Sub.DSN("app"), "50ms"
	cfg, err := config.Load("", func(name string) string { return env[name] }, flags)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	started, done := make(chan Daemon, 1), make(chan struct{})
	go func() {
		defer close(done)
		err = Watch(ctx, cfg, nil, slog.New(slog.NewTextHandler(t.Output(), nil)), func(_ context.Context, d Daemon) error { started <- d; return nil })
	}()
	w := watching{t: t, stop: func() { cancel(); <-done }}
	t.Cleanup(w.stop)
	select {
	case w.Daemon = <-started:
	case <-done:
		t.Fatal(err)
	}
	return w
}

// await returns the first result on the board that is as wanted.
func (w watching) await(what string, holds func(status.Pair) bool) (p status.Pair) {
	w.t.Helper()
	pgtest.Eventually(w.t, what, func() bool {
		pairs := w.Board.Pairs()
		if _, err := json.Marshal(pairs); err != nil { // which reads all of it, for the race detector
			w.t.Fatal(err)
		}
		if len(pairs) == 0 || len(pairs[0].Links) == 0 {
			return false
		}
		p = pairs[0]
		return holds(p)
	})
	return p
}

func TestBoardGoesOnWithoutTheState(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	d := watch(t, link, nil, config.Overrides{StateDir: t.TempDir()})
	before := d.await("a clean result", func(p status.Pair) bool {
		return p.Links[0].Health != nil && diff.Verdict(p.Links[0].Findings) == diff.Compatible
	})
	if l := before.Links[0]; l.Name != link.Name || l.From == "" || l.From == l.To || before.CheckedAt.IsZero() || before.Unsaved {
		t.Errorf("got %+v", before)
	}
	_ = d.Store.Close() // from here on every write fails, as on a full disk
	link.Pub.Exec(t, "ALTER TABLE t ADD COLUMN a int")
	after := d.await("the drift", func(p status.Pair) bool { return diff.Verdict(p.Links[0].Findings) == diff.Halts && p.Unsaved })
	if len(after.Since) != 1 || len(before.Since) != 0 || diff.Verdict(before.Links[0].Findings) != diff.Compatible {
		t.Errorf("got %+v after %+v", after, before)
	}
}

func TestBoardIsNotCleanBeforeContractsHaveRun(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	// The rule is broken, and cannot say so until the gate opens.
	link.Sub.Exec(t, `GRANT SELECT ON t TO app; CREATE TABLE gate (); GRANT SELECT ON gate TO app;
		CREATE FUNCTION gated() RETURNS int LANGUAGE plpgsql AS
		'BEGIN WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN 1; END'`)
	file := filepath.Join(t.TempDir(), "c.yaml")
	const text = "apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1\nschema: [{name: t, quality: [{query: 'SELECT gated()', mustBe: 0}]}]"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := config.Overrides{StateDir: t.TempDir(), Contracts: []string{file}, ContractTimeout: "1m"}
	// run returns since when the contract is broken.
	run := func(incidentsBefore int) time.Time {
		link.Sub.Exec(t, "DELETE FROM gate")
		d := watch(t, link, nil, flags)
		defer d.stop()
		first := d.await("a result", func(status.Pair) bool { return true })
		if got := status.Report([]status.Pair{first}, nil, time.Now()).Standings()[0]; got.Code != report.Unknown || len(got.Active) > 0 {
			t.Errorf("before its contract has run, the link %s", got.Consequence)
		}
		if incidents, err := d.Store.OpenIncidents(t.Context()); err != nil || len(incidents) != incidentsBefore {
			t.Errorf("got the incidents %+v, and the error %v", incidents, err)
		}
		link.Sub.Exec(t, "INSERT INTO gate DEFAULT VALUES")
		p := d.await("the contract's result", func(p status.Pair) bool { return p.Links[0].Checked() })
		lead := status.Report([]status.Pair{p}, nil, time.Now()).Standings()[0].Lead
		if lead.Rule != "contract-quality" {
			t.Fatalf("got %+v", p.Links[0].Findings)
		}
		return p.Since[lead.ID]
	}
	if first, restarted := run(0), run(1); restarted.IsZero() || restarted.After(first) {
		t.Errorf("it was broken since %s, and after a restart since %s", first, restarted)
	}
}
