package rollout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/repair/apply"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rows"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/twin"
)

// bench is a stage, with the ways in which a plan is run on it.
type bench struct{ *twin.Stage }

func deal(ctx context.Context, t *twin.Twin, rows twin.Rows) (bench, error) {
	stage, err := t.Deal(ctx, rows)
	return bench{stage}, err
}

func (b bench) read(ctx context.Context, side diff.Side) (*catalog.Snapshot, error) {
	snap, err := catalog.Read(ctx, b.Admin(side))
	if err == nil {
		err = catalog.Deparse(ctx, b.Admin(side), snap.Exprs())
	}
	return snap, err
}

func (b bench) both(ctx context.Context) (file catalog.File, err error) {
	if file.Publisher, err = b.read(ctx, diff.Publisher); err == nil {
		file.Subscriber, err = b.read(ctx, diff.Subscriber)
	}
	return file, err
}

// run tries a batch again if it has lost a deadlock with a concurrent write.
func (b bench) run(ctx context.Context, side diff.Side, batch report.Batch) (err error) {
	const deadlock, tries = "40P01", 3
	tx := migration.Transaction{Block: batch.Block}
	for _, s := range batch.Statements {
		tx.Statements = append(tx.Statements, s.Statement)
	}
	for range tries {
		if err = b.Run(ctx, side, tx); codeOf(err) != deadlock {
			break
		}
	}
	return err
}

// try runs one statement, under the settings that its script has made before it.
func (b bench) try(ctx context.Context, side diff.Side, settings []report.Statement, s report.Statement) error {
	if s.Alone() || len(settings) == 0 && !s.Begins("LOCK") {
		return b.run(ctx, side, report.Batch{Statements: []report.Statement{s}})
	}
	return b.run(ctx, side, report.Batch{Statements: append(slices.Clip(settings), s), Block: true})
}

// newSession does what running the next file does. Those of the publisher repeat its earlier settings.
func (b bench) newSession(ctx context.Context, side diff.Side) error {
	err := b.try(ctx, side, nil, generated("DISCARD TEMP", ""))
	if err == nil && side == diff.Subscriber {
		err = b.try(ctx, side, nil, generated("RESET ALL", ""))
	}
	return err
}

func (b bench) settle(ctx context.Context) error {
	halt, err := b.Settle(ctx)
	if halt != "" {
		return setbackf("The subscription halted: %s.", pgerr.Logged(halt, false))
	}
	return err
}

// refresh runs a refresh phase. That takes the subscription's owner, and has no statement of the user's.
func (b bench) refresh(ctx context.Context, phase report.Phase, step func(action func() error) error) error {
	for i, batch := range phase.Batches {
		if i == len(phase.Batches)-1 { // the wait, which cannot tell why a copy fails
			if err := b.settle(ctx); err != nil {
				return err
			}
		}
		if err := step(func() error {
			if err := batch.Statements[0].Exec(ctx, b.Admin(diff.Subscriber).PgConn()); err != nil {
				return setbackf("The refresh failed: %s.", err)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// backfill does what the phase's command does.
func (b bench) backfill(ctx context.Context, tables []catalog.Name) error {
	dir, err := os.MkdirTemp("", "schemalag-backfill-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	pair := b.Pair()
	if pair.Filter, err = pattern.NewFilter(report.TablePatterns(tables), nil); err != nil {
		return err
	}
	state, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = state.Close() }()
	result, err := apply.Run(ctx, apply.Target{Pairs: []config.Pair{pair}, State: state, StateDir: dir, Rows: &rows.Options{}},
		apply.Options{Hazardous: true, LockTimeout: time.Second, Retries: 8, Patience: time.Minute})
	if err != nil {
		return setbackf("The backfill failed: %s.", err)
	}
	if len(result.Plan.Steps) > 0 {
		if i := slices.IndexFunc(result.Deeds, func(d report.Deed) bool { return d.Failure != "" }); i >= 0 {
			return setbackf("The backfill failed: %s.", result.Deeds[i].Failure)
		}
	}
	return nil
}

// compare returns the reports on those of the tables whose rows differ.
func (b bench) compare(ctx context.Context, now catalog.File, include func(catalog.Name) bool) (differing []diff.RowReport, err error) {
	for _, link := range links(now.Publisher, now.Subscriber) {
		link.Include = include
		reports, err := rows.Compare(ctx, link, b.Admin(diff.Publisher), b.Admin(diff.Subscriber), rows.Options{})
		if err != nil {
			return nil, fmt.Errorf("comparing the twin's rows: %w", err)
		}
		for _, r := range reports {
			if r.Unchecked != "" {
				return nil, setbackf("The rows of %s could not be compared: %s.", r.Table, r.Unchecked)
			} else if r.Missing+r.Extra+r.Changed > 0 {
				differing = append(differing, r)
			}
		}
	}
	return differing, nil
}

// codeOf returns the SQLSTATE with which a statement was refused, or "".
func codeOf(err error) string {
	if failure, ok := errors.AsType[*twin.Failure](err); ok {
		return failure.Err.Code
	}
	return ""
}

// dataError reports whether a statement failed on rows: a bad value, a constraint, or a RAISE.
func dataError(err error) bool {
	return slices.ContainsFunc([]string{"22", "23", "P0"}, func(class string) bool { return strings.HasPrefix(codeOf(err), class) })
}
