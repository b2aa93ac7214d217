package metrics

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/replication"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func finding(id diff.ID, impact diff.Impact, status diff.Status, when diff.When) diff.Finding {
	return diff.Finding{ID: id, Impact: impact, Status: status, When: when, Message: "private", Object: diff.Object{Schema: "public", Name: "private"}}
}

// halted is a reading that has every metric.
func halted() Reading {
	accepted := finding("accepted", diff.Blocks, diff.Predicted, diff.SomeOperations)
	link := status.Link{
		Link: report.Link{
			Name: "sub", Judged: true, Health: &summary.Health{State: replication.Halted, Behind: 100, Retained: 200, Limit: new(int64(1000))},
		},
		Findings: []diff.Finding{
			accepted, finding("halt", diff.Halts, diff.Reproduced, diff.AnyWrite), finding("harmless", diff.Compatible, diff.Predicted, ""),
		},
		TableStates: map[catalog.SyncState]int{catalog.SyncReady: 7}, ApplyErrors: new(int64(3)), SyncErrors: new(int64(0)), Streaming: true, OwnWAL: 50,
	}
	return Reading{
		At: noon, Version: "v1.2.3", Configured: 2, StateUsable: true, Notifiers: map[string]outbox.Stats{"slack": {Sent: 4, Failed: 2, Waiting: 1}},
		Acks: incident.Acks{accepted.ID: incident.NewAck(accepted, "known", "dba", noon, time.Time{})},
		Pairs: []status.Pair{{
			Name: "shop", At: noon, CheckedAt: time.Unix(1000, 0), Links: []status.Link{link},
			Since: map[diff.ID]time.Time{"accepted": noon.Add(-time.Hour), "halt": noon.Add(-time.Minute)},
		}},
	}
}

func scrape(t *testing.T, r Reading) string {
	t.Helper()
	families, err := New(func() Reading { return r }).Gather()
	var text strings.Builder
	for i := 0; err == nil && i < len(families); i++ {
		_, err = expfmt.MetricFamilyToText(&text, families[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), pgtest.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
}

func TestSeries(t *testing.T) {
	// In has and lacks, "@" stands for the labels of the link.
	for name, c := range map[string]struct {
		change     func(*Reading, *status.Link)
		has, lacks []string
	}{
		"halted": {
			func(*Reading, *status.Link) {},
			[]string{
				`findings{impact="halts",@,status="reproduced",when="any_write"} 1`, `findings{impact="blocks",@,status="predicted",when="some_operations"} 0`,
				`findings{impact="compatible",@,status="predicted",when=""} 1`, `findings_acknowledged{@} 1`, `link_verdict{@,verdict="halts"} 1`,
				`schema_lag_seconds{@} 60`, `subscription_state{@,state="halted"} 1`, `subscription_state{@,state="idle"} 0`,
				`subscription_tables{@,state="ready"} 7`, `apply_errors_total{@} 3`, `retained_wal_bytes{@,slot="subscription"} 200`,
				`retained_wal_bytes{@,slot="watcher"} 50`, `last_success_timestamp_seconds{pair="shop"} 1000`,
				`notification_failures_total{notifier="slack"} 2`, `pairs_configured 2`, `pairs_watched 1`,
			},
			[]string{"private"},
		},
		"clean": {
			func(_ *Reading, l *status.Link) { l.Findings = nil },
			[]string{`link_checked{@} 1`, `link_verdict{@,verdict="compatible"} 1`, `schema_lag_seconds{@} 0`}, nil,
		},
		"before its contracts have run": {
			func(_ *Reading, l *status.Link) { l.Findings, l.Pending = nil, true },
			[]string{`link_checked{@} 0`, `link_verdict{@,verdict="open"} 1`, `subscription_tables{@,state="ready"} 7`},
			[]string{"schemalag_findings{", "schema_lag_seconds"},
		},
		"in doubt": {
			func(_ *Reading, l *status.Link) {
				l.Findings = []diff.Finding{finding("locked", diff.Open, diff.Predicted, "")}
			},
			[]string{`link_verdict{@,verdict="open"} 1`}, []string{"schema_lag_seconds"},
		},
		"unreachable": {
			func(_ *Reading, l *status.Link) {
				*l = status.Link{Link: report.Link{Name: "sub"}, Findings: []diff.Finding{finding("away", diff.Open, diff.Predicted, "")}}
			},
			[]string{`link_checked{@} 0`, `findings{impact="open",@,status="predicted",when=""} 1`},
			[]string{`impact="halts"`, "schema_lag_seconds", "schemalag_subscription_", "retained_wal", "apply_errors"},
		},
		"clean long ago": {
			func(r *Reading, l *status.Link) { r.At, l.Findings = noon.Add(time.Hour), nil },
			[]string{`link_checked{@} 0`, `link_verdict{@,verdict="open"} 1`}, []string{"schemalag_findings", "schema_lag_seconds", "schemalag_subscription_"},
		},
		"in its first check": {
			func(r *Reading, _ *status.Link) { r.Pairs[0] = status.Pair{Name: "shop", At: noon} },
			[]string{`link_checked{link="shop",pair="shop"} 0`}, []string{"last_success", "schemalag_findings"},
		},
		"no reading": {
			func(_ *Reading, l *status.Link) { l.Health, l.ApplyErrors, l.SyncErrors = nil, nil, nil },
			[]string{`subscription_state{@,state="unknown"} 1`}, []string{"apply_errors", `slot="subscription"`},
		},
		"slot lost": {func(_ *Reading, l *status.Link) { l.Health.State = replication.SlotLost }, nil, []string{`slot="subscription"`}},
		"planned":   {func(_ *Reading, l *status.Link) { l.Planned = true }, []string{`link_checked{@} 1`}, []string{"schemalag_subscription_"}},
		"removed":   {func(r *Reading, _ *status.Link) { r.Pairs = nil }, []string{"pairs_watched 0"}, []string{"shop"}},
		"odd name": {
			func(_ *Reading, l *status.Link) { l.Name = "a\"\n\xff" }, []string{`link_checked{link="a\"\n` + "\uFFFD" + `",pair="shop"} 1`}, nil,
		},
	} {
		r := halted()
		c.change(&r, &r.Pairs[0].Links[0])
		text := scrape(t, r)
		for _, line := range c.has {
			if line = "\nschemalag_" + strings.Replace(line, "@", `link="sub",pair="shop"`, 1) + "\n"; !strings.Contains(text, line) {
				t.Errorf("%s: this is missing:%s", name, line)
			}
		}
		for _, part := range c.lacks {
			if strings.Contains(text, part) {
				t.Errorf("%s: %s is there", name, part)
			}
		}
	}
}

func TestLinters(t *testing.T) {
	if problems, err := testutil.GatherAndLint(New(halted)); err != nil || len(problems) > 0 {
		t.Errorf("%v, %v", problems, err)
	}
	promtool(t, scrape(t, halted()), "check", "metrics")
}

// BenchmarkScrape gathers 100 links.
func BenchmarkScrape(b *testing.B) {
	r := halted()
	for len(r.Pairs) < 100 {
		next := r.Pairs[len(r.Pairs)-1]
		next.Name += "x"
		r.Pairs = append(r.Pairs, next)
	}
	registry := New(func() Reading { return r })
	b.ReportAllocs()
	for b.Loop() {
		if _, err := registry.Gather(); err != nil {
			b.Fatal(err)
		}
	}
}
