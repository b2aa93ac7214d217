package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
)

// Judged is the findings of a command about contracts.
type Judged struct {
	Findings []diff.Finding
	Acks     map[diff.ID]Ack
	Notes    []string
}

func (j Judged) assess() assessment {
	return assess(Report{Links: []Link{{Judged: true, Findings: j.Findings}}, Acks: j.Acks})
}

// layOut writes the findings that the rest of the page does not already tell, and the notes.
func (j Judged) layOut(w writer, all bool, told func(diff.Finding) bool) {
	a := j.assess()
	shown := slices.Clone(a.links[0].active)
	if all {
		shown = append(shown, a.links[0].acked...)
	} else {
		shown = slices.DeleteFunc(shown, told)
	}
	if len(shown) > 0 {
		w.section("Findings")
		a.findings(w, shown, all)
	}
	if len(j.Notes) > 0 {
		w.section("Notes")
		w.list(j.Notes)
	}
}

// ContractMatrix is the result of contract matrix.
type ContractMatrix struct {
	Matrices []PairMatrix
	Judged
}

// PairMatrix is a contract's matrix on one pair, whose name is empty if no database was given.
type PairMatrix struct {
	Pair string `json:"pair,omitempty"`
	meaning.Matrix
}

func (m ContractMatrix) page() page {
	a := m.assess()
	cells := func(match func(meaning.Cell) bool) (n int) {
		for _, matrix := range m.Matrices {
			n += len(slices.DeleteFunc(slices.Clone(matrix.Cells), func(c meaning.Cell) bool { return !match(c) }))
		}
		return n
	}
	counting := cells(func(c meaning.Cell) bool { return c.Counts })
	return page{
		kind: "contract-matrix", code: a.code(), headline: m.headline(a), annotations: a.annotations(),
		metrics: []metric{
			{"contracts", len(m.Matrices)}, {"cells", counting},
			{"unreadable", cells(func(c meaning.Cell) bool { return c.Counts && c.Readable.Answer == meaning.No })},
			{"misread", cells(func(c meaning.Cell) bool { return c.Counts && c.Meaning.Answer == meaning.No })},
			{"unknown", cells(func(c meaning.Cell) bool { return c.Counts && impactOf(c) == diff.Open })},
		},
		body: func(w writer, all bool) {
			manyPairs := slices.ContainsFunc(m.Matrices, func(other PairMatrix) bool { return other.Pair != m.Matrices[0].Pair })
			for _, matrix := range m.Matrices {
				w.section(matrix.Title + when(manyPairs, " on "+matrix.Pair))
				layOutMatrix(w, matrix.Matrix, all)
			}
			m.layOut(w, all, ofCell)
			w.footer(join("; ", count(len(m.Matrices), "contract"), fmt.Sprintf("%d of %s can decide the exit code", counting, count(cells(func(meaning.Cell) bool { return true }), "cell")),
				when(len(a.links[0].acked) > 0, count(len(a.links[0].acked), "acknowledged finding")+when(!all, allHint))))
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Verdict   diff.Impact   `json:"verdict"`
				Contracts []PairMatrix  `json:"contracts"`
				Findings  []findingJSON `json:"findings"`
				Notes     []string      `json:"notes,omitempty"`
			}{e, a.verdict(), orEmpty(m.Matrices), a.asJSON(e).Findings, m.Notes}
		},
	}
}

