package record

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func lacking(table, cause string, steps ...diff.Step) incident.Incident {
	return incident.Incident{Pair: "shop", State: incident.Open, Since: noon, Finding: diff.Finding{
		ID: diff.ID(table), Link: "orders_sub", Rule: "missing-table", Object: diff.Object{Schema: "public", Name: table},
		Impact: diff.Halts, Status: diff.Predicted, When: diff.AnyWrite, Cause: cause, Message: "It is missing.", Repair: steps,
	}}
}

func TestOneCauseHasOneRepairOrder(t *testing.T) {
	step := func(action diff.Action, name string) diff.Step {
		return diff.Step{Side: diff.Subscriber, Action: action, Object: diff.Object{Schema: "public", Name: name}}
	}
	refresh := step(diff.RefreshSubscription, "orders_sub")
	in := lacking("a", "migration", step(diff.CreateTable, "a"), refresh)
	earlier, elsewhere := lacking("c", "migration"), lacking("d", "migration")
	earlier.Since, earlier.Ended, elsewhere.Pair = noon.Add(-2*time.Hour), noon.Add(-time.Hour), "billing"
	r := Of(&in, nil, []incident.Incident{
		in, lacking("b", "migration", step(diff.CreateType, "mood"), step(diff.CreateTable, "b"), refresh), earlier, elsewhere, lacking("e", "another"),
	})
	if related := r.Path.Related; len(related) != 1 || related[0].Object.Name != "b" {
		t.Errorf("related are %+v", related)
	}
	if want := []diff.Step{step(diff.CreateType, "mood"), step(diff.CreateTable, "a"), step(diff.CreateTable, "b"), refresh}; !slices.Equal(r.Repair.Steps, want) {
		t.Errorf("got %+v", r.Repair.Steps)
	}
}

func TestEachKindOfTroubleHasItsOwnAccount(t *testing.T) {
	for _, c := range []struct {
		change   func(*diff.Finding)
		stage    Stage
		reach    Reach
		ruledOut string
	}{
		{func(*diff.Finding) {}, Apply, WholeLink, "has not failed on this"},
		{func(f *diff.Finding) { f.Impact = diff.Blocks }, Publish, PublisherWrites, "subscriber or the network"},
		{func(f *diff.Finding) { f.Impact = diff.Diverges }, Apply, OneTable, "reports no error"},
		{func(f *diff.Finding) { f.Impact, f.Evidence = diff.Diverges, []diff.Evidence{{Source: diff.Rows}} }, Apply, OneTable, "still on their way"},
		{func(f *diff.Finding) { f.Status, f.Object.Schema = diff.Reproduced, "" }, Subscribe, WholeLink, "only idle"},
		{func(f *diff.Finding) { f.Impact = diff.Open }, Unplaced, UnknownReach, "so the link is compatible"},
	} {
		in := lacking("a", "")
		c.change(&in.Finding)
		r := Of(&in, nil, nil)
		if r.Boundary.Stage != c.stage || r.Path.Reach != c.reach || !strings.Contains(r.RuledOut.Explanation, c.ruledOut) || len(r.RuledOut.Against) == 0 {
			t.Errorf("want %s, %s and %q, got %+v", c.stage, c.reach, c.ruledOut, r)
		}
	}
}

func TestEveryDoubtNamesAProbe(t *testing.T) {
	for _, rule := range diff.Rules() {
		in := lacking("a", "")
		in.Finding.Rule, in.Finding.Impact = rule.Name, diff.Open
		if r := Of(&in, nil, nil); rule.Impact != diff.Compatible && (r.Status != Unresolved || r.Boundary.Probe == "") {
			t.Errorf("%s: got %s, with the probe %q", rule.Name, r.Status, r.Boundary.Probe)
		}
	}
}
