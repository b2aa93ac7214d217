package report

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/repair"
)

type stepJSON struct {
	Link        string        `json:"link"`
	Side        diff.Side     `json:"side"`
	Phase       repair.Phase  `json:"phase"`
	Action      diff.Action   `json:"action"`
	Object      diff.Object   `json:"object"`
	SQL         []string      `json:"sql"`
	Task        string        `json:"task,omitempty"`
	Joined      bool          `json:"joined"`
	Role        string        `json:"role,omitempty"`
	LSN         catalog.LSN   `json:"lsn,omitzero"`
	Findings    []diff.ID     `json:"findings"`
	Reason      string        `json:"reason"`
	Note        string        `json:"note,omitempty"`
	Lock        string        `json:"lock"`
	Rewrites    bool          `json:"rewrites"`
	Destroys    bool          `json:"destroys"`
	Destructive bool          `json:"destructive"`
	Hazard      repair.Hazard `json:"hazard,omitempty"`
	Manual      string        `json:"manual,omitempty"`
	Undo        []string      `json:"undo"`
	UndoNote    string        `json:"undo_note,omitempty"`
	Held        string        `json:"held,omitempty"`
}

func jsonOfStep(link string, s repair.Step) stepJSON {
	return stepJSON{
		Link: link, Side: s.Do.Side, Phase: s.Phase, Action: s.Do.Action, Object: s.Do.Object, SQL: orEmpty(s.SQL),
		Task: when(len(s.SQL) == 0, task(s)), Joined: s.Joined, Role: s.Role, LSN: s.LSN, Findings: orEmpty(s.Findings),
		Reason: s.Reason, Note: s.Do.Note, Lock: s.Lock, Rewrites: s.Rewrites, Destroys: s.Destroys,
		Destructive: s.Hazard != "", Hazard: s.Hazard, Manual: s.Manual, Undo: orEmpty(undoSQL(s)), UndoNote: s.UndoNote,
	}
}

type deedJSON struct {
	stepJSON
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds"`
	Detail  string    `json:"detail,omitempty"`
	Failure string    `json:"failure,omitempty"`
}

type measureJSON struct {
	Link string `json:"link"`
	repair.Measure
}

func (r Repair) json(a assessment, e envelope) any {
	steps, deeds, measures := []stepJSON{}, []deedJSON{}, []measureJSON{}
	for i, refusal := range r.Plan.Refusals(r.Hazardous) {
		step := jsonOfStep(r.Plan.Links[r.Plan.Steps[i].Link].Title(), r.Plan.Steps[i])
		step.Held = when(r.Applied, refusal)
		steps = append(steps, step)
	}
	for _, deed := range r.Deeds {
		for _, s := range deed.Steps {
			deeds = append(deeds, deedJSON{jsonOfStep(deed.Link, s), deed.At, deed.Took.Seconds(), deed.Detail, deed.Failure})
		}
	}
	for _, link := range r.Plan.Links {
		for _, m := range link.Containment() {
			measures = append(measures, measureJSON{link.Title(), m})
		}
	}
	return struct {
		reportJSON
		Plan          string         `json:"plan,omitempty"`
		Applied       bool           `json:"applied"`
		Containment   []measureJSON  `json:"containment"`
		Steps         []stepJSON     `json:"steps"`
		Done          []deedJSON     `json:"done"`
		Saved         []string       `json:"saved"`
		Verifications []Verification `json:"verifications"`
		Rehearsals    Rehearsals     `json:"rehearsals,omitzero"`
	}{a.asJSON(e), r.ID, r.Applied, measures, steps, deeds, orEmpty(r.Saved), orEmpty(r.Verifications), r.Rehearsals}
}
