package incident

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

func TestAlertRemindEnd(t *testing.T) {
	d := watching(t, Policy{Remind: time.Hour})
	f := halting("public.orders.nickname")
	alert := d.expect(d.check(f, finding("extra-column", "public.orders.x", diff.Compatible, "")), "alert 1")
	d.expect(d.after(time.Hour - time.Second))
	reminder := d.expect(d.after(time.Second), "reminder 1")
	late := d.expect(d.after(10*time.Hour), "reminder 1")
	ending := d.expect(d.check(), "repaired 1")
	d.oneThread(alert, reminder, late, ending)
	d.headline(ending, "orders_sub: the catalogs agree again on public.orders.nickname")
	if !ending[0].Since.Equal(alert[0].Now) {
		t.Errorf("it lagged since %v, want %v", ending[0].Since, alert[0].Now)
	}
	d.expect(d.after(2 * time.Hour))
	var kinds []EventKind
	for _, e := range d.events {
		kinds = append(kinds, e.Kind)
	}
	if want := []EventKind{Began, Alerted, Ended}; !slices.Equal(kinds, want) {
		t.Errorf("timeline %v, want %v", kinds, want)
	}
	d.oneThread(alert, d.expect(d.prove(f, Proof{Grade: RowMatches}), "verified 1"))
	if again := d.expect(d.check(f), "alert 1"); again[0].Thread == alert[0].Thread || len(d.incidents) != 2 {
		t.Error("trouble that comes back after its closure is not a new incident in a new thread")
	}
}

func TestAlertContent(t *testing.T) {
	d := watching(t, Policy{})
	d.view.Links[link] = Link{Route: "a → b", Facts: []notify.Fact{fact("Retained WAL", "2 GB")}}
	f := reproduced(halting("public.orders.nickname"))
	f.Transaction = &diff.Transaction{XID: 731, LSN: 0x16B3748, CommittedAt: start.Add(-time.Minute)}
	f.Repair = []diff.Step{{Side: diff.Subscriber, Action: diff.AddColumn, Object: f.Object, Definition: "text"}}
	f.Rerun = "an INSERT into public.orders"
	got := d.expect(d.check(f), "alert 1")[0].Message
	want := notify.Message{
		ID: got.ID, Kind: notify.Alert, Link: link, Route: "a → b", Headline: "orders_sub is halted on public.orders.nickname",
		Items: []notify.Item{{
			ID: string(f.ID), Object: "public.orders.nickname", Rule: "missing-column", Impact: "halts", Status: "reproduced", Consequence: f.Message,
		}},
		Since: f.Transaction.CommittedAt, Now: d.now,
		Facts: []notify.Fact{fact("Transaction", "731, at LSN 0/16B3748"), fact("Committed", "2026-03-01 11:59:00 UTC"), fact("Retained WAL", "2 GB")},
		Steps: []notify.Step{{Side: "subscriber", SQL: "ALTER TABLE public.orders ADD COLUMN nickname text;"}},
		Rerun: f.Rerun, Hint: "To accept it: schemalag ack " + string(f.ID) + " --reason …",
	}
	if delta := cmp.Diff(want, got); delta != "" {
		t.Error(delta)
	}
}

func TestFirstSight(t *testing.T) {
	d := newDaemon(t, Policy{Remind: time.Hour})
	baseline := append(many(114, narrow), open("undecided", "public.audit"))
	urgent := []diff.Finding{halting("public.orders.a"), reproduced(narrow("public.orders.b"))}
	d.expect(d.check(slices.Concat(baseline, urgent)...), "alert 1", "alert 1", "digest 115")
	d.expect(d.after(time.Hour), "reminder 1", "reminder 1")
	d.expect(d.check(baseline...), "repaired 1", "repaired 1")
	d.expect(d.check())
	d.expect(d.check(baseline[0]), "alert 1")
}

func TestGrace(t *testing.T) {
	d := watching(t, Policy{Grace: time.Minute})
	f := halting("public.orders.nickname")
	d.expect(d.check(f))
	d.expect(d.after(58 * time.Second))
	d.expect(d.check())
	d.expect(d.after(time.Hour))

	d.expect(d.check(f))
	d.expect(d.after(59 * time.Second))
	if m := d.expect(d.after(time.Second), "alert 1")[0]; m.Now.Sub(m.Since) != time.Minute {
		t.Errorf("it lagged for %v, want the grace period", m.Now.Sub(m.Since))
	}
	d.expect(d.check(), "repaired 1")

	d.expect(d.check(f))
	d.expect(d.check(reproduced(f)), "alert 1")
	d.expect(d.after(time.Hour))
}

