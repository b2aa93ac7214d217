package rollout

import (
	"context"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
)

// effect is what a piece does to a leg.
type effect struct {
	// needed is set if it removes trouble with one of the leg's states, and harmful if it brings some.
	needed, harmful bool
	// turning is set if it is the subscriber's half of a turn that begins the leg.
	turning bool
}

// early reports whether the piece has to come before the publisher's change, and can.
// What a new table or column brings of harm is loosened in the same transaction.
func (e effect) early(next piece) bool {
	return e.turning || e.needed && (!e.harmful || grows(next.before, next.after))
}

func (p *planner) effect(l leg, next piece) (e effect) {
	e.turning = slices.ContainsFunc(next.turns, func(t turn) bool { return slices.ContainsFunc(l.turns, t.same) })
	// A change to a partition shows in the table that its rows are sent as.
	reach := names{}
	for name := range next.changed {
		reach.add(name)
		for t := next.after.Table(name); t != nil; t = next.after.Table(t.PartitionOf) {
			reach.add(t.Name)
		}
	}
	for _, s := range l.states {
		include := func(table catalog.Name) bool { return reach[table] && (s.fresh == nil || s.fresh[table]) }
		if slices.ContainsFunc(reach.sorted(), include) {
			before, after := findings(s.Snapshot, next.before, s.view, include), findings(s.Snapshot, next.after, s.view, include)
			e.needed = e.needed || len(beyond(before, verdicts(after))) > 0
			e.harmful = e.harmful || len(beyond(after, verdicts(before))) > 0
		}
	}
	return e
}

func (t turn) same(other turn) bool { return t.id == other.id }

// subjects returns the names of the tables, views, indexes and types that a piece
// speaks of. All other things count as one subject, with no name.
func (next piece) subjects() (subjects []string) {
	known := map[string]bool{}
	for _, snap := range []*catalog.Snapshot{next.before, next.after} {
		for _, t := range snap.Tables {
			known[t.Name.Name] = true
			for _, x := range t.Indexes {
				known[x.Name] = true
			}
		}
		for _, t := range snap.Types {
			known[t.Name.Name] = known[t.Name.Name] || t.Name.Schema != "pg_catalog"
		}
	}
	for name := range next.changed {
		subjects = append(subjects, name.Name)
	}
	if subjects = append(subjects, slices.DeleteFunc(next.Names(), func(name string) bool { return !known[name] })...); len(subjects) == 0 {
		return []string{""}
	}
	return subjects
}

func (next piece) drops() bool {
	return next.Begins("DROP") || next.Begins("ALTER") && slices.Contains(next.Words, "DROP")
}

// expand runs what a leg needs of the pending statements, and whatever can go with
// that, and generates the rest. The others stay pending, in their order.
func (p *planner) expand(ctx context.Context, b bench, l leg) ([]report.Statement, error) {
	effects := make([]effect, len(p.pending))
	for i, next := range p.pending {
		effects[i] = p.effect(l, next)
	}
	// Something is dropped no sooner than what it makes way for.
	makesWay := func(i int) bool {
		for ; i < len(p.pending); i++ {
			if early := effects[i].early(p.pending[i]); early || !p.pending[i].drops() {
				return early
			}
		}
		return false
	}
	var statements, settings []report.Statement
	var rest []piece
	held, turned := map[string]bool{}, l.turns
	for i, next := range p.pending {
		if isSetting(next.Statement.Statement) {
			statements, settings, rest = append(statements, next.Statement), append(settings, next.Statement), append(rest, next)
			continue
		}
		subjects, e, s := next.subjects(), effects[i], next.Statement
		free := !e.harmful && !slices.ContainsFunc(subjects, func(name string) bool { return held[name] }) && (!next.drops() || makesWay(i))
		if !next.writes && !next.omitted && (e.early(next) || free) {
			if loose, ok := nullable(s.Statement); ok && e.harmful && s.Begins("ALTER TABLE") {
				s = report.Statement{Statement: loose, Note: "Without its NOT NULL, which comes last."}
			}
			if err := b.try(ctx, diff.Subscriber, settings, s); err == nil {
				statements = append(statements, s)
				turned = slices.DeleteFunc(slices.Clone(turned), func(t turn) bool { return slices.ContainsFunc(next.turns, t.same) })
				continue
			} else if codeOf(err) == "" {
				return nil, err
			}
		}
		rest = append(rest, next)
		for _, name := range subjects {
			held[name] = true
		}
	}
	p.pending = rest
	more, err := p.follow(ctx, b, turned)
	if err != nil {
		return nil, err
	}
	scaffolds, err := p.scaffold(ctx, b, l)
	return slices.Concat(statements, more, scaffolds), err
}

// follow makes the turns that the subscriber's migration does not.
func (p *planner) follow(ctx context.Context, b bench, turns []turn) (statements []report.Statement, err error) {
	for _, t := range turns {
		for _, step := range t.steps {
			s := fromStep(step, "As on the publisher.")
			// A refusal is most often of a partition, which has taken the turn from its parent. The play finds any other.
			if err := b.try(ctx, diff.Subscriber, nil, s); err == nil {
				statements = append(statements, s)
			} else if codeOf(err) == "" {
				return nil, err
			}
			if step.Action == diff.AlterType {
				p.stale.add(step.Object.Table())
			}
		}
	}
	return statements, nil
}
