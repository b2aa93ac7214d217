package registry

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Review judges all that was captured, and as gone every other subject that the
// filter admits. It leaves out damaged subjects.
func (r *Registry) Review(c Captured, filter pattern.Filter) (verdicts []Verdict) {
	published := map[catalog.Name]bool{}
	for _, v := range c.Versions {
		if published[v.Subject] = true; r.Faults[Folder(v.Subject)] == nil {
			verdicts = append(verdicts, r.Subject(v.Subject).Judge(v))
		}
	}
	for _, name := range c.Locked {
		published[name] = true
		s := r.Subject(name)
		verdicts = append(verdicts, Verdict{
			Subject: name, Settings: s.Settings, Change: Unknown, Number: len(s.Versions), Impact: diff.Open,
			Reason: "The table was locked, so its expressions could not be read. Try again.",
		})
	}
	for _, s := range r.Subjects {
		if !published[s.Name] && filter.Admits(s.Name.Schema, s.Name.Name) {
			verdicts = append(verdicts, s.Judge(Gone(s.Name)))
		}
	}
	slices.SortFunc(verdicts, func(a, b Verdict) int { return a.Subject.Compare(b.Subject) })
	return verdicts
}

// Strays returns the findings for the tables that a link sends and that match
// no version. A table may have been registered as the link's publications send
// it, or as all of the database's do. Indexes that enforce nothing do not count.
func (r *Registry) Strays(link diff.Link, filter pattern.Filter) (findings []diff.Finding) {
	if damage := r.Damage(); len(damage) > 1 {
		findings = append(findings, link.UnreadableRegistry(fmt.Sprintf("%s (and %d more)", damage[0], len(damage)-1)))
	} else if len(damage) == 1 {
		findings = append(findings, link.UnreadableRegistry(damage[0]))
	}
	if len(link.Sends()) == 0 {
		return findings
	}
	sent := Capture(link.Publisher, link.Sends(), filter)
	strays := slices.DeleteFunc(sent.Versions, func(v *Version) bool { return r.Faults[Folder(v.Subject)] != nil || r.has(v) })
	if len(strays) > 0 && len(link.Publisher.Publications) > 1 {
		matched := map[catalog.Name]bool{}
		for _, v := range Capture(link.Publisher, nil, filter).Versions {
			matched[v.Subject] = r.has(v)
		}
		strays = slices.DeleteFunc(strays, func(v *Version) bool { return matched[v.Subject] })
	}
	for _, v := range strays {
		findings = append(findings, link.Unregistered(v.Subject, r.Subject(v.Subject).difference(v)))
	}
	for _, name := range sent.Locked {
		findings = append(findings, link.LockedOut(name))
	}
	return findings
}

func (r *Registry) has(live *Version) bool {
	live = live.contract()
	for _, v := range slices.Backward(r.Subject(live.Subject).Versions) {
		if v.contract().Same(live) {
			return true
		}
	}
	return false
}

// difference says how a live table departs from the subject.
func (s *Subject) difference(live *Version) string {
	if len(s.Versions) == 0 {
		return fmt.Sprintf("%s is published, and the registry has no version of it.", s.Name)
	}
	message := fmt.Sprintf("%s matches no registered version.", s.Name)
	if changes := Changes(s.Latest().contract(), live.contract()); len(changes) > 1 {
		message += fmt.Sprintf(" Since version %d: %s, and %d more.", len(s.Versions), changes[0], len(changes)-1)
	} else if len(changes) == 1 {
		message += fmt.Sprintf(" Since version %d: %s.", len(s.Versions), changes[0])
	}
	if !s.Judge(live).Compatible {
		message += fmt.Sprintf(" Its mode, %s, would refuse that.", s.Mode)
	}
	return message
}
