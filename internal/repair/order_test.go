package repair

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/schemalag/schemalag/diff"
)

func init() {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
}

// finding has a step of each action, on a table that is named as it is. Those on
// the subscription and on types are shared with other findings.
func finding(name string, actions ...diff.Action) diff.Finding {
	f := diff.Finding{ID: diff.ID(name), Impact: diff.Halts}
	for _, action := range actions {
		step := onSubscriber(action, diff.Object{Schema: "public", Name: name}, "")
		switch action {
		case diff.CreateSchema, diff.CreateType, diff.RefreshSubscription, diff.EnableSubscription:
			step.Object = diff.Object{Name: "shared"}
		case diff.Publish:
			step.Side = diff.Publisher
		default:
		}
		f.Repair = append(f.Repair, step)
	}
	return f
}

var findings = []diff.Finding{
	finding("required", diff.CreateSchema, diff.CreateType, diff.AddColumn, diff.Backfill, diff.SetNotNull),
	finding("fresh", diff.CreateSchema, diff.CreateType, diff.CreateTable, diff.RefreshSubscription),
	finding("renamed", diff.Wait, diff.RenameColumn),
	finding("scratch", diff.AddColumn, diff.Wait, diff.DropColumn),
	finding("rekeyed", diff.DropConstraint, diff.AddConstraint),
	finding("dropped", diff.Publish, diff.Backfill),
	finding("conflict", diff.DeleteConflicts, diff.Backfill),
	finding("disabled", diff.EnableSubscription),
}

func TestOrderIsReaderFirst(t *testing.T) {
	want := []diff.Action{
		diff.CreateSchema, diff.CreateType, diff.CreateTable, diff.AddColumn, diff.AddColumn, diff.DropConstraint, diff.AddConstraint,
		diff.Publish, diff.DeleteConflicts, diff.EnableSubscription, diff.Wait, diff.RenameColumn, diff.RefreshSubscription,
		diff.Wait, diff.Backfill, diff.Backfill, diff.Backfill,
	}
	rapid.Check(t, func(t *rapid.T) {
		var got []diff.Action
		for _, step := range Order(rapid.Permutation(findings).Draw(t, "findings")) {
			got = append(got, step.Action)
		}
		if len(got) != len(want)+2 || !slices.Equal(got[:len(want)], want) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestGateHoldsTheRestOfAFinding(t *testing.T) {
	var steps []Step
	for _, f := range findings {
		steps = append(steps, stage(f, f.Repair)...)
	}
	plan := Plan{Steps: arrange(steps)}
	for i, step := range plan.Steps {
		if is(diff.CreateTable, diff.DropConstraint, diff.DeleteConflicts)(step) {
			plan.Steps[i].Hazard = Drops
		}
	}
	var held []string
	for i, refusal := range plan.Refusals(false) {
		if refusal != "" {
			held = append(held, string(plan.Steps[i].Do.Action)+" "+plan.Steps[i].Do.Object.Name)
		}
	}
	want := []string{
		"create-table fresh", "drop-constraint rekeyed", "add-constraint rekeyed", "delete-conflicts conflict", "refresh-subscription shared", "backfill conflict",
	}
	if !slices.Equal(held, want) || len(plan.Runnable(true)) != len(plan.Steps) {
		t.Errorf("held %q", held)
	}
}
