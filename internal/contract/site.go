package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Site is the databases that contracts are held against: a pair, or the one
// database of a producer's or a consumer's build.
type Site struct {
	// Name stands for the link in findings about tables that none of Links carries.
	Name string
	// File has the snapshots. One of them may be nil.
	catalog.File
	// Links are the subscriptions between the two, if any.
	Links []diff.Link
	// Earlier returns older snapshots, which tell a rename from a drop. It may be nil.
	Earlier func() []catalog.File
}

// Snapshot returns a side's snapshot, or nil.
func (s Site) Snapshot(side diff.Side) *catalog.Snapshot {
	if side == diff.Publisher {
		return s.Publisher
	}
	return s.Subscriber
}

// Consumer returns the subscriber's snapshot, or else the publisher's.
func (s Site) Consumer() *catalog.Snapshot { return cmp.Or(s.Subscriber, s.Publisher) }

// Sides returns the sides that were given, the publisher first.
func (s Site) Sides() []diff.Side {
	return slices.DeleteFunc([]diff.Side{diff.Publisher, diff.Subscriber}, func(side diff.Side) bool { return s.Snapshot(side) == nil })
}

// Find returns the name that a contract's name stands for. One with no schema is
// in public, unless only one other schema has it.
func (s Site) Find(name catalog.Name) catalog.Name {
	if name.Schema != "" {
		return name
	}
	var schemas []string
	for _, side := range s.Sides() {
		for _, schema := range s.Snapshot(side).Schemas {
			if s.Snapshot(side).Table(catalog.Name{Schema: schema, Name: name.Name}) != nil && !slices.Contains(schemas, schema) {
				schemas = append(schemas, schema)
			}
		}
	}
	if name.Schema = "public"; len(schemas) == 1 {
		name.Schema = schemas[0]
	}
	return name
}

// Subject is what a promise is about: a contract, one of its tables, or a column of that.
type Subject struct {
	Contract *Contract
	Table    *Table
	Column   *Column
}

// Promise returns the subject as findings refer to it.
func (s Site) Promise(of Subject) diff.Promise {
	c := of.Contract
	object, owner, place := diff.Object{Name: c.ID}, c.Owner, c.Place
	if of.Table != nil {
		name := s.Find(of.Table.Name)
		object, owner, place = diff.Object{Schema: name.Schema, Name: name.Name}, of.Table.Owner, of.Table.Place
	}
	if of.Column != nil {
		object.Column, owner, place = of.Column.Name, of.Column.Owner, of.Column.Place
	}
	return diff.Promise{
		Contract: c.ID, Name: c.Name, Version: c.Version, Object: object,
		Owner: owner.Name, Channel: owner.Channel, File: place.File, Line: place.Line,
	}
}

// Promises returns what the contracts that are not retired say of tables and columns.
func (s Site) Promises(contracts []*Contract) []diff.Promise {
	var promises []diff.Promise
	for _, c := range Checked(contracts) {
		for _, t := range c.Tables {
			promises = append(promises, s.Promise(Subject{c, t, nil}))
			for _, column := range t.Columns {
				promises = append(promises, s.Promise(Subject{c, t, column}))
			}
		}
	}
	return promises
}

// Checked returns the contracts that are not retired.
func Checked(contracts []*Contract) []*Contract {
	return slices.DeleteFunc(slices.Clone(contracts), func(c *Contract) bool { return c.Status == Retired })
}

// Finding completes a finding, of which f has the rule and the texts. at is the
// line to point to, or zero for the subject's own. Findings of one subject and
// rule have the same ID: [Merge] makes one of them.
func (s Site) Finding(of Subject, at Place, f diff.Finding) diff.Finding {
	p := s.Promise(of)
	if at != (Place{}) {
		p.File, p.Line = at.File, at.Line
	}
	f.Link = s.linkOf(p.Object.Table())
	var databases string
	if snap := s.Consumer(); snap != nil {
		databases = snap.Server.SystemID + "\x00" + snap.Server.Database
	}
	if f = p.Finding(databases, f); f.Impact.Trouble() {
		f.Rerun = cmp.Or(f.Rerun, "schemalag contract check")
	}
	return f
}

// Unchecked returns the finding for a promise that could not be checked. probe says what would settle it.
func (s Site) Unchecked(of Subject, at Place, message, probe string) diff.Finding {
	return s.Finding(of, at, diff.Finding{Rule: "contract-unchecked", Message: message, Probe: probe})
}

func (s Site) linkOf(table catalog.Name) string {
	if len(s.Links) == 0 {
		return s.Name
	}
	i := slices.IndexFunc(s.Links, func(l diff.Link) bool { return l.Reader != nil && l.Reader.Table(table) != nil })
	return s.Links[max(i, 0)].Title()
}

// Merge makes one finding of those that have the same ID. It is the worst of
// them, with the messages of up to two more.
func Merge(findings []diff.Finding) []diff.Finding {
	const shown = 3
	groups := map[diff.ID][]diff.Finding{}
	for _, f := range findings {
		if !slices.ContainsFunc(groups[f.ID], func(other diff.Finding) bool { return other.Message == f.Message }) {
			groups[f.ID] = append(groups[f.ID], f)
		}
	}
	merged := make([]diff.Finding, 0, len(groups))
	for _, group := range groups {
		group = slices.DeleteFunc(slices.Clone(group), func(f diff.Finding) bool { return givenAsReason(f, group) })
		slices.SortStableFunc(group, diff.Order)
		f := group[0]
		for _, other := range group[1:min(shown, len(group))] {
			f.Message, f.Evidence = f.Message+" "+other.Message, slices.Concat(f.Evidence, other.Evidence)
		}
		if len(group) > shown {
			f.Message += fmt.Sprintf(" And %d more.", len(group)-shown)
		}
		merged = append(merged, f)
	}
	slices.SortFunc(merged, func(a, b diff.Finding) int { return cmp.Or(diff.Order(a, b), cmp.Compare(a.ID, b.ID)) })
	return merged
}

// givenAsReason reports whether another finding ends with this one's message, as
// when a refused login has kept both the rows and the examples from being checked.
func givenAsReason(f diff.Finding, others []diff.Finding) bool {
	return f.Impact == diff.Open && slices.ContainsFunc(others, func(other diff.Finding) bool {
		return strings.HasSuffix(strings.ToLower(other.Message), ": "+strings.ToLower(f.Message))
	})
}
