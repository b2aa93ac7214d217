package report

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract/meaning"
)

// ContractShadow is the result of contract shadow.
type ContractShadow struct {
	Comparisons []PairShadow
	Judged
}

// PairShadow is a comparison of two readers on one pair.
type PairShadow struct {
	Pair string `json:"pair"`
	meaning.Shadowed
}

func (s ContractShadow) page() page {
	a := s.assess()
	var rows, differing int
	var table [][]string
	for _, c := range s.Comparisons {
		rows, differing = rows+c.Rows, differing+c.Differing
		table = append(table, []string{
			fmt.Sprintf("%s %s → %s", cmp.Or(c.Title, c.Contract), c.Old, c.New), c.Object.String(), fmt.Sprintf("%s of %s differ", humanize.Comma(int64(c.Differing)), humanize.Comma(int64(c.Rows))),
			cmp.Or(when(c.QuietSince.IsZero(), "not quiet"), "quiet since "+stamp(c.QuietSince)),
		})
	}
	code, verdict := a.code(), a.verdict()
	headline := fmt.Sprintf("The old and the new readers agree in all %s", count(rows, "decision"))
	switch {
	case differing > 0:
		headline = fmt.Sprintf("The old and the new readers differ in %s of %s", humanize.Comma(int64(differing)), count(rows, "decision"))
	case code != OK:
		headline = "Not all readers could be compared"
	case rows == 0:
		code, verdict, headline = Unknown, diff.Open, "Nothing was compared: it takes a column with a reader in two versions of a contract that are not retired"
	}
	return page{
		kind: "contract-shadow", code: code, headline: headline, annotations: a.annotations(),
		metrics: []metric{{"comparisons", len(s.Comparisons)}, {"rows", rows}, {"differing", differing}},
		body: func(w writer, all bool) {
			if len(table) > 0 {
				w.table([]string{"Versions", "Column", "Decisions", "Quiet"}, table)
			}
			s.layOut(w, all, func(diff.Finding) bool { return false })
			w.footer(join("; ", count(len(s.Comparisons), "comparison"),
				when(len(a.links[0].acked) > 0, count(len(a.links[0].acked), "acknowledged finding")+when(!all, allHint))))
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Verdict     diff.Impact   `json:"verdict"`
				Comparisons []PairShadow  `json:"comparisons"`
				Findings    []findingJSON `json:"findings"`
				Notes       []string      `json:"notes,omitempty"`
			}{e, verdict, orEmpty(s.Comparisons), a.asJSON(e).Findings, s.Notes}
		},
	}
}
