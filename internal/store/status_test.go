package store

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/summary"
)

func TestStatusesAndSamples(t *testing.T) { onBoth(t, testStatusesAndSamples) }

func testStatusesAndSamples(t *testing.T, place Place) {
	s := openAt(t, place)
	const large = 5 << 30
	running := status.Link{Link: report.Link{Name: "sub", Health: &summary.Health{Retained: large}}, Findings: []diff.Finding{finding("a")}, OwnWAL: 7}
	p := status.Pair{Name: "shop", At: start, CheckedAt: start, Links: []status.Link{running, {Link: report.Link{Name: "planned"}}}}
	for _, saved := range []status.Pair{{Name: "shop", At: start}, p, {Name: "skipped", At: start}} {
		check(t, s.SaveStatus(t.Context(), saved))
	}
	check(t, s.SampleWAL(t.Context(), p))
	p.CheckedAt = start.Add(time.Minute)
	check(t, s.SampleWAL(t.Context(), p))
	p.At = start.Add(time.Hour) // with no check since, this adds no sample
	check(t, s.SampleWAL(t.Context(), p))

	second := status.Sample{At: p.CheckedAt, Theirs: large, Ours: 7}
	equal(t, []status.Sample{{At: start, Theirs: large, Ours: 7}, second}, must(s.WALSamples(t.Context(), "shop", "sub", time.Time{})))
	equal(t, []status.Sample{second}, must(s.WALSamples(t.Context(), "shop", "sub", p.CheckedAt)))
	equal(t, 2, rowsIn(t, s, "wal_samples"))
	p.CheckedAt = start
	equal(t, []status.Pair{p}, must(s.Statuses(t.Context(), func(pair string) bool { return pair == "skipped" })))
}
