package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Changes says in words what differs between two versions of a subject.
func Changes(old, next *Version) (lines []string) {
	switch {
	case next.Gone:
		return []string{"no longer published"}
	case old.Gone:
		return []string{"published again"}
	}
	before, _ := old.snapshot()
	after, _ := next.snapshot()
	for _, change := range history.Changes(before, after, pattern.Filter{}) {
		// A type comes and goes with its column, which says so already.
		if change.Class != history.Type || change.Kind != history.Added && change.Kind != history.Removed {
			lines = append(lines, change.Line)
		}
	}
	for _, part := range []struct {
		name string
		of   func(*Version) string
	}{
		{"published operations", func(v *Version) string { return v.Operations.String() }},
		{"column list", func(v *Version) string { return ident.List(v.ColumnList) }},
		{"row filter", (*Version).filterText},
		{"sending of generated columns", func(v *Version) string { return map[bool]string{true: "stored"}[v.SendsGenerated] }},
		{"sending by partition", func(v *Version) string { return v.ByPartition }},
	} {
		if was, is := part.of(old), part.of(next); was != is {
			lines = append(lines, fmt.Sprintf("%s changed from %s to %s", part.name, cmp.Or(was, "none"), cmp.Or(is, "none")))
		}
	}
	return lines
}

func (v *Version) filterText() string {
	var texts []string
	for _, filter := range v.Filters {
		texts = append(texts, filter.SQL)
	}
	return strings.Join(texts, " OR ")
}

// Sent counts the columns that are sent.
func (v *Version) Sent() int {
	return len(slices.DeleteFunc(slices.Clone(v.Columns), func(c catalog.Column) bool { return !v.sends(&c) }))
}
