package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/peek"
)

const trackAdvice = "With track_commit_timestamp = on, the subscriber could also say which transaction wrote a row."

// tally sums up what was read back.
type tally struct {
	// crossed counts the changes that read back right, and byOrigin those known to be the subscription's.
	crossed, byOrigin int
	tables            []string
	// losses say what has not arrived, and awaited why something could not be told.
	losses  []string
	awaited string
	advice  []string
	keys    []string
	costly  bool
}

func add(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (t *tally) await(format string, args ...any) {
	t.awaited = cmp.Or(t.awaited, fmt.Sprintf(format, args...))
}

func (t *tally) cross(table catalog.Name, byOrigin bool) {
	add(&t.tables, table.String())
	if t.crossed++; byOrigin {
		t.byOrigin++
	}
}

// unsubscribed keeps rows that happen to agree from counting for a table that receives nothing.
func (t *tally) unsubscribed(s *Session, table catalog.Name) {
	if s.subscribed(table) == "" {
		t.await("%s is not subscribed, so its changes are dropped", table)
	}
}

// count takes in the probes of one place, but for those that crossed.
func (t *tally) count(p *place, probes []*probe) {
	var missing, extra, changed int
	var columns []string
	t.unsubscribed(p.Session, p.From.Name)
	for _, probe := range probes {
		switch probe.fate {
		case inFlight:
			t.await("rows of %s differ for now, and %s", p.From.Name, p.behind())
		case unread:
			t.unread(p)
		case lost:
			switch {
			case len(probe.sub) < len(probe.pub):
				missing++
			case len(probe.sub) > len(probe.pub):
				extra++
			default:
				changed++
			}
			for _, name := range probe.differing() {
				add(&columns, name)
			}
			if p.ShowValues {
				add(&t.keys, probe.String())
			}
		}
	}
	if missing+extra+changed > 0 {
		t.lose(p.Session, p.From.Name, fmt.Sprintf("of %s read back, ", english.Plural(len(probes), "row", "")), missing, extra, changed, columns)
	}
}

func (t *tally) lose(s *Session, table catalog.Name, among string, missing, extra, changed int, columns []string) {
	if slices.ContainsFunc(s.Result.Findings, func(f diff.Finding) bool { return f.Rule == "replica-trigger" && f.Object.Table() == table }) {
		t.await("rows of %s differ, which its trigger on the subscriber may intend", table)
		return
	}
	var parts []string
	if missing > 0 {
		parts = append(parts, fmt.Sprintf("lacks %d", missing))
	}
	if extra > 0 {
		parts = append(parts, fmt.Sprintf("has %d that the publisher does not", extra))
	}
	if changed > 0 {
		parts = append(parts, fmt.Sprintf("has %d with other values in %s", changed, ident.List(columns)))
	}
	loss := fmt.Sprintf("%s: %sthe subscriber %s.", table, among, english.WordSeries(parts, "and"))
	if s.subscribed(table) == "" {
		loss += " The table is not subscribed, so its changes are dropped."
	}
	t.losses = append(t.losses, loss)
}

func (t *tally) unread(p *place) {
	for _, side := range []diff.Side{diff.Subscriber, diff.Publisher} {
		if err := p.unanswered[side]; err != nil {
			t.await("%s could not be read on the %s: %s", p.From.Name, side, err)
			if errors.Is(err, peek.ErrDenied) {
				add(&t.advice, p.grant(side, p.From.Name))
			}
		}
	}
}

// String returns the row's table and key, which is private.
func (p *probe) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(p.Key)) {
		parts = append(parts, ident.Quote(name)+" = "+p.Key[name].String())
	}
	return fmt.Sprintf("%s: %s", p.From.Name, strings.Join(parts, ", "))
}

// grade words the tally. what is the mutation, as the subject of a sentence.
func (s *Session) grade(t *tally, what string) (a Answer) {
	readBack := fmt.Sprintf("%s crossed: %s to %s read back right", what, english.Plural(t.crossed, "change", ""), english.WordSeries(t.tables, "and"))
	switch {
	case t.losses != nil:
		a = answer(incident.Failed, "%s did not arrive intact, though the subscription has moved past it.", what)
		a.Lost = strings.Join(t.losses, " ")
	case t.awaited != "":
		a = answer(incident.NotExercised, "%s is not proven yet: %s.", what, t.awaited)
	case t.byOrigin > 0:
		a = answer(incident.ProvenByOrigin, "%s, and the subscriber's commit record names it as the writer.", readBack)
	case t.crossed > 0:
		if a = answer(incident.RowMatches, "%s.", readBack); !s.tracked {
			add(&t.advice, trackAdvice)
		}
	default:
		a = answer(incident.NotExercised, "%s left no row to read back: later writes have changed or removed them.", what)
	}
	a.Advice, a.Values, a.Costly = t.advice, t.keys, t.costly
	return a
}
