package meaning

import (
	"cmp"
	"fmt"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// breach completes a finding with the steps that a person takes on a side. It has a
// cause of its own, since what rows show of the same column needs another repair.
func (p *player) breach(of contract.Subject, at contract.Place, f diff.Finding, side diff.Side, steps ...string) diff.Finding {
	f = p.Finding(of, at, f)
	f.Cause += " " + string(f.Rule)
	for _, note := range steps {
		f.Repair = append(f.Repair, diff.Step{Side: side, Action: diff.Decide, Object: f.Object, Note: note})
	}
	return f
}

// owner names who may change a promise.
func (p *player) owner(of contract.Subject) string { return cmp.Or(p.Promise(of).Owner, "the owner") }

// exampleRepair is the repair of an example that went wrong in the writer, on the publisher, or else in the reader.
func (p *player) exampleRepair(of contract.Subject, side diff.Side) []string {
	undo := "Mend the writer, and then the rows that it has written since it changed."
	if side == diff.Subscriber {
		undo = "Mend the reader, or the writer if that is what has changed."
	}
	return []string{undo, fmt.Sprintf("If it is meant, have %s publish a version of the contract that says so, and move the readers to it.", p.owner(of))}
}
