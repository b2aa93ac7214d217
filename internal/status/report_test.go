package status

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
)

func TestReportNeverCallsTheUnknownClean(t *testing.T) {
	now := time.Now()
	halt := diff.Finding{ID: "1", Link: "sub", Impact: diff.Halts, Status: diff.Predicted, When: diff.AnyWrite}
	links := func(findings ...diff.Finding) []Link {
		return []Link{{Link: report.Link{Name: "sub", Judged: true}, Findings: findings}}
	}
	acked := incident.Acks{halt.ID: incident.NewAck(halt, "planned", "dba", now, time.Time{})}
	for name, c := range map[string]struct {
		pair Pair
		acks incident.Acks
		want report.Code
		note string
	}{
		"clean":              {Pair{At: now, Links: links()}, nil, report.OK, ""},
		"trouble":            {Pair{At: now, Links: links(halt)}, nil, report.Warning, ""},
		"acked":              {Pair{At: now, Links: links(halt)}, acked, report.OK, ""},
		"never watched":      {Pair{}, nil, report.Unknown, "No daemon has checked shop yet"},
		"in its first check": {Pair{At: now}, nil, report.Unknown, "first check"},
		"clean long ago":     {Pair{At: now.Add(-time.Hour), Links: links()}, nil, report.Unknown, "No daemon has checked shop since"},
		"trouble long ago":   {Pair{At: now.Add(-time.Hour), Links: links(halt)}, nil, report.Warning, "since"},
	} {
		c.pair.Name = "shop"
		r := Report([]Pair{c.pair}, c.acks, now)
		code, err := report.Printer{Out: io.Discard}.Print(r)
		if notes := strings.Join(r.Notes, " "); err != nil || code != c.want || !strings.Contains(notes, c.note) || (c.note == "") != (notes == "") {
			t.Errorf("%s: got %s, notes %q, error %v", name, code, notes, err)
		}
	}
}

func TestBoardNamesStalledPairs(t *testing.T) {
	var b Board
	now := time.Now()
	for name, age := range map[string]time.Duration{"slow": staleAfter, "stuck": time.Hour, "removed": time.Hour} {
		b.Post(Pair{Name: name, At: now.Add(-age)})
	}
	b.Remove("removed")
	if got := b.Stalled(now); !slices.Equal(got, []string{"stuck"}) {
		t.Errorf("got %q", got)
	}
}
