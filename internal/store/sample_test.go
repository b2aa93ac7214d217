package store

import (
	"flag"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/notify"
)

var writeSample = flag.Bool("write-sample", false, "write the sample databases of the current version")

func samplePath(version int, ext string) string {
	return fmt.Sprintf("testdata/state-v%d.%s", version, ext)
}

func sampleAck() incident.Ack {
	return incident.NewAck(finding("acked"), "known", "dba", start, start.Add(99*time.Hour))
}

func sampleLabel() catalog.File {
	return catalog.File{Label: "v1", Publisher: snapshot("db1", "a", 1), Subscriber: snapshot("db2", "a", 1)}
}

func sampleShadows() []meaning.Shadowed {
	return []meaning.Shadowed{{Contract: "payments", Old: "1.0.0", New: "2.0.0", Object: finding("amount").Object, Rows: 9, At: start, QuietSince: start}}
}

func sampleStatus() status.Pair {
	link := status.Link{Link: report.Link{Name: "orders_sub", Health: &summary.Health{Retained: 5 << 30}}, OwnWAL: 7}
	return status.Pair{Name: "shop", Daemon: "host", At: start, CheckedAt: start, Links: []status.Link{link}}
}

// fill puts something into every table.
func fill(t *testing.T, s *Store) {
	ctx := t.Context()
	check(t, s.AddAcks(ctx, sampleAck()))
	update(t, s, 0, finding("open"), finding("repaired"), finding("acked"))
	check(t, s.Delivered(ctx, must(s.Pending(ctx, "slack"))[0], "a handle"))
	update(t, s, 1, finding("open"), finding("acked"))
	check(t, s.SaveExhibit(ctx, must(s.AllIncidents(ctx, false))[0].ID, []byte("an exhibit")))
	check(t, s.SaveMemory(ctx, "shop", memory()))
	check(t, s.SaveLabel(ctx, "shop", sampleLabel(), false))
	must(addHistory(ctx, s, "shop", diff.Publisher, snapshot("db1", "b", 2)))
	check(t, s.Signatures("shop").Ask(ctx, Origin{}, asking(start), unsent, nil))
	check(t, s.SaveShadows(ctx, Origin{Database: "shop"}, sampleShadows()))
	check(t, s.SaveStatus(ctx, sampleStatus()))
	check(t, s.SampleWAL(ctx, sampleStatus()))
}

func makeSamples(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(t.Context(), dir))
	fill(t, s)
	check(t, s.Close())
	check(t, os.WriteFile(samplePath(version, "db"), must(os.ReadFile(filepath.Join(dir, fileName))), 0o644))

	db := pgtest.Subscriber(t).NewDB(t)
	fill(t, openAt(t, placeIn(t, db.DSN("postgres"))))
	dump := must(osexec.CommandContext(t.Context(), filepath.Join(db.Server.BinDir, "pg_dump"), "--no-owner", db.DSN("postgres")).Output())
	// What remains loads on every version.
	dump = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout.*|)\n`).ReplaceAll(dump, nil)
	check(t, os.WriteFile(samplePath(version, "sql"), dump, 0o644))
}

// firstOnPostgres is the oldest version that PostgreSQL can have.
const firstOnPostgres = 4

// TestSamples reads every table of every version's samples. A released sample
// never changes.
func TestSamples(t *testing.T) {
	t.Parallel()
	if *writeSample {
		makeSamples(t)
	}
	for v := 1; v <= version; v++ {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, fileName), must(os.ReadFile(samplePath(v, "db"))), 0o600))
		isSample(t, daemonAt(t, Place{Dir: dir}), v)
		if v >= firstOnPostgres {
			db := pgtest.Subscriber(t).NewDB(t)
			db.Exec(t, string(must(os.ReadFile(samplePath(v, "sql")))))
			isSample(t, daemonAt(t, placeIn(t, db.DSN("postgres"))), v)
		}
	}
}

// isSample compares the state with what fill stored at a version.
func isSample(t *testing.T, s *Store, v int) {
	ctx := t.Context()
	equal(t, []incident.Ack{sampleAck()}, must(s.ListAcks(ctx)))
	equal(t, memory(), must(s.Memory(ctx, "shop")))
	equal(t, sampleLabel(), must(s.LoadLabel(ctx, must(s.FindLabel(ctx, "v1", Pair{})))))
	equal(t, snapshot("db1", "b", 2), must(s.Load(ctx, must(s.Latest(ctx, "shop", diff.Publisher)).ID)))

	equal(t, "an exhibit", string(must(s.Exhibit(ctx, must(s.AllIncidents(ctx, false))[0].ID))))

	if shelf := s.Signatures("shop"); v >= 2 {
		want := asking(start)
		equal(t, want.Questions, must(shelf.Questions(ctx, start)))
		// The baselines still work: nothing is asked of the same rows, and two things of others.
		kept := must(shelf.Load(ctx, payments.Name))
		equal(t, 0, len(kept.Observe(payments, true, start)))
		kept.Record(payments, 1, "later", 9000, paymentStats("1000000", 0.5, "refunded"))
		equal(t, 2, len(kept.Observe(payments, true, start)))
	} else {
		equal(t, 0, len(must(shelf.Stamps(ctx))))
	}

	if v >= 3 {
		equal(t, sampleShadows(), must(s.Shadows(ctx, Origin{Database: "shop"})))
	}

	if v >= 4 {
		equal(t, sampleStatus().Links[0].Health.Retained, must(s.Statuses(ctx, func(string) bool { return false }))[0].Links[0].Health.Retained)
		equal(t, []status.Sample{{At: start, Theirs: 5 << 30, Ours: 7}}, must(s.WALSamples(ctx, "shop", "orders_sub", start)))
	}

	timelines := map[string]string{}
	for _, listed := range must(s.Incidents(ctx, "shop")) {
		in, events, err := s.Incident(ctx, listed.ID)
		check(t, err)
		equal(t, finding(in.Finding.Cause), in.Finding)
		for _, e := range events {
			timelines[in.Finding.Cause] += string(e.Kind) + " "
		}
	}
	equal(t, map[string]string{"open": "began alerted ", "repaired": "began alerted ended ", "acked": "began ack-began "}, timelines)

	equal(t, []notify.Kind{notify.Alert, notify.Alert, notify.Reminder, notify.Repaired}, waiting(t, s, "webhook"))
	_, handle, err := s.Message(ctx, must(s.Pending(ctx, "slack"))[1])
	check(t, err)
	equal(t, "a handle", handle)
	equal(t, true, update(t, s, 1, finding("open"), finding("acked")).Empty())
}
