package incident

import (
	"slices"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

var (
	every   diff.Finding
	matches = Proof{Grade: RowMatches, Detail: "The row reads back right."}
	skipped = Proof{Grade: Failed, Detail: "The row is missing.", Lost: "1 INSERT into public.t"}
)

func haltedAt(lsn catalog.LSN, f diff.Finding) diff.Finding {
	f.Transaction = &diff.Transaction{XID: 7, LSN: lsn}
	return reproduced(f)
}

func TestFromAlertToVerified(t *testing.T) {
	d, f := watching(t, Policy{Remind: time.Hour}), halting("public.t.a")
	alert := d.expect(d.check(f), "alert 1")
	contained := d.expect(d.contain(f), "contained 1")
	reminder := d.expect(d.after(time.Hour), "reminder 1")
	d.states(Contained)
	repaired := d.expect(d.check(), "repaired 1")
	for _, grade := range []Grade{NotExercised, RehearsedOnly, Failed} {
		d.expect(d.prove(f, Proof{Grade: grade}))
		d.expect(d.after(24 * time.Hour))
		d.states(Repaired)
	}
	verified := d.expect(d.prove(f, Proof{Grade: ProvenByOrigin}), "verified 1")
	d.headline(verified, "orders_sub: the repair of public.t.a holds (proven by commit origin)")
	d.oneThread(alert, contained, reminder, repaired, verified)
	d.expect(d.prove(f, skipped))
	d.states(Closed)
}

func TestOnlyAReasonClosesWithoutAProof(t *testing.T) {
	for _, c := range []Closure{{How: ByHand}, {How: Proven, Reason: "trust me"}, {How: Settled, Reason: "trust me"}} {
		in := Incident{State: Repaired}
		if _, err := in.Close(c); err == nil || in.State != Repaired {
			t.Errorf("%+v has closed it", c)
		}
	}
	d := watching(t, Policy{})
	d.check(halting("public.t.a"))
	d.check()
	d.headline(d.expect(d.close(every, Undone), "resolved 1"), "orders_sub: the publisher's change to public.t.a was undone, which leaves nothing to prove")
}

func TestClosedByHandIsSilentUntilItGetsWorse(t *testing.T) {
	d, f := watching(t, Policy{Remind: time.Hour}), halting("public.t.a")
	d.check(f)
	closed := d.expect(d.close(f, ByHand), "resolved 1")
	d.headline(closed, "orders_sub: public.t.a was closed by dba, without proof")
	if !slices.Contains(closed[0].Facts, fact("Not repaired", "1 finding")) || !slices.Contains(closed[0].Facts, fact("Reason", "the table is retired")) {
		t.Errorf("got %+v", closed[0].Facts)
	}
	d.expect(d.after(5 * time.Hour))
	d.states(Closed)
	d.expect(d.check(reproduced(f)), "alert 1")
	d.states(Open)
}

func TestFindingThatReturns(t *testing.T) {
	d, f := watching(t, Policy{}), halting("public.t.a")
	d.oneThread(d.check(f), d.expect(d.check(), "repaired 1"), d.expect(d.check(haltedAt(10, f)), "alert 1"), d.expect(d.check(), "repaired 1"))
	d.states(Repaired)

	// The first transaction is still owed its proof.
	d.expect(d.check(haltedAt(20, f)), "alert 1")
	d.states(Repaired, Open)
}

func TestReproductionOutlivesTheHalt(t *testing.T) {
	d, f := watching(t, Policy{}), halting("public.t.a")
	for _, now := range []diff.Finding{haltedAt(10, f), haltedAt(20, f), f, open(f.Rule, "public.t.a")} {
		d.check(now)
	}
	d.check()
	d.states(Repaired)
	for _, in := range d.incidents {
		if got := in.Worst().Transaction; got == nil || got.LSN != 10 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestLostRowsAlertOnce(t *testing.T) {
	d, f := watching(t, Policy{}), haltedAt(10, halting("public.t.a"))
	alert, repaired := d.check(f), d.check()
	lost := d.expect(d.prove(f, skipped), "alert 1")
	d.headline(lost, "orders_sub lost changes to public.t.a: the repair failed its proof")
	d.expect(d.prove(f, Proof{Grade: Failed, Lost: "2 INSERTs into public.t"}))
	d.oneThread(alert, repaired, lost, d.expect(d.prove(f, matches), "verified 1"))
}

func TestDigestGetsNoFlood(t *testing.T) {
	d, baseline := newDaemon(t, Policy{}), many(114, narrow)
	d.expect(d.check(baseline...), "digest 114")
	d.expect(d.contain(every))
	d.expect(d.check())
	d.expect(d.prove(baseline[0], matches))
	d.expect(d.close(baseline[1], ByHand))
	d.expect(d.prove(every, skipped), "alert 112")
}

func TestManyProofsAreFewMessages(t *testing.T) {
	d, burst := watching(t, Policy{}), many(20, halting)
	d.check(burst...)
	d.expect(d.contain(every), "contained 20")
	d.expect(d.check(), "repaired 20")
	for _, f := range burst[:5] {
		d.expect(d.prove(f, matches))
	}
	d.headline(d.expect(d.after(proofPatience), "progress 5"), "orders_sub: public.t00000 and 4 more verified (row matches)")
	for _, f := range burst[5:19] {
		d.expect(slices.Concat(d.prove(f, matches), d.after(time.Hour)))
	}
	d.headline(d.expect(d.prove(burst[19], Proof{Grade: ProvenByOrigin}), "verified 20"), "orders_sub: the repair of public.t00000 and 19 more holds (row matches)")
}

func TestOneClosedByHandKeepsAThreadFromVerified(t *testing.T) {
	d, a, b := watching(t, Policy{}), withCause("c", halting("public.t.a")), withCause("c", halting("public.t.b"))
	d.check(a, b)
	d.expect(d.close(a, ByHand), "progress 1")
	d.expect(d.check(a), "repaired 1")
	d.expect(d.prove(b, matches), "resolved 2")
}

func TestNothingToProve(t *testing.T) {
	d := watching(t, Policy{})
	d.view.Links[link] = Link{Planned: true}
	d.check(halting("public.t.a"), open("undecided", "public.u"))
	d.expect(d.check(), "resolved 1", "resolved 1")
	d.states(Closed, Closed)
}
