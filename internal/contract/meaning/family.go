package meaning

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
)

// families groups contracts by their id, each group's oldest version first.
func families(contracts []*contract.Contract) (groups [][]*contract.Contract) {
	sorted := slices.SortedStableFunc(slices.Values(contracts), func(a, b *contract.Contract) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), compareVersions(a.Version, b.Version))
	})
	for i, c := range sorted {
		if i == 0 || c.ID != sorted[i-1].ID {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

var (
	versionPart = regexp.MustCompile(`\d+|\pL+`)
	preRelease  = regexp.MustCompile(`-\pL`)
)

// compareVersions orders versions by their numbers, so that 1.10 follows 1.9,
// and 2.0.0 follows 2.0.0-rc1. The standard allows any text, such as a date.
func compareVersions(a, b string) int {
	split := func(version string) (release, pre []string) {
		version = strings.TrimLeft(version, "vV")
		if at := preRelease.FindStringIndex(version); at != nil {
			version, pre = version[:at[0]], versionPart.FindAllString(version[at[0]:], -1)
		}
		return versionPart.FindAllString(version, -1), pre
	}
	natural := func(x, y string) int {
		if strings.Trim(x+y, "0123456789") != "" {
			return cmp.Compare(x, y)
		}
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}
	aRelease, aPre := split(a)
	bRelease, bPre := split(b)
	return cmp.Or(slices.CompareFunc(aRelease, bRelease, natural), cmp.Compare(min(len(bPre), 1), min(len(aPre), 1)), slices.CompareFunc(aPre, bPre, natural))
}

// planned reports whether nothing writes or reads a version yet.
func planned(c *contract.Contract) bool {
	return c.Status == contract.Draft || c.Status == contract.Proposed
}

func inUse(c *contract.Contract) bool { return !planned(c) && c.Status != contract.Retired }

// successor returns the first version in use of those that are later, or nil.
func successor(later []*contract.Contract) *contract.Contract {
	if i := slices.IndexFunc(later, inUse); i >= 0 {
		return later[i]
	}
	return nil
}

// counterpart returns what another version says of a subject's column, under the same name or
// the one that it has there. Its Column is nil if it says nothing, and its Table is never nil.
func (p *player) counterpart(of contract.Subject, in *contract.Contract) contract.Subject {
	other := contract.Subject{Contract: in, Table: &contract.Table{Name: of.Table.Name}}
	if i := slices.IndexFunc(in.Tables, func(t *contract.Table) bool { return p.Find(t.Name) == p.Find(of.Table.Name) }); i >= 0 {
		other.Table = in.Tables[i]
	}
	if other.Column = columnOf(other.Table, of.Column.Name); other.Column == nil {
		other.Column = renamed(of.Column, of.Table, other.Table)
	}
	return other
}

// renamed returns the column that only the other table has and that is c by another name: it has
// the same definition, or it is the only one to differ, in the same place and with a like type.
func renamed(c *contract.Column, own, other *contract.Table) *contract.Column {
	only := func(in, notIn *contract.Table) []*contract.Column {
		return slices.DeleteFunc(slices.Clone(in.Columns), func(c *contract.Column) bool { return columnOf(notIn, c.Name) != nil })
	}
	candidates := only(other, own)
	if i := slices.IndexFunc(candidates, func(o *contract.Column) bool { return c.Definition != "" && o.Definition == c.Definition }); i >= 0 {
		return candidates[i]
	}
	if len(candidates) == 1 && len(only(own, other)) == 1 && sortOf(candidates[0]) == sortOf(c) &&
		slices.Index(other.Columns, candidates[0]) == slices.Index(own.Columns, c) {
		return candidates[0]
	}
	return nil
}

// subjects returns each column of a version.
func subjects(c *contract.Contract) (all []contract.Subject) {
	for _, t := range c.Tables {
		for _, column := range t.Columns {
			all = append(all, contract.Subject{Contract: c, Table: t, Column: column})
		}
	}
	return all
}
