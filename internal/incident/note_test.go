package incident

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

func TestCommandAheadOfTheDaemon(t *testing.T) {
	d, f := watching(t, Policy{}), haltedAt(10, halting("public.t.a"))
	d.note(true, f)
	d.expect(d.after(time.Second))
	d.states(Open)
	alert := d.expect(d.check(f), "alert 1")

	d.note(true)
	d.states(Repaired)
	d.expect(d.prove(f, matches)) // the daemon still has the finding
	d.oneThread(alert, d.expect(d.check(), "verified 1"))
	d.states(Closed)
}

func TestCommandThatSeesLessDoesNotSilenceTheDaemon(t *testing.T) {
	d, f := watching(t, Policy{}), halting("public.t.a")
	d.check(f)
	d.note(true)
	d.expect(d.after(daemonLag))
	d.states(Open)

	d.note(true)
	d.expect(d.prove(f, matches))
	d.expect(d.after(daemonLag), "alert 1")
	d.states(Open)
}

func TestDaemonTellsWhatHappenedWhileItWasDown(t *testing.T) {
	d, f := watching(t, Policy{}), halting("public.t.a")
	alert := d.check(f)
	d.note(false)
	d.view.Findings = nil
	d.oneThread(alert, d.expect(d.prove(f, matches), "verified 1"))
}

func TestCommandIsNoFirstSight(t *testing.T) {
	d := newDaemon(t, Policy{})
	d.note(false, many(9, narrow)...)
	d.expect(d.check(many(10, narrow)...), "digest 10")
}

func TestCommandEndsOnlyWhatItLookedAt(t *testing.T) {
	d := watching(t, Policy{})
	d.check(halting("public.t.a"), open(noStream, link))
	d.view.Filter = filter(t, []string{"public.other"}, nil)
	d.note(false)
	d.view.Links = map[string]Link{"other": {}}
	d.note(false)
	d.states(Open, Open)
}

func TestRowsThatACommandCompared(t *testing.T) {
	d, f := watching(t, Policy{}), reproduced(finding("rows-differ", "public.t", diff.Diverges, diff.SomeValues))
	f.Evidence, f.Example = []diff.Evidence{{Source: diff.Rows, At: d.now}}, "the rows with id = 17"
	d.note(true, f)
	for _, in := range d.incidents {
		if in.Finding.Example != "" {
			t.Errorf("a key is on record: %q", in.Finding.Example)
		}
	}
	d.expect(d.after(time.Hour))
	d.note(true)
	d.states(Open)
	d.view.Links[link] = Link{Of: diff.Link{Rows: []diff.RowReport{{Table: catalog.Name{Schema: "public", Name: "t"}, Whole: true}}}}
	d.note(true)
	d.states(Repaired)
}
