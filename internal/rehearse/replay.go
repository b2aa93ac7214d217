package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// asApplied keeps triggers and foreign keys out of it: what the real ones did is among the changes.
const asApplied = "SET LOCAL session_replication_role = replica; SET LOCAL search_path = ''; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres'"

// commit makes the changes again, in one transaction.
func (f *failed) commit(ctx context.Context, t *trial) (string, error) {
	pub, err := catalog.Read(ctx, t.Admin(diff.Publisher))
	if err != nil {
		return "", err
	}
	if err = t.unseen(ctx, func() error { return f.prepare(ctx, t, pub) }); err == nil {
		err = inTransaction(ctx, t.Admin(diff.Publisher), func(tx pgx.Tx) error { return f.replay(ctx, tx, pub, t.link(t.subject).Sends()) })
	}
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		err = unfit(fmt.Sprintf("The twin's publisher, which has today's schema, refused %s: %s.", f, pgerr.Explain(err, t.ShowValues)))
	}
	return "", err
}

func inTransaction(ctx context.Context, conn *pgx.Conn, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, asApplied); err != nil {
			return err
		}
		return work(tx)
	})
}

// unseen writes on the twin's publisher so that no subscription gets it.
func (t *trial) unseen(ctx context.Context, write func() error) error {
	if err := t.SetEnabled(ctx, false); err != nil {
		return err
	}
	const idle = `DO $$ BEGIN
		WHILE EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND active) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$`
	if _, err := t.Admin(diff.Publisher).Exec(ctx, idle); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	const pass = "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn()) FROM pg_replication_slots WHERE database = current_database()"
	if _, err := t.Admin(diff.Publisher).Exec(ctx, pass); err != nil {
		return err
	}
	return t.SetEnabled(ctx, true)
}

// prepare takes the transaction's own rows out of the sample, and gives the subscriber those that are in its way.
func (f *failed) prepare(ctx context.Context, t *trial, pub *catalog.Snapshot) error {
	for _, side := range []diff.Side{diff.Publisher, diff.Subscriber} {
		if err := inTransaction(ctx, t.Admin(side), func(tx pgx.Tx) error {
			// A slot can pass only what is on disk.
			if _, err := tx.Exec(ctx, "SET LOCAL synchronous_commit = local"); err != nil {
				return err
			}
			for _, change := range f.changes {
				if change.New != nil && pub.Table(change.Shape.Table) != nil {
					// A side that cannot take the key, or has no such table, does not have the row.
					_ = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
						_, err := tx.Exec(ctx, "DELETE FROM "+change.Shape.Table.String()+" WHERE "+byKey(change.Shape, change.New))
						return err
					})
				}
			}
			for table, rows := range f.blockers {
				if side == diff.Subscriber {
					if err := addRows(ctx, tx, t.out.Subscriber.Table(table), rows); err != nil {
						return err
					}
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func addRows(ctx context.Context, tx pgx.Tx, t *catalog.Table, rows []string) error {
	var columns []string
	for _, c := range t.Columns {
		if !c.Computed() {
			columns = append(columns, c.Name)
		}
	}
	_, err := tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM unnest($1::text[]::%[1]s[]) ON CONFLICT DO NOTHING",
		t.Name, ident.List(columns)), rows)
	return err
}

// replay gives the publisher, for the length of the transaction, the tables and columns that only the backlog has.
func (f *failed) replay(ctx context.Context, tx pgx.Tx, pub *catalog.Snapshot, publications []string) error {
	var made, removals []string
	for _, change := range f.changes {
		for _, step := range f.lacking(change.Shape, pub, publications) {
			if sql := step.SQL(); !slices.Contains(made, sql) {
				if made = append(made, sql); step.Action == diff.CreateTable {
					removals = append(removals, diff.Step{Action: diff.DropTable, Object: step.Object}.SQL())
				} else if step.Action == diff.AddColumn {
					removals = append(removals, diff.Step{Action: diff.DropColumn, Object: step.Object}.SQL())
				}
			}
		}
	}
	statements := made
	for _, change := range f.changes {
		statements = append(statements, sqlOf(change, pub.Table(change.Shape.Table))...)
	}
	for _, sql := range append(statements, removals...) {
		if _, err := tx.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func (f *failed) lacking(shape *catalog.Shape, pub *catalog.Snapshot, publications []string) (steps []diff.Step) {
	t, object := pub.Table(shape.Table), diff.Object{Schema: shape.Table.Schema, Name: shape.Table.Name}
	var columns []string
	for _, c := range shape.Columns {
		if columns = append(columns, ident.Quote(c.Name)+" "+f.types[c]); t != nil && t.Column(c.Name) == nil {
			steps = append(steps, diff.Step{Action: diff.AddColumn, Object: diff.Object{Schema: object.Schema, Name: object.Name, Column: c.Name}, Definition: f.types[c]})
		}
	}
	if t != nil {
		return steps
	}
	steps = []diff.Step{
		{Action: diff.CreateSchema, Object: diff.Object{Name: object.Schema}},
		{Action: diff.CreateTable, Object: object, Definition: "(" + strings.Join(columns, ", ") + ")"},
		{Action: diff.SetIdentity, Object: object, Definition: "FULL"},
	}
	if p := pub.Publication(publications[0]); p != nil && !p.AllTables {
		steps = append(steps, diff.Step{Action: diff.Publish, Object: object, Name: p.Name})
	}
	return steps
}

// sqlOf returns the statements that send a change again. The twin lacks the row
// that an UPDATE found, so that is inserted first. t is nil for a table that is gone.
func sqlOf(change catalog.Change, t *catalog.Table) []string {
	table := change.Shape.Table.String()
	switch change.Operation {
	case catalog.Truncate:
		return []string{"TRUNCATE " + table + " CASCADE"}
	case catalog.Delete:
		return []string{"DELETE FROM " + table + " WHERE " + byKey(change.Shape, change.Old)}
	default:
	}
	var columns, values, settings []string
	for i, c := range change.Shape.Columns {
		own := &catalog.Column{}
		if t != nil && t.Column(c.Name) != nil {
			own = t.Column(c.Name)
		}
		if change.New[i].Unchanged || own.Computed() {
			continue
		}
		if columns, values = append(columns, c.Name), append(values, literal(change.New[i])); own.Generated != catalog.IdentityAlways {
			settings = append(settings, ident.Quote(c.Name)+" = "+literal(change.New[i]))
		}
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s", table, ident.List(columns), strings.Join(values, ", "))
	if change.Operation == catalog.Insert {
		return []string{insert}
	}
	key := byKey(change.Shape, change.New)
	return []string{
		fmt.Sprintf("%s WHERE NOT EXISTS (SELECT FROM %s WHERE %s)", insert, table, key),
		fmt.Sprintf("UPDATE %s SET %s WHERE %s", table, strings.Join(settings, ", "), key),
	}
}

// byKey compares text, as not every type has an equality. With no key it picks no row.
func byKey(shape *catalog.Shape, row []catalog.Value) string {
	var conditions []string
	for i, c := range shape.Columns {
		if c.Key && !row[i].Unchanged {
			conditions = append(conditions, fmt.Sprintf("concat(%s) = %s", ident.Quote(c.Name), ident.Literal(string(row[i].Text))))
		}
	}
	if conditions == nil {
		return "false"
	}
	return strings.Join(conditions, " AND ")
}

func literal(v catalog.Value) string {
	if v.IsNull() {
		return "NULL"
	}
	return ident.Literal(string(v.Text))
}
