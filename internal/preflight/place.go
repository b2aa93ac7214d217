package preflight

import (
	"regexp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/report"
)

func (s step) names() (names []string) {
	for _, statement := range s.Statements {
		names = append(names, statement.Names()...)
	}
	return names
}

func (s step) parts() (parts []migration.Statement) {
	for _, statement := range s.Statements {
		parts = append(parts, statement.Parts()...)
	}
	return parts
}

// says reports whether one of the step's statements has the keyword as its second word.
func (s step) says(word string) bool {
	return slices.ContainsFunc(s.Statements, func(st migration.Statement) bool { return len(st.Words) > 1 && st.Words[1] == word })
}

// named reports whether the names have a table's, or that of one above or below it.
func named(snap *catalog.Snapshot, table catalog.Name, names []string) bool {
	if t := snap.Table(table); slices.Contains(names, table.Name) || t == nil {
		return slices.Contains(names, table.Name)
	} else if t.PartitionKey == nil && t.PartitionOf.IsZero() && t.Inherits == nil {
		return false
	}
	return slices.ContainsFunc(snap.Tables, func(other *catalog.Table) bool {
		return slices.Contains(names, other.Name.Name) && related(snap, table, other.Name)
	})
}

func related(snap *catalog.Snapshot, a, b catalog.Name) bool {
	return repair.Within(snap, a, b) || repair.Within(snap, b, a)
}

var (
	// reshapes matches what changes a table's rows with no change sent.
	reshapes = regexp.MustCompile(`(?is)\bADD\b.*\b(DEFAULT|(BIG|SMALL)?SERIAL|IDENTITY)\b|\bTYPE\b.*\bUSING\b|\b(ATTACH|DETACH)\s+PARTITION\b`)
	writes   = []string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "COPY", "WITH", "SELECT", "CALL", "DO"}
)

func isWrite(s migration.Statement) bool { return slices.Contains(writes, s.Words[0]) }

// silent reports whether a statement can change rows of one side alone.
func silent(side diff.Side, s migration.Statement) bool {
	return s.Words[0] == "ALTER" && reshapes.MatchString(s.SQL) || s.Words[0] == "DO" || side == diff.Subscriber && isWrite(s)
}

// placeOf picks the statement that most likely brought a finding: one of its
// transaction, or for rows that differ one of any before.
func (p *play) placeOf(e *entry) report.Place {
	at := max(e.at, 1)
	best, score := report.Place{File: e.place.File, Line: e.place.Line, Side: p.steps[at-1].side, Passing: e.passing}, -1
	if e.place.File != "" {
		return best
	}
	ofRows := !e.static && e.Impact == diff.Diverges
	for i, s := range p.steps[:at] {
		for _, statement := range s.parts() {
			names, own := statement.Names(), 0
			for weight, fits := range []bool{
				e.static && statement.Words[0] != "COMMENT" && !isWrite(statement) || !e.static && !ofRows && isWrite(statement), ofRows && silent(s.side, statement),
				named(p.now.Publisher, e.Object.Table(), names) || slices.Contains(names, e.Object.Name), slices.Contains(names, e.Object.Column),
			} {
				if fits {
					own += 1 << weight
				}
			}
			if (ofRows || i == at-1) && (own > score || ofRows && own == score) {
				best.File, best.Line, best.Side, score = statement.File, statement.Line, s.side, own
			}
		}
	}
	return best
}
