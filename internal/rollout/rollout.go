// Package rollout cuts a migration that is safe in neither order into phases
// that are, and plays them on the twin. docs/rollout.md has the rules.
//
// It takes three stages. On the first, both migrations run over empty tables, to
// show what each statement changes. On the second the phases are put together,
// with PostgreSQL trying each statement where it is placed. On the third, just
// what will be written is played, under concurrent writes. Only that decides
// whether a plan has passed.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// Migration has each side's script. Either may be empty.
type Migration struct{ Publisher, Subscriber migration.Script }

// setback is why a plan does not work, as opposed to a twin that does not.
type setback string

func (s setback) Error() string { return string(s) }

func setbackf(format string, args ...any) error { return setback(fmt.Sprintf(format, args...)) }

// Make plans one pair's rollout, and plays it. A plan that fails is no error: its
// play says why. It ends any stage that the twin has dealt. The originals, which are those
// of the twin's blueprint, tell the files which databases and slots they are for.
func Make(ctx context.Context, t *twin.Twin, rows twin.Rows, m Migration, pair string, originals catalog.File) (report.Rollout, error) {
	p := &planner{Rollout: report.Rollout{Pair: pair, Phases: []report.Phase{}}, twin: t, rows: rows}
	err := p.survey(ctx, m, originals)
	if err == nil {
		err = p.arrange(ctx)
	}
	if err == nil {
		err = p.prove(ctx)
	}
	p.Play.Passed = err == nil
	if failure, ok := errors.AsType[*twin.Failure](err); ok {
		err = refusal(failure)
	}
	if reason, ok := errors.AsType[setback](err); ok && ctx.Err() == nil {
		p.Play.Failure, err = string(reason), nil
	}
	return p.Rollout, err
}

func refusal(f *twin.Failure) error {
	what := f.Statement.String()
	if f.Statement.File == "" {
		what = "the generated statement " + f.Statement.SQL
	}
	return setbackf("PostgreSQL refused %s: %s.", what, pgerr.Explain(f.Err, false))
}

// planner holds what is known of one pair's migration, and the plan so far.
type planner struct {
	report.Rollout
	twin *twin.Twin
	rows twin.Rows

	// start has both sides before the migration, and older their findings.
	start catalog.File
	older map[findingKey]verdict
	legs  []leg
	// pending are the subscriber's statements that no phase has yet.
	pending []piece
	// meant is the subscriber after its own migration, and inventory all that it then has.
	meant     *catalog.Snapshot
	inventory []item
	// touched are the tables that either migration changes or writes.
	touched names
	slots   []string

	scaffolding scaffolding
	// stale are the tables that need a backfill, whatever the twin's few rows show.
	stale names
}

func (p *planner) caveat(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Caveats, text) {
		p.Caveats = append(p.Caveats, text)
	}
}

// survey runs both migrations over empty tables, with the link at rest.
func (p *planner) survey(ctx context.Context, m Migration, originals catalog.File) error {
	all := func(catalog.Name) bool { return true }
	b, err := deal(ctx, p.twin, twin.Rows{NoMadeUp: all, NoSample: all})
	if err != nil {
		return err
	}
	if p.start, err = b.both(ctx); err != nil {
		return err
	}
	p.identify(originals)
	p.older, p.touched, p.stale = verdicts(findings(p.start.Publisher, p.start.Subscriber, asItIs, nil)), names{}, names{}
	for _, s := range p.start.Subscriber.Subscriptions {
		if !s.Enabled {
			return setbackf("The subscription %s is disabled, so no wait would end. Enable it first.", s.Name)
		}
	}
	if err := b.SetEnabled(ctx, false); err != nil {
		return err
	}
	if err := p.surveyPublisher(ctx, b, m.Publisher); err != nil {
		return err
	}
	return p.surveySubscriber(ctx, b, m)
}

// identify names the real link.
func (p *planner) identify(originals catalog.File) {
	if originals.Publisher != nil && originals.Subscriber != nil {
		p.Publisher, p.Subscriber = originals.Publisher.Server, originals.Subscriber.Server
	}
	for _, s := range p.start.Subscriber.Subscriptions {
		slot := s.Slot
		if originals.Subscriber != nil {
			if original := originals.Subscriber.Subscription(s.Name); original != nil {
				slot = original.Slot
			} else {
				p.caveat("The subscription %s does not exist yet. The waits and the refresh need it, under that name.", s.Name)
			}
		}
		p.Subscriptions, p.slots = append(p.Subscriptions, s.Name), append(p.slots, slot)
		p.Publications = append(p.Publications, s.Publications...)
	}
}
