package monitor

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/store"
)

var (
	onAgenda = catalog.Name{Schema: "public", Name: "Orders"}
	wrongA   = diff.RowReport{Whole: true, Compared: 9, Changed: 2, Columns: map[string]int64{"a": 2}}
	sampled  = diff.RowReport{Compared: 3}
	allEqual = diff.RowReport{Whole: true, Compared: 9}
	gaveWay  = diff.RowReport{Unchecked: peek.ErrGaveUp.Error()}
)

// diary plays comparisons of one table, each when the longest pause is over.
type diary struct {
	*agenda
	t   *testing.T
	now time.Time
}

func newDiary(t *testing.T) *diary {
	d := &diary{newAgenda(store.LinkRows{}), t, time.Unix(0, 0)}
	d.rewrite(onAgenda, d.now)
	return d
}

func (d *diary) compare(r diff.RowReport) (stretch int, givenUp bool) {
	d.t.Helper()
	d.now, r.Table = d.now.Add(lastRecheck), onAgenda
	tables, stretch := d.take(d.now, nil)
	if !tables[onAgenda] {
		d.t.Fatal("the table is not due")
	}
	job := &rowJob{tables: tables, reports: []diff.RowReport{r}, budget: time.Second}
	if !r.Whole && r.Unchecked == "" {
		job.took = job.budget
	}
	return stretch, len(d.accept(job, d.now, time.Second)) > 0
}

func (d *diary) restart() {
	d.t.Helper()
	var kept store.LinkRows
	text, err := json.Marshal(d.kept())
	if err == nil {
		err = json.Unmarshal(text, &kept)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	d.agenda = newAgenda(kept)
}

func (d *diary) differsIn(want map[string]int64) {
	d.t.Helper()
	var got map[string]int64
	for _, r := range d.kept().Differing {
		got = r.Columns
	}
	if difference := cmp.Diff(want, got); difference != "" {
		d.t.Fatalf("(-want +got):\n%s", difference)
	}
}

func TestOnlyAWholeComparisonEndsADifference(t *testing.T) {
	d := newDiary(t)
	d.restart()
	d.compare(wrongA)
	d.restart()
	for range 2 * maxFailures {
		d.compare(gaveWay)
	}
	for want := range 3 {
		if stretch, _ := d.compare(sampled); stretch != want {
			t.Errorf("the budget was doubled %d times, want %d", stretch, want)
		}
	}
	d.differsIn(wrongA.Columns)
	d.compare(diff.RowReport{Compared: 3, Changed: 1, Columns: map[string]int64{"b": 1}})
	d.differsIn(map[string]int64{"a": 2, "b": 1})
	if stretch, _ := d.compare(wrongA); stretch != 0 {
		t.Errorf("a table whose samples differ had its budget doubled %d times", stretch)
	}
	d.differsIn(wrongA.Columns)
	d.compare(allEqual)
	if len(d.tables) > 0 {
		t.Errorf("still due: %+v", d.kept())
	}
}

func TestASampleSettlesADoubt(t *testing.T) {
	d := newDiary(t)
	if d.compare(sampled); len(d.tables) > 0 {
		t.Errorf("still due: %+v", d.kept())
	}
}

func TestARewriteVoidsTheComparisonUnderWay(t *testing.T) {
	d := newDiary(t)
	tables, _ := d.take(d.now, nil)
	d.rewrite(onAgenda, d.now.Add(time.Minute))
	halfway := wrongA
	halfway.Table = onAgenda
	d.accept(&rowJob{tables: tables, reports: []diff.RowReport{halfway}}, d.now, time.Second)
	d.differsIn(nil)
	if early, _ := d.take(d.now.Add(time.Second), nil); len(early) > 0 {
		t.Error("it does not wait for the rest of the migration")
	}
	d.compare(wrongA)
	d.differsIn(wrongA.Columns)
}

func TestAnUnreadableTableIsGivenUpOnOnce(t *testing.T) {
	d := newDiary(t)
	for try := 1; try <= maxFailures; try++ {
		if _, givenUp := d.compare(gaveWay); givenUp != (try == maxFailures) {
			t.Fatalf("try %d: given up is %t", try, givenUp)
		}
	}
	refused := diff.RowReport{Unchecked: peek.ErrDenied.Error()}
	for i, c := range []struct {
		report diff.RowReport
		told   bool
	}{{refused, true}, {refused, false}, {allEqual, false}, {refused, true}} {
		d.errand(onAgenda).scheduled = true
		if _, told := d.compare(c.report); told != c.told || len(d.tables) > 0 {
			t.Errorf("scheduled comparison %d: told is %t, and %d tables are due", i, told, len(d.tables))
		}
		d.restart()
	}
}

func TestConflictsMakeNoStorm(t *testing.T) {
	d := newDiary(t)
	for i, c := range []struct {
		after     time.Duration
		conflicts int64
		compare   bool
	}{
		{0, 7, false}, // from before it was watched
		{time.Second, 8, true}, {time.Second, 9, false}, {conflictPause, 9, true}, {conflictPause, 9, false},
		{0, 0, false}, {0, 9, true}, {conflictPause, 1, true}, // reset by hand
	} {
		if d.now = d.now.Add(c.after); d.count(c.conflicts, d.now) != c.compare {
			t.Errorf("reading %d: want a comparison: %t", i, c.compare)
		}
	}
}
