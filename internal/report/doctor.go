package report

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/doctor"
)

// Doctor is the result of doctor, a result for each pair.
type Doctor []doctor.Result

var sides = []diff.Side{diff.Publisher, diff.Subscriber}

func (d Doctor) page() page {
	tally := map[doctor.Status]int{}
	first := map[doctor.Status]string{}
	for _, result := range d {
		for _, check := range result.Checks {
			if tally[check.Status]++; tally[check.Status] == 1 {
				first[check.Status] = when(len(d) > 1, result.Pair+", ") + string(check.Side) + ": " + check.Message
			}
		}
	}
	p := page{kind: "doctor", body: d.layOut, json: d.json}
	for _, status := range []doctor.Status{doctor.OK, doctor.Advice, doctor.Problem, doctor.Unknown} {
		p.metrics = append(p.metrics, metric{string(status), tally[status]})
	}
	switch {
	case tally[doctor.Problem] > 0:
		p.code, p.headline = Warning, fmt.Sprintf("%s; %s", count(tally[doctor.Problem], "problem"), first[doctor.Problem])
	case tally[doctor.Unknown] > 0:
		p.code, p.headline = Unknown, "Could not tell; "+first[doctor.Unknown]
	case len(tally) == 0:
		p.code, p.headline = Unknown, "Nothing was checked"
	default:
		p.headline = "Ready to check" + when(tally[doctor.Advice] > 0, "; "+count(tally[doctor.Advice], "optional improvement"))
	}
	return p
}

func (d Doctor) layOut(w writer, _ bool) {
	for _, result := range d {
		if len(d) > 1 {
			w.section(result.Pair)
		}
		addresses := map[diff.Side]string{diff.Publisher: result.Publisher, diff.Subscriber: result.Subscriber}
		for _, side := range sides {
			checks := slices.DeleteFunc(slices.Clone(result.Checks), func(c doctor.Check) bool { return c.Side != side })
			if len(checks) > 0 {
				w.item("", string(side), addresses[side])
				layOutChecks(w, checks)
			}
		}
		for _, side := range sides {
			if grants := result.Grants(side); len(grants) > 0 {
				w.item("grants", string(side), "run as a superuser in "+addresses[side])
				w.script(sqlScript, grants)
			}
		}
	}
}

func layOutChecks(w writer, checks []doctor.Check) {
	var rows [][]string
	for _, check := range checks {
		rows = append(rows, []string{string(check.Status), string(check.Topic), check.Message})
	}
	w.table([]string{"Status", "Check", "Result"}, rows)
	for _, check := range checks {
		if len(check.Fix) > 0 {
			w.prose("", "To mend "+string(check.Topic)+":")
			w.script(sqlScript, check.Fix)
		}
	}
}

func (d Doctor) json(e envelope) any {
	type pairJSON struct {
		doctor.Result
		Grants map[diff.Side][]string `json:"grants"`
	}
	pairs := []pairJSON{}
	for _, result := range d {
		result.Checks = orEmpty(result.Checks)
		pair := pairJSON{result, map[diff.Side][]string{}}
		for _, side := range sides {
			pair.Grants[side] = orEmpty(result.Grants(side))
		}
		pairs = append(pairs, pair)
	}
	return struct {
		envelope
		Pairs []pairJSON `json:"pairs"`
	}{e, pairs}
}
