package store

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/notify"
)

var writeSample = flag.Bool("write-sample", false, "write the sample database of the current version")

func samplePath(version int) string { return fmt.Sprintf("testdata/state-v%d.db", version) }

func sampleAck() incident.Ack {
	return incident.NewAck(finding("acked"), "known", "dba", start, start.Add(99*time.Hour))
}

func sampleLabel() catalog.File {
	return catalog.File{Label: "v1", Publisher: snapshot("db1", "a", 1), Subscriber: snapshot("db2", "a", 1)}
}

func sampleShadows() []meaning.Shadowed {
	return []meaning.Shadowed{{Contract: "payments", Old: "1.0.0", New: "2.0.0", Object: finding("amount").Object, Rows: 9, At: start, QuietSince: start}}
}

func makeSample(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	s := must(Open(ctx, dir))
	check(t, s.AddAcks(ctx, sampleAck()))
	update(t, s, 0, finding("open"), finding("repaired"), finding("acked"))
	check(t, s.Delivered(ctx, must(s.Pending(ctx, "slack"))[0], "a handle"))
	update(t, s, 1, finding("open"), finding("acked"))
	check(t, s.SaveExhibit(ctx, must(s.AllIncidents(ctx, false))[0].ID, []byte("an exhibit")))
	check(t, s.SaveMemory(ctx, "shop", memory()))
	check(t, s.SaveLabel(ctx, "shop", sampleLabel(), false))
	must(s.AddHistory(ctx, "shop", diff.Publisher, snapshot("db1", "b", 2)))
	check(t, s.Signatures("shop").Ask(ctx, Origin{}, asking(start), unsent, nil))
	check(t, s.SaveShadows(ctx, Origin{Database: "shop"}, sampleShadows()))
	check(t, s.Close())
	check(t, os.WriteFile(samplePath(version), must(os.ReadFile(filepath.Join(dir, fileName))), 0o644))
}

// TestSamples reads every table of every version's sample. A released sample
// never changes.
func TestSamples(t *testing.T) {
	if *writeSample {
		makeSample(t)
	}
	for v := 1; v <= version; v++ {
		dir, ctx := t.TempDir(), t.Context()
		check(t, os.WriteFile(filepath.Join(dir, fileName), must(os.ReadFile(samplePath(v))), 0o600))
		s := must(OpenDaemon(ctx, dir))
		t.Cleanup(func() { check(t, s.Close()) })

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
}