func TestDigestWaitsOutGrace(t *testing.T) {
	d := newDaemon(t, Policy{Grace: time.Minute})
	d.expect(d.check(many(5, narrow)...))
	d.expect(d.check(many(4, narrow)...))
	d.expect(d.after(time.Minute), "digest 4")
}

func TestOneCauseIsOneThread(t *testing.T) {
	d := watching(t, Policy{Grace: time.Minute})
	a, b, c := withCause("rename", halting("public.t.a")), withCause("rename", narrow("public.t.b")), withCause("rename", halting("public.t.c"))
	alert := d.expect(d.check(reproduced(a), b), "alert 2")
	d.expect(d.after(time.Hour))
	d.expect(d.check(c)) // the successor waits, and so does the ending
	joined := d.expect(d.after(time.Minute), "alert 1")
	d.oneThread(alert, joined, d.expect(d.check(), "repaired 3"))

	d.expect(d.check(reproduced(a)), "alert 1")
	d.expect(d.check(c))
	d.expect(d.check(), "repaired 1")
}

func TestLinksDoNotShareMessages(t *testing.T) {
	d := newDaemon(t, Policy{})
	d.view.Links["other"] = Link{}
	a, b := halting("public.t.a"), halting("public.t.a")
	b.Link, b.ID = "other", "b"
	if m := d.expect(d.check(a, b, a), "alert 1", "alert 1"); m[0].Thread == m[1].Thread || m[0].ID == m[1].ID {
		t.Error("two links share a thread or a message ID")
	}
}

func TestBurst(t *testing.T) {
	for name, build := range map[string]func(testingT, Policy) *daemon{"at first sight": newDaemon, "later": watching} {
		t.Run(name, func(t *testing.T) {
			d := build(t, Policy{Remind: time.Hour})
			burst := many(114, halting)
			alert := d.expect(d.check(burst...), "alert 114")
			d.expect(d.check(burst[:50]...))
			reminder := d.expect(d.after(time.Hour), "reminder 50")
			worse := d.expect(d.check(reproduced(burst[0]), burst[1]), "alert 1")
			d.expect(d.check(burst[1]))
			d.oneThread(alert, reminder, worse, d.expect(d.check(), "repaired 114"))
			d.expect(d.check(many(maxSeparate, narrow)...), "alert 1", "alert 1", "alert 1")
		})
	}
}

func TestWorsening(t *testing.T) {
	mild := finding("rule", "public.t.a", diff.Diverges, diff.SomeValues)
	for name, worse := range map[string]diff.Finding{
		"reproduced": reproduced(mild),
		"impact":     finding("rule", "public.t.a", diff.Halts, diff.SomeValues),
		"any write":  finding("rule", "public.t.a", diff.Diverges, diff.AnyWrite),
	} {
		t.Run(name, func(t *testing.T) {
			d := watching(t, Policy{})
			d.oneThread(d.expect(d.check(mild), "alert 1"), d.expect(d.check(worse), "alert 1"))
			d.expect(d.check(mild))
			d.expect(d.check(worse))

			d = newDaemon(t, Policy{Remind: time.Hour})
			d.expect(d.check(mild, narrow("public.t.b")), "digest 2")
			d.oneThread(d.expect(d.check(worse, narrow("public.t.b")), "alert 1"),
				d.expect(d.after(time.Hour), "reminder 1"), d.expect(d.check(), "repaired 1"))
		})
	}
}

func TestPredictedWorseningWaitsOutGrace(t *testing.T) {
	d := newDaemon(t, Policy{Grace: time.Minute})
	mild, worse := narrow("public.t.a"), narrow("public.t.a")
	worse.When = diff.AnyWrite
	d.check(mild)
	d.expect(d.after(time.Hour), "digest 1")
	d.expect(d.check(worse))
	d.expect(d.check(mild))
	d.expect(d.after(time.Hour))
	d.expect(d.check(worse))
	d.expect(d.after(time.Minute), "alert 1")
}
