package page_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/status"
)

func TestAnIncidentFromStartToEnd(t *testing.T) {
	s := newSite(t, pair("shop", "a", "b", missing("x", diff.Reproduced)))
	id := s.note(s.pairs[0])[0].ID
	view := pagelink.Relative.Incident(string(id))
	s.shows("/incident?pair=shop&finding=shop:x", "shop is halted on public.orders.x", "Oracle ? pending", "writer", "reader", "environment",
		"Repair order", "Failure reproduction", "Affected path", "Containment", "Reader/writer boundary", "Ruled out", "Rerun oracle", "Timeline", "began")
	s.shows("/incidents", "1 incident waits", "✕ halted public.orders.x")

	s.pairs[0].At = time.Now().Add(-time.Hour)
	s.shows(view, "No daemon has a current result")

	s.pairs = []status.Pair{pair("shop", "a", "b")}
	s.note(s.pairs[0])
	s.shows(view, "not yet proven", "Before the repair")
	s.shows("/", "shop is compatible", "Repaired, and not proven", "public.orders.x")

	check(t, s.Store.Prove(t.Context(), id, incident.Proof{Grade: incident.RowMatches, At: time.Now(), Detail: "the row reads back"}))
	s.shows(view, "✓ verified", "Oracle ✓ row matches", "Passed.", "Timeline", "began", "oracle", "closed")
	s.shows("/incidents", "No incident waits", "✓ verified public.orders.x")
	s.lacks("/", "Repaired")
}

func TestALinkThatLostRowsIsNotClean(t *testing.T) {
	s := newSite(t, pair("risky", "c", "d", missing("y", diff.Predicted)), pair("shop", "a", "b"))
	id := s.note(pair("shop", "a", "b", missing("x", diff.Reproduced)))[0].ID
	s.note(s.pairs[1])
	check(t, s.Store.Prove(t.Context(), id, incident.Proof{Grade: incident.Failed, At: time.Now(), Lost: "1 insert"}))
	s.shows("/", "✕ risky will halt", "rows were lost in 1 incident", "✕ rows lost shop", "▲ will halt risky", "✕ proof failed")
	s.shows(linkOf("shop"), "✕ shop is compatible; rows were lost in 1 incident", "✕ proof failed")
	s.shows(pagelink.Relative.Incident(string(id)), "Oracle ✕ failed", "lost: 1 insert")
}

func TestManyIncidentsOfOneCause(t *testing.T) {
	var findings []diff.Finding
	for i := range 120 {
		f := missing(fmt.Sprintf("c%03d", i), diff.Predicted)
		f.Cause, f.Repair = "one", []diff.Step{{Side: diff.Subscriber, Object: f.Object, Note: "Add " + f.Object.Column + "."}}
		findings = append(findings, f)
	}
	s := newSite(t, pair("shop", "a", "b", findings...))
	id := s.note(s.pairs[0])[0].ID
	s.shows("/incidents", "120 incidents wait", "Next")
	s.shows("/incidents?pair=shop&page=3", "missing-column", "Previous")
	s.lacks("/incidents?pair=shop&page=3", "Next")
	s.shows("/incidents?pair=other", "No incident waits")
	s.shows(pagelink.Relative.Incident(string(id)), "Repair order", "20 more steps")
}
