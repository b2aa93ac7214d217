package report

import (
	"fmt"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
)

// Incidents is the result of incidents list, contain and close.
type Incidents struct {
	Action    IncidentAction
	Incidents []incident.Incident
	// Acks are needed for the exit code of a list.
	Acks incident.Acks
	Time time.Time
}

// IncidentAction is what was done to the incidents in a list.
type IncidentAction string

// The actions.
const (
	IncidentsListed    IncidentAction = "listed"
	IncidentsContained IncidentAction = "contained"
	IncidentsClosed    IncidentAction = "closed"
)

type incidentLine struct {
	ID      incident.ID    `json:"id"`
	State   incident.State `json:"state"`
	Status  record.Status  `json:"status"`
	Finding diff.ID        `json:"finding"`
	Pair    string         `json:"pair"`
	Link    string         `json:"link"`
	Rule    diff.RuleName  `json:"rule"`
	Object  diff.Object    `json:"object"`
	Impact  diff.Impact    `json:"impact"`
	Since   time.Time      `json:"since"`
	Grade   incident.Grade `json:"grade,omitempty"`
	Acked   bool           `json:"acknowledged,omitempty"`
}

func (l Incidents) page() page {
	lines, states := []incidentLine{}, map[incident.State]int{}
	for i := range l.Incidents {
		in := &l.Incidents[i]
		f := in.Worst()
		line := incidentLine{in.ID, in.State, record.StatusOf(in), f.ID, in.Pair, f.Link, f.Rule, f.Object, f.Impact, in.Since.UTC(), "", l.acked(in)}
		if in.Proof != nil {
			line.Grade = in.Proof.Grade
		}
		lines = append(lines, line)
		states[in.State]++
	}
	p := page{
		kind: "incidents",
		body: func(w writer, _ bool) { l.layOut(w, lines) },
		json: func(e envelope) any {
			return struct {
				envelope
				Action    IncidentAction `json:"action"`
				Incidents []incidentLine `json:"incidents"`
			}{e, l.Action, lines}
		},
	}
	tally := ""
	for _, state := range []incident.State{incident.Open, incident.Contained, incident.Repaired, incident.Closed, incident.Dropped} {
		p.metrics = append(p.metrics, metric{string(state), states[state]})
		tally = join(", ", tally, when(states[state] > 0, fmt.Sprint(states[state], " ", state, when(state == incident.Repaired, " and not yet proven"))))
	}
	switch n := count(len(lines), "incident"); {
	case l.Action == IncidentsContained:
		p.headline = "Contained " + n + ", which repairs nothing"
	case l.Action == IncidentsClosed:
		p.headline = "Closed " + n + " without proof"
	case len(lines) == 0:
		p.headline = "No incident is on record that waits for a repair or a proof"
	default:
		p.headline, p.code = n+": "+tally, l.code()
	}
	return p
}

func (l Incidents) acked(in *incident.Incident) bool {
	return in.Ended.IsZero() && l.Acks.Holds(in.Finding, l.Time)
}

// code is check's for the findings that stand, and critical for rows that were lost.
func (l Incidents) code() (code Code) {
	for i := range l.Incidents {
		switch in := &l.Incidents[i]; {
		case in.State.Final():
		case in.Lost():
			return Critical
		case in.State == incident.Repaired || l.acked(in):
		case in.Finding.Impact.Trouble() && in.Finding.Status == diff.Reproduced:
			return Critical
		case in.Finding.Impact.Trouble():
			code = Warning
		case code == OK:
			code = Unknown
		}
	}
	return code
}

func (l Incidents) layOut(w writer, lines []incidentLine) {
	if len(lines) == 0 {
		return
	}
	var rows [][]string
	for _, in := range lines {
		rows = append(rows, []string{string(in.ID), string(in.Status) + when(in.Acked, " (acked)"), stamp(in.Since), in.Link, string(in.Rule), in.Object.String()})
	}
	w.table([]string{"ID", "Status", "Since", "Link", "Rule", "Object"}, rows)
	switch l.Action {
	case IncidentsContained:
		w.footer("schemalag repair prints the plan, and schemalag verify closes the incident once a write has crossed.")
	case IncidentsClosed:
		w.footer("A finding that still stands counts for schemalag check until it is repaired or acknowledged.")
	default:
		w.footer("schemalag incidents show ID prints the record.")
	}
}
