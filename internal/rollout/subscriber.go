package rollout

import (
	"context"
	"maps"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/report"
)

// piece is one command of the subscriber's migration, with what it did in its own place.
type piece struct {
	report.Statement
	before, after *catalog.Snapshot
	changed       names
	turns         []turn
	// writes is set if it changes rows and no schema, and omitted if no phase is to run it.
	writes, omitted bool
}

func (p *planner) surveySubscriber(ctx context.Context, b bench, m Migration) (err error) {
	p.meant = p.start.Subscriber
	var settings []report.Statement
	for _, tx := range m.Subscriber.Transactions {
		for _, whole := range tx.Statements {
			for _, s := range whole.Parts() {
				next, err := p.surveyPiece(ctx, b, settings, s, m.Publisher)
				if err != nil {
					return err
				}
				if p.pending, p.meant = append(p.pending, next), next.after; next.omitted {
					p.Omitted = append(p.Omitted, next.Statement)
				} else if isSetting(s) {
					settings = append(settings, next.Statement)
				}
			}
		}
	}
	p.inventory, err = b.inventory(ctx)
	return err
}

func (p *planner) surveyPiece(ctx context.Context, b bench, settings []report.Statement, s migration.Statement, publisher migration.Script) (piece, error) {
	next := piece{Statement: report.Statement{Statement: s}, before: p.meant, after: p.meant}
	omit := func(why string) (piece, error) {
		next.omitted, next.Note = true, why
		return next, nil
	}
	switch alters := s.Begins("ALTER SUBSCRIPTION"); {
	case alters && len(s.Words) > 3 && s.Words[3] == "REFRESH":
		return omit("The plan refreshes the subscription where that is needed.")
	case alters && len(s.Words) > 4 && s.Words[4] == "PUBLICATION":
		return next, setbackf("%s changes which publications the subscription reads, which a plan cannot do. Run it by itself, before or after.", s)
	}
	err := b.try(ctx, diff.Subscriber, settings, next.Statement)
	switch {
	case codeOf(err) != "" && s.Begins("ALTER PUBLICATION", "DROP PUBLICATION"):
		return omit("The publication is the publisher's.")
	case err != nil && (codeOf(err) == "" || !mayWrite(s)):
		return next, err
	}
	if next.after, err = b.read(ctx, diff.Subscriber); err != nil {
		return next, err
	}
	next.changed, next.turns = changed(next.before, next.after), turns(next.before, next.after)
	maps.Copy(p.touched, next.changed)
	if next.writes = isDML(s) && len(next.changed) == 0; next.writes && p.carried(s, next.after, publisher) {
		return omit("It writes a replicated table, as the publisher's migration does, and replication brings those rows.")
	}
	for _, t := range next.turns {
		if t.steps[0].Action == diff.AlterType && converts(s, t.to.Name) {
			p.stale.add(t.steps[0].Object.Table())
		}
	}
	return next, nil
}

// carried reports whether the publisher makes the same kind of write to the same table, and sends it.
func (p *planner) carried(s migration.Statement, snap *catalog.Snapshot, publisher migration.Script) bool {
	return slices.ContainsFunc(tablesOf(s, snap), func(table catalog.Name) bool {
		return p.everSent(table) && slices.ContainsFunc(publisher.Transactions, func(tx migration.Transaction) bool {
			return slices.ContainsFunc(tx.Statements, func(other migration.Statement) bool {
				return other.Begins(s.Words[0]) && slices.Contains(tablesOf(other, snap), table)
			})
		})
	})
}

func (p *planner) everSent(table catalog.Name) bool {
	return slices.ContainsFunc(p.legs, func(l leg) bool {
		return slices.ContainsFunc(l.states, func(s state) bool {
			return (s.fresh == nil || s.fresh[table]) && sent(s.Snapshot, p.start.Subscriber)[table].Any()
		})
	})
}
