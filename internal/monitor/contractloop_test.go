package monitor

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
)

// contractLoop is a loop whose jobs are played by hand.
type contractLoop struct {
	*loop
	now time.Time
}

func newContractLoop() contractLoop {
	return contractLoop{&loop{log: slog.New(slog.DiscardHandler), applied: &config.Config{}}, time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
}

func promised(rule diff.RuleName, column string) diff.Finding {
	return diff.Promise{Contract: "payments", Object: diff.Object{Schema: "public", Name: "payments", Column: column}}.Finding("", diff.Finding{Rule: rule})
}

func (l contractLoop) ends(job contractJob, findings ...diff.Finding) {
	job.check, job.checked.Findings, job.contracts = true, findings, []*contract.Contract{{ID: "payments"}}
	l.contracts.job = &job
	l.acceptContracts(l.now)
}

func (l contractLoop) runs(job contractJob, findings ...diff.Finding) {
	l.contracts.checks.begin(l.now)
	l.ends(job, findings...)
}

// judges holds the outcome, given what the catalogs show, to its rules and to whether incidents may end.
func (l contractLoop) judges(t *testing.T, structure []diff.Finding, pending bool, want ...diff.RuleName) {
	t.Helper()
	out := l.withContracts(Outcome{Findings: structure, held: held{pending: true}})
	var got []diff.RuleName
	for _, f := range out.Findings {
		got = append(got, f.Rule)
	}
	if slices.Sort(got); out.held.pending != pending || !slices.Equal(got, want) {
		t.Errorf("got %q and pending %t, want %q and %t", got, out.held.pending, want, pending)
	}
}

func TestAColumnThatIsBackWaitsForItsCheck(t *testing.T) {
	l, renamed := newContractLoop(), []diff.Finding{promised("contract-renamed", "amount")}
	l.runs(contractJob{skipped: missing(renamed)})
	l.judges(t, renamed, false, "contract-renamed")
	l.judges(t, nil, true)
	l.runs(contractJob{}, promised("contract-quality", "amount"))
	l.judges(t, nil, false, "contract-quality")
}

func TestAJobThatCannotConnectIsADoubt(t *testing.T) {
	l, failed := newContractLoop(), contractJob{err: errors.New("too many connections")}
	l.runs(contractJob{}, promised("contract-quality", "amount"))
	l.runs(failed)
	l.judges(t, nil, false, "contract-quality")
	l.runs(failed)
	l.judges(t, nil, false, "contract-unchecked")
}

func TestWhenContractsRunAgain(t *testing.T) {
	l := newContractLoop()
	checks := &l.contracts.checks
	after := func(what string, want time.Duration) {
		t.Helper()
		if got := checks.againAt.Sub(l.now); got != want {
			t.Errorf("after %s it runs again in %s, want %s", what, got, want)
		}
	}
	checks.begin(l.now)
	checks.againAt = l.now
	l.ends(contractJob{})
	after("a reload during the job", 0)

	slow := contractJob{took: 30 * time.Second}
	l.runs(slow, promised("contract-unchecked", "a"))
	after("a doubt", secondLook)
	l.runs(slow, promised("contract-unchecked", "b"))
	after("another doubt", contractShare*slow.took)
	if l.runs(slow); checks.due(nil, l.now.Add(time.Hour)) {
		t.Error("contracts that hold run again with no schedule")
	}
}
