package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
)

// Rollout is a migration of one pair, cut into phases, with how its play on the twin went.
type Rollout struct {
	Pair string `json:"pair"`
	// Publisher and Subscriber are the real servers, and zero where only dumps are known.
	Publisher     catalog.Server `json:"-"`
	Subscriber    catalog.Server `json:"-"`
	Subscriptions []string       `json:"subscriptions"`
	Publications  []string       `json:"-"`
	Phases        []Phase        `json:"phases"`
	// Halts say why the link stops for a moment, where no plan can avoid that.
	Halts []string `json:"halts,omitempty"`
	// Omitted are the subscriber's statements that no phase has. Their notes say why.
	Omitted []Statement `json:"omitted,omitempty"`
	// Differences are those between the subscriber's schema at the end and what its migration makes.
	Differences []string `json:"differences,omitempty"`
	Caveats     []string `json:"caveats,omitempty"`
	Play        Play     `json:"play"`
}

// Play is the result of running a rollout on the twin.
type Play struct {
	Passed  bool   `json:"passed"`
	Failure string `json:"failure,omitempty"`
	// States counts those that were judged, and Writes the row changes that were sent meanwhile.
	States int `json:"states"`
	Writes int `json:"writes"`
}

// PhaseKind is what a phase of a rollout does.
type PhaseKind string

// The kinds of phase. Drain and switch come only around a halt.
const (
	ExpandPhase   PhaseKind = "expand"
	MigratePhase  PhaseKind = "migrate"
	DrainPhase    PhaseKind = "drain"
	SwitchPhase   PhaseKind = "switch"
	WaitPhase     PhaseKind = "wait"
	RefreshPhase  PhaseKind = "refresh"
	BackfillPhase PhaseKind = "backfill"
	ContractPhase PhaseKind = "contract"
)

var purposes = map[PhaseKind]string{
	ExpandPhase:   "Make the subscriber accept rows of the old and the new shape.",
	MigratePhase:  "Run the publisher's migration.",
	DrainPhase:    "Wait until the subscriber has applied all that has the old shape: it has caught up, or stopped.",
	SwitchPhase:   "Give the subscriber the new shape, at once: the link may be halted until then.",
	WaitPhase:     "Wait until the subscriber has applied all that the publisher has committed.",
	RefreshPhase:  "Take the new tables into the subscription, and wait for their copy.",
	BackfillPhase: "Copy from the publisher the values that no change has carried.",
	ContractPhase: "Run the rest of the subscriber's migration, and remove what was temporary.",
}

// Phase is one step of a rollout, and one file.
type Phase struct {
	Kind PhaseKind `json:"phase"`
	// Side is where it runs. A wait runs on the publisher, whose slot shows how far the subscriber is.
	Side    diff.Side `json:"side"`
	Batches []Batch   `json:"transactions,omitempty"`
	// Tables are those of a backfill.
	Tables []catalog.Name `json:"tables,omitempty"`
}

// Batch is one transaction.
type Batch struct {
	Statements []Statement `json:"statements"`
	// Block is set if it runs between BEGIN and COMMIT.
	Block bool `json:"block"`
}

// Statement is one of the user's, with its place, or a generated one, with none.
type Statement struct {
	migration.Statement
	Note string
}

// MarshalJSON writes the statement as a file has it.
func (s Statement) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		SQL  string `json:"sql"`
		File string `json:"file,omitempty"`
		Line int    `json:"line,omitempty"`
		Note string `json:"note,omitempty"`
	}{s.Text(), s.File, s.Line, s.Note})
}

func (s Statement) origin() string {
	if s.File == "" {
		return "generated"
	}
	return s.String()
}

// Verdict says in one sentence how the play went.
func (r Rollout) Verdict() string {
	if !r.Play.Passed {
		return "NOT SAFE: this plan failed on the twin. " + r.Play.Failure
	}
	return fmt.Sprintf("Played on the twin: %s judged, %s crossed, and the rows are equal at the end.%s", count(r.Play.States, "state"),
		count(r.Play.Writes, "concurrent write"), when(len(r.Halts) > 0, " It takes a short halt."))
}

func (r Rollout) layOut(w writer) {
	w.section("Phased rollout of " + r.Pair)
	w.prose("", r.Verdict())
	var steps []step
	for _, phase := range r.Phases {
		steps = append(steps, step{who: string(phase.Side), note: string(phase.Kind) + ": " + phase.summary()})
	}
	if len(steps) > 0 {
		w.steps(steps)
	}
	if remarks := r.remarks(); len(remarks) > 0 {
		w.list(remarks)
	}
}

func (p Phase) summary() string {
	var own, generated int
	for _, batch := range p.Batches {
		for _, s := range batch.Statements {
			if s.File == "" {
				generated++
			} else {
				own++
			}
		}
	}
	switch p.Kind {
	case BackfillPhase:
		names := make([]string, len(p.Tables))
		for i, table := range p.Tables {
			names[i] = table.String()
		}
		return purposes[p.Kind] + " (" + strings.Join(names, ", ") + ")"
	case DrainPhase, WaitPhase, RefreshPhase:
		return purposes[p.Kind]
	default:
		return purposes[p.Kind] + " (" + join(", ", when(own > 0, count(own, "statement")+" of yours"), when(generated > 0, fmt.Sprintf("%d generated", generated))) + ")"
	}
}

// remarks are what a person must know before the first phase.
func (r Rollout) remarks() []string {
	remarks := slices.Concat(r.Halts, r.Caveats)
	for _, s := range r.Omitted {
		remarks = append(remarks, fmt.Sprintf("%s is not run on the subscriber. %s", s.origin(), s.Note))
	}
	for _, difference := range r.Differences {
		remarks = append(remarks, "Unlike after your migration, "+difference+".")
	}
	return remarks
}
