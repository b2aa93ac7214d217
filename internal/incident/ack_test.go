package incident

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
)

func TestHolds(t *testing.T) {
	f := narrow("public.t.a")
	as := func(impact diff.Impact, when diff.When) diff.Finding {
		return finding(f.Rule, "public.t.a", impact, when)
	}
	for name, c := range map[string]struct {
		acked, found diff.Finding
		expires      time.Time
		want         bool
	}{
		"for good":           {f, f, never, true},
		"not yet expired":    {f, f, start.Add(1), true},
		"expired":            {f, f, start, false},
		"another finding":    {f, narrow("public.t.b"), never, false},
		"reproduced since":   {f, reproduced(f), never, false},
		"reproduced before":  {reproduced(f), reproduced(f), never, true},
		"predicted again":    {reproduced(f), f, never, true},
		"worse impact":       {f, as(diff.Blocks, diff.SomeValues), never, false},
		"milder impact":      {f, as(diff.Diverges, diff.SomeValues), never, true},
		"now on every write": {f, as(diff.Halts, diff.AnyWrite), never, false},
		"no longer in doubt": {as(diff.Open, ""), f, never, false},
	} {
		acks := Acks{c.acked.ID: NewAck(c.acked, "known", "dba", start.Add(-time.Hour), c.expires)}
		if got := acks.Holds(c.found, start); got != c.want {
			t.Errorf("%s: holds is %v", name, got)
		}
	}
}

func TestAckSilencesUntilItExpires(t *testing.T) {
	d := watching(t, Policy{Grace: time.Minute, Remind: time.Hour})
	f := halting("public.t.a")
	d.ack(f, 5*time.Hour)
	d.expect(d.check(f))
	d.expect(d.after(4 * time.Hour))
	alert := d.expect(d.after(time.Hour), "alert 1")
	d.ack(f, 5*time.Hour)
	d.expect(d.after(4 * time.Hour))
	expired := d.expect(d.after(time.Hour), "alert 1")
	d.ack(f, 5*time.Hour)
	d.expect(d.after(time.Second))
	delete(d.acks, f.ID)
	removed := d.expect(d.after(time.Second), "alert 1")
	d.ack(f, 5*time.Hour)
	d.expect(d.after(time.Second))
	d.oneThread(alert, expired, removed, d.expect(d.check(), "repaired 1"))

	d.expect(d.check(f))
	d.expect(d.check())
}

func TestWorseningVoidsAnAckForGood(t *testing.T) {
	d := newDaemon(t, Policy{Remind: time.Hour})
	f := narrow("public.t.a")
	d.ack(f, 100*time.Hour)
	d.expect(d.check(f))
	d.expect(d.check(reproduced(f)), "alert 1")
	d.expect(d.check(f))
	d.expect(d.after(time.Hour), "reminder 1")
	if d.acks.Holds(f, d.now) {
		t.Error("the ack holds again")
	}
}

func TestAckOfReproducedTroubleEndsWithIt(t *testing.T) {
	d := watching(t, Policy{Remind: time.Hour})
	f := reproduced(halting("public.t.a"))
	d.expect(d.check(f), "alert 1")
	d.ack(f, 100*time.Hour)
	d.expect(d.after(2 * time.Hour))
	d.expect(d.check(), "repaired 1")
	d.expect(d.check(f), "alert 1")
}

func TestAckedBaselineExpiresIntoADigest(t *testing.T) {
	d := newDaemon(t, Policy{})
	baseline := many(9, narrow)
	for _, f := range baseline {
		d.ack(f, time.Hour)
	}
	d.expect(d.check(baseline...))
	d.expect(d.after(time.Hour), "digest 9")
}

func TestReminderLeavesOutWhatIsAcked(t *testing.T) {
	d := watching(t, Policy{Remind: time.Hour})
	burst := many(9, halting)
	d.check(burst...)
	d.ack(burst[0], 100*time.Hour)
	d.expect(d.after(time.Hour), "reminder 8")
}
