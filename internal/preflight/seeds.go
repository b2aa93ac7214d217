package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/twin"
)

// maxReseeds bounds how often single tables are spared, before all are.
const maxReseeds = 6

// seeds says which rows the twin does without. A made-up row can break a
// constraint that all real ones meet, and a sample lacks the rows that its foreign
// keys refer to. Neither is the migration's fault.
type seeds struct {
	noMadeUp, noSample    []catalog.Name
	allMadeUp, allSampled bool
	quiet                 []catalog.Name
	reseeds               int
	notes                 []string
}

func (s seeds) rows() twin.Rows {
	return twin.Rows{
		NoMadeUp: func(name catalog.Name) bool { return s.allMadeUp || slices.Contains(s.noMadeUp, name) },
		NoSample: func(name catalog.Name) bool { return s.allSampled || slices.Contains(s.noSample, name) },
		Quiet:    s.quiet,
	}
}

// spares reports whether no row of ours is to be written to a table.
func (s seeds) spares(snap *catalog.Snapshot, table catalog.Name) bool {
	return s.allMadeUp || slices.ContainsFunc(slices.Concat(s.noMadeUp, s.quiet), func(name catalog.Name) bool { return related(snap, name, table) })
}

// keepQuiet keeps our rows from setting off older findings, and reports whether there were any more.
func (s *seeds) keepQuiet(findings []diff.Finding) (more bool) {
	for _, f := range findings {
		if table := f.Object.Table(); (f.Impact == diff.Halts || f.Impact == diff.Open) && !table.IsZero() && !slices.Contains(s.quiet, table) {
			s.quiet, more = append(slices.Clip(s.quiet), table), true
		}
	}
	return more
}

// dropAll gives up the made-up rows, or else the sample, and reports whether either was left.
func (s *seeds) dropAll() bool {
	if s.allSampled {
		return false
	}
	s.allSampled, s.allMadeUp = s.allMadeUp, true
	return true
}

// blame reports whether a failure may be due to rows of ours, which it then leaves out.
func (s *seeds) blame(p *play, at step, failure *twin.Failure) bool {
	const foreignKey = "23503"
	code := failure.Err.Code
	if !slices.ContainsFunc([]string{"21", "22", "23", "P0"}, func(class string) bool { return strings.HasPrefix(code, class) }) {
		return false
	}
	// The tables may have had other names when they were filled.
	var suspects []catalog.Name
	names := append(failure.Statement.Names(), failure.Err.TableName)
	for _, sides := range [][2]*catalog.Snapshot{{p.now.Publisher, p.base.Publisher}, {p.now.Subscriber, p.base.Subscriber}} {
		for _, t := range sides[0].Tables {
			if named(sides[0], t.Name, names) {
				suspects = append(suspects, t.Name)
				if old := formerly(sides[1], t); old != nil {
					suspects = append(suspects, old.Name)
				}
			}
		}
	}
	anew := func(spared []catalog.Name, only func(catalog.Name) bool) []catalog.Name {
		return slices.DeleteFunc(slices.Clone(suspects), func(name catalog.Name) bool { return slices.Contains(spared, name) || !only(name) })
	}
	madeUp, sampled := anew(s.noMadeUp, p.madeUp), anew(s.noSample, func(catalog.Name) bool { return p.sampled && code == foreignKey })
	whose := "made-up rows"
	switch s.reseeds++; {
	case !s.allMadeUp && len(madeUp) > 0 && s.reseeds <= maxReseeds:
		s.noMadeUp = slices.Concat(s.noMadeUp, madeUp)
	case !s.allMadeUp && (len(madeUp) > 0 || isWrite(failure.Statement) && len(suspects) == 0):
		s.allMadeUp = true
	case !s.allSampled && len(sampled) > 0:
		s.noSample, s.noMadeUp, whose = slices.Concat(s.noSample, sampled), slices.Concat(s.noMadeUp, sampled), "a sample that lacks the rows it refers to"
		s.allSampled = s.reseeds > 2*maxReseeds
	default:
		s.notes = nil // it was not our rows after all
		return false
	}
	s.notes = append(slices.Clip(s.notes), fmt.Sprintf("%s failed on the twin's %s, on %s, and was run again without them: %s.",
		failure.Statement.Place, at.side, whose, refusalOf(failure)))
	return true
}