func (m ContractMatrix) headline(a assessment) string {
	if active := a.links[0].active; len(active) > 0 {
		// Of findings that weigh the same, one about a cell leads.
		f := active[max(0, slices.IndexFunc(active, func(f diff.Finding) bool { return ofCell(f) && codeOf(f) == a.code() }))]
		more := when(len(active) > 1, "; "+count(len(active)-1, "more finding"))
		switch version := f.Promise.Title() + " " + f.Promise.Version; f.Rule {
		case "contract-version-unreadable":
			return fmt.Sprintf("The reader of %s cannot read %s as it is written%s", version, f.Object, more)
		case "contract-version-meaning":
			return fmt.Sprintf("The reader of %s misunderstands %s as it is written%s", version, f.Object, more)
		case "contract-no-retirement":
			return version + " has a successor, and nothing retires it" + more
		case "contract-past-retirement":
			return version + " is in use past its retirement" + more
		}
		return fmt.Sprintf("It could not be told whether all versions of %s agree%s", f.Promise.Title(), more)
	}
	if len(a.links[0].acked) > 0 {
		return "The versions in use have only acknowledged findings"
	}
	used, history := false, ""
	for _, matrix := range m.Matrices {
		for _, c := range matrix.Cells {
			if used = used || c.Counts; c.Occurs == meaning.History && impactOf(c) != diff.Compatible {
				history = fmt.Sprintf("; mind the rows that %s %s has left", matrix.Title, c.Writer)
			}
		}
	}
	if !used {
		return "No version is in use"
	}
	return "The versions in use can read each other, and mean the same" + history
}

func ofCell(f diff.Finding) bool { return strings.HasPrefix(string(f.Rule), "contract-version-") }

func impactOf(c meaning.Cell) diff.Impact {
	switch answers := []meaning.Answer{c.Readable.Answer, c.Meaning.Answer}; {
	case slices.Contains(answers, meaning.No):
		return diff.Breaks
	case slices.Contains(answers, meaning.Unknown):
		return diff.Open
	}
	return diff.Compatible
}

func layOutMatrix(w writer, m meaning.Matrix, all bool) {
	header := []string{"Writer"}
	for _, v := range m.Versions {
		header = append(header, "reader "+v.Version)
	}
	var rows [][]string
	for cells := range slices.Chunk(m.Cells, len(m.Versions)) {
		row := []string{"writer " + cells[0].Writer}
		for _, c := range cells {
			row = append(row, when(!c.Counts, "(")+string(c.Readable.Answer)+" / "+string(c.Meaning.Answer)+when(!c.Counts, ")"))
		}
		rows = append(rows, row)
	}
	w.prose("", "Can it be read / does it mean the same"+when(slices.ContainsFunc(m.Cells, func(c meaning.Cell) bool { return !c.Counts }), " (in brackets, it decides nothing)")+":")
	if _, headless := w.(*text); headless {
		rows = append([][]string{append([]string{""}, header[1:]...)}, rows...)
	}
	w.table(header, rows)

	for _, c := range m.Cells {
		if all || impactOf(c) != diff.Compatible && !retiredReader(m, c) {
			w.item(when(c.Counts, string(impactOf(c))), fmt.Sprintf("writer %s → reader %s", c.Writer, c.Reader),
				when(c.Occurs == meaning.History, "historical rows"), when(c.Occurs == meaning.Never, "does not occur now"))
			layOutJudgement(w, "Can it be read", c.Readable, all)
			layOutJudgement(w, "Does it mean the same", c.Meaning, all)
		}
	}
	for _, v := range m.Versions {
		var conditions []string
		for _, c := range v.Retirement {
			conditions = append(conditions, c.Text)
		}
		w.item("", "version "+v.Version, string(v.Status), v.File)
		w.prose("Historical rows", cmp.Or(v.History, "not stated"))
		w.prose("Retirement", cmp.Or(strings.Join(conditions, "; "), "none"))
	}
}

func retiredReader(m meaning.Matrix, c meaning.Cell) bool {
	return slices.ContainsFunc(m.Versions, func(v meaning.Version) bool { return v.Version == c.Reader && v.Status == contract.Retired })
}

func layOutJudgement(w writer, question string, j meaning.Judgement, all bool) {
	var lines []string
	for _, r := range j.Reasons {
		if all || r.Answer != meaning.Yes {
			lines = append(lines, r.Object.String()+": "+r.Text)
		}
	}
	w.prose(question, string(j.Answer))
	if lines, hidden := fold(lines, fewNames, all); hidden > 0 {
		w.list(append(slices.Clip(lines), count(hidden, "more reason")+allHint))
	} else if len(lines) > 0 {
		w.list(lines)
	}
}
