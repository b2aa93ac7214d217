// Package summary puts findings into the words and groups that reports and
// alerts share.
package summary

import (
	"cmp"
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// Consequence says what a finding means for its link, as the rest of a sentence
// that begins with the link's name: "will halt on the next write to public.orders".
func Consequence(f diff.Finding) string {
	table := f.Object.Table()
	switch {
	case f.Impact == diff.Compatible:
		return "is compatible"
	case f.Promise != nil:
		return ofContract(f)
	case f.Rule == "unregistered-table":
		return "is sent a version of " + table.String() + " that is not registered"
	case f.Impact == diff.Open && table.IsZero():
		return doubt(f)
	case f.Impact == diff.Open:
		return "could not be checked on " + f.Object.String()
	}
	predicted, reproduced := "will halt", "is halted"
	switch f.Impact {
	case diff.Blocks:
		predicted, reproduced = "will make the publisher fail", "makes the publisher fail"
	case diff.Diverges:
		predicted, reproduced = "will silently diverge", "has silently diverged"
	case diff.Breaks:
		predicted, reproduced = "will break a contract", "has broken a contract"
	}
	switch {
	case f.Status == diff.Reproduced && table.IsZero():
		return reproduced
	case f.Status == diff.Reproduced:
		return reproduced + " on " + f.Object.String()
	case table.IsZero() && f.When == diff.AnyWrite:
		return predicted + " on the next write"
	case table.IsZero():
		return predicted + " on some writes"
	case f.When == diff.AnyWrite:
		return predicted + " on the next write to " + table.String()
	case f.When == diff.SomeOperations:
		return predicted + " on some kinds of write to " + table.String()
	}
	return predicted + " on some values in " + f.Object.String()
}

// ofContract words a finding about a promise. It waits for no write, and replication may be healthy.
func ofContract(f diff.Finding) string {
	var on string
	if !f.Object.Table().IsZero() {
		on = " on " + f.Object.String()
	}
	switch {
	case f.Rule == "contract-unreadable":
		return "has a contract that cannot be read: " + cmp.Or(f.Promise.File, f.Promise.Contract)
	case f.Impact == diff.Open:
		return "could not be held to contract " + f.Promise.Title() + on
	}
	return "breaks contract " + f.Promise.Title() + on
}

// doubt words an open finding about a whole link. Only some of those mean that
// nothing was compared.
func doubt(f diff.Finding) string {
	switch f.Rule {
	case "unreachable":
		return "could not be checked: the " + f.Object.Name + " could not be read"
	case "sides-swapped":
		return "could not be checked: the publisher and the subscriber are swapped"
	case "no-subscription":
		return "could not be checked: no subscription joins the two databases"
	case "nothing-checked":
		return "has no table that the include and exclude patterns admit"
	case "missing-publication":
		return "names a publication that does not exist: " + f.Object.String()
	case "unmatched-subscription":
		return "may be reading from another publisher"
	case "unsettled":
		return "may or may not be running"
	case "unreadable-registry":
		return "could not be compared with the registry, which is missing or damaged"
	case "no-stream":
		return "is watched without its stream, which was required"
	case "narrower-encoding":
		return "may be sent text that the subscriber's encoding cannot hold"
	}
	return "has an open question: " + string(f.Rule)
}

// Groups sorts findings by [diff.Order], and gathers those of one link and
// cause. Each group is led by its worst finding.
func Groups(findings []diff.Finding) [][]diff.Finding {
	type key struct{ link, cause string }
	var groups [][]diff.Finding
	at := map[key]int{}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), diff.Order) {
		i, ok := at[key{f.Link, f.Cause}]
		if !ok {
			i = len(groups)
			at[key{f.Link, f.Cause}] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// Steps joins the repairs of one link's findings, keeping the order of each. A
// step that several share stands once: first if it creates something, and last
// if it sets the subscription going.
func Steps(findings []diff.Finding) []diff.Step {
	var steps, last []diff.Step
	seen := map[diff.Step]bool{}
	for _, f := range findings {
		for _, step := range f.Repair {
			key := step
			if step.SQL() != "" {
				key.Note = ""
			}
			switch {
			case seen[key]:
			case step.Action == diff.RefreshSubscription:
				last = append(last, step)
			case step.Action == diff.EnableSubscription: // a refresh needs it enabled
				last = slices.Insert(last, 0, step)
			default:
				steps = append(steps, step)
			}
			seen[key] = true
		}
	}
	return append(steps, last...)
}
