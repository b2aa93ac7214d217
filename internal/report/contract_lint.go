package report

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/internal/contract"
)

const (
	fewLinted    = 20
	fewLintNotes = 5
)

// Lint is the result of contract lint.
type Lint struct {
	contract.Linted
	// Faults are those of the files that did not load.
	Faults []contract.Fault
}

func (l Lint) page() page {
	p := page{
		kind: "contract-lint", body: l.layOut, json: l.json, annotations: l.annotations(),
		metrics: []metric{{"contracts", l.Contracts}, {"promises", l.Promising}, {"missing", len(l.Gaps)}, {"faults", len(l.Faults)}},
	}
	switch {
	case len(l.Faults) > 0:
		p.code, p.headline = Unknown, "Cannot read "+l.Faults[0].Error()
	case len(l.Gaps) > 0:
		first := l.Gaps[0]
		p.code, p.headline = Warning, fmt.Sprintf("%s; the first is at %s", english.Plural(len(l.Gaps), "part is missing", "parts are missing"), first.Place)
	case l.Promising == 0:
		p.headline = "Nothing is missing, but no column promises a meaning"
	default:
		p.headline = english.Plural(l.Promising, "column has", "columns have") + " all parts of a promise"
	}
	return p
}

// gapSubject is the column, or else the contract.
func gapSubject(g contract.Gap) string { return cmp.Or(g.Object, "contract "+g.Contract.Title()) }

func (l Lint) layOut(w writer, all bool) {
	if len(l.Faults) > 1 {
		var lines []string
		for _, fault := range l.Faults[1:] {
			lines = append(lines, fault.Error())
		}
		w.list(lines)
	}
	var groups [][]contract.Gap
	for i, g := range l.Gaps {
		if i == 0 || g.Contract != l.Gaps[i-1].Contract || g.Object != l.Gaps[i-1].Object {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], g)
	}
	groups, moreGroups := fold(groups, fewLinted, all)
	for _, group := range groups {
		w.item("missing", gapSubject(group[0]), "version "+group[0].Contract.Version)
		var rows [][]string
		for _, g := range group {
			rows = append(rows, []string{fmt.Sprint(g.Place), string(g.Part), g.Message})
		}
		w.table([]string{"Place", "Part", "What to do"}, rows)
	}
	notes, moreNotes := fold(l.Notes, fewLintNotes, all)
	if len(notes) > 0 {
		var lines []string
		for _, g := range notes {
			lines = append(lines, fmt.Sprintf("%s: %s %s", g.Place, gapSubject(g), g.Message))
		}
		w.section("Notes")
		w.list(lines)
	}
	w.footer(join("; ", count(l.Contracts, "contract")+" read", count(l.Promising, "column")+" held to the seven parts",
		when(l.Structural > 0, fmt.Sprint(l.Structural, " listed for structure only")),
		when(moreGroups > 0, fmt.Sprint(moreGroups, " more with missing parts")), when(moreNotes > 0, count(moreNotes, "more note"))) +
		when(moreGroups+moreNotes > 0, allHint))
}

func (l Lint) annotations() (all []annotation) {
	for _, fault := range l.Faults {
		all = append(all, annotation{warningLevel, fault.File, fault.Line, "contract-unreadable: " + fault.File, []string{fault.Message}})
	}
	add := func(weight level, gaps []contract.Gap) {
		for _, g := range gaps {
			title := fmt.Sprintf("%s: %s (version %s)", g.Part, gapSubject(g), g.Contract.Version)
			all = append(all, annotation{weight, g.File, g.Line, title, []string{g.Message}})
		}
	}
	add(errorLevel, l.Gaps)
	add(noticeLevel, l.Notes)
	return all
}

type gapJSON struct {
	File     string        `json:"file"`
	Line     int           `json:"line,omitempty"`
	Contract string        `json:"contract,omitempty"`
	Version  string        `json:"version,omitempty"`
	Object   string        `json:"object,omitempty"`
	Part     contract.Part `json:"part,omitempty"`
	Message  string        `json:"message"`
}

func (l Lint) json(e envelope) any {
	convert := func(gaps []contract.Gap) []gapJSON {
		all := []gapJSON{}
		for _, g := range gaps {
			all = append(all, gapJSON{g.File, g.Line, g.Contract.ID, g.Contract.Version, g.Object, g.Part, g.Message})
		}
		return all
	}
	faults := []gapJSON{}
	for _, f := range l.Faults {
		faults = append(faults, gapJSON{File: f.File, Line: f.Line, Message: f.Message})
	}
	return struct {
		envelope
		Contracts  int       `json:"contracts"`
		Promising  int       `json:"promising_columns"`
		Structural int       `json:"structural_columns"`
		Faults     []gapJSON `json:"faults"`
		Missing    []gapJSON `json:"missing"`
		Notes      []gapJSON `json:"notes"`
	}{e, l.Contracts, l.Promising, l.Structural, faults, convert(l.Gaps), convert(l.Notes)}
}
