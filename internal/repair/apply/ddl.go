package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/rows"
)

// settings bound how long we wait for a lock, and how long we hold one if this
// process is frozen or killed. A rewrite takes as long as it takes.
const settings = `SET LOCAL search_path = ''; SET LOCAL lock_timeout = %d; SET LOCAL statement_timeout = 0;
	SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL standard_conforming_strings = on; SET LOCAL datestyle = 'ISO';
	SELECT set_config('client_connection_check_interval', '1s', true) WHERE version() LIKE '%%linux%%'`

// transact runs a group in one transaction. The journal has its ID before it commits.
func (p *pass) transact(ctx context.Context, site *site, group, owed []repair.Step) (detail string, culprit int, err error) {
	side := group[0].Do.Side
	if group[0].Phase == repair.Release && group[0].Do.Action == diff.RenameTable {
		if err := p.keepBacklog(ctx, site, group); err != nil {
			return "", 0, err
		}
	}
	conn, err := site.conn(ctx, side)
	if err != nil {
		return "", 0, err
	}
	var snap *catalog.Snapshot
	if slices.ContainsFunc(group, func(s repair.Step) bool { return s.Destroys }) {
		if snap, err = catalog.Read(ctx, conn); err != nil {
			return "", 0, err
		}
	}
	var saved int64
	err = p.patiently(ctx, site, group[0], func() error {
		return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted, AccessMode: pgx.ReadWrite}, func(tx pgx.Tx) (err error) {
			if err := script(ctx, conn, fmt.Sprintf(settings, p.LockTimeout.Milliseconds())); err != nil {
				return err
			}
			if err := asPlanned(ctx, tx, site.link.Subscriber, group); err != nil {
				return err
			}
			if saved, err = save(ctx, tx, site.journal, snap, group); err != nil {
				return err
			}
			for culprit = range group {
				if err := execute(ctx, tx, site.link.Link, snap, group[culprit]); err != nil {
					return err
				}
			}
			commit := &committing{Side: side, Owed: owed}
			if err := tx.QueryRow(ctx, "SELECT pg_current_xact_id()::text").Scan(&commit.XID); err != nil {
				return err
			}
			site.journal.Committing = commit
			return site.journal.write()
		})
	})
	if err != nil {
		if pgerr.Refusal(err) != nil {
			site.journal.Committing = nil
		}
		return "", culprit, err
	}
	if saved > 0 {
		detail = "saved " + english.Plural(int(saved), "row", "")
	}
	site.journal.Owed, site.journal.Committing = owed, nil
	return detail, 0, site.journal.write()
}

func script(ctx context.Context, conn *pgx.Conn, sql string) error {
	return conn.PgConn().Exec(ctx, sql).Close()
}

// statement runs just one, whatever a name or a definition in it holds.
func statement(ctx context.Context, conn *pgx.Conn, sql string) error {
	_, err := conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return err
}

// save writes down the rows that a group loses data of, and keeps them as they are until it ends.
func save(ctx context.Context, tx pgx.Tx, file rows.SaveFile, snap *catalog.Snapshot, group []repair.Step) (saved int64, err error) {
	whole := map[catalog.Name]bool{}
	for _, step := range group {
		if !step.Destroys || whole[step.Do.Object.Table()] {
			continue
		}
		table := snap.Table(step.Do.Object.Table())
		if table == nil {
			return 0, refused{fmt.Errorf("%s is not there any more", step.Do.Object.Table())}
		}
		if err := statement(ctx, tx.Conn(), "LOCK TABLE "+table.Name.String()+" IN EXCLUSIVE MODE"); err != nil {
			return 0, err
		}
		condition := "true"
		if whole[table.Name] = step.Do.Object.Column == ""; !whole[table.Name] {
			condition = "num_nonnulls(" + ident.Quote(step.Do.Object.Column) + ") = 1"
		}
		for _, t := range snap.Tables { // a column goes from the table's heirs too
			if t == table || !whole[table.Name] && t.IsTable() && t.PartitionOf.IsZero() && repair.Within(snap, t.Name, table.Name) {
				n, err := rows.SaveWhere(ctx, tx, t, file, condition)
				if saved += n; err != nil {
					return 0, err
				}
			}
		}
	}
	return saved, nil
}

func execute(ctx context.Context, tx pgx.Tx, link diff.Link, snap *catalog.Snapshot, step repair.Step) error {
	if step.Do.Action == diff.EmptyTable {
		return empty(ctx, tx, link, snap.Table(step.Do.Object.Table()), step.Phase == repair.Clear)
	}
	for _, sql := range step.SQL {
		if err := become(ctx, tx, link, step, sql); err != nil {
			return err
		}
		if err := statement(ctx, tx.Conn(), sql); err != nil {
			return err
		}
		if err := statement(ctx, tx.Conn(), "SET LOCAL role TO DEFAULT"); err != nil {
			return err
		}
	}
	return nil
}

// asPlanned locks the tables of the steps that save nothing because of what the plan
// saw, and fails if that is no longer so. We may have waited for someone's migration.
func asPlanned(ctx context.Context, tx pgx.Tx, planned *catalog.Snapshot, group []repair.Step) error {
	const (
		hasType   = "SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1::text::regclass AND attname = $2 AND atttypid = $3 AND atttypmod = $4)"
		isStandIn = "SELECT relnatts = 0 FROM pg_class WHERE oid = $1::text::regclass"
	)
	for _, step := range group {
		name := step.Do.Object.Table()
		question, args := isStandIn, []any{name.String()}
		switch {
		case step.Do.Action == diff.AlterType && !step.Destroys:
			ref := planned.Table(name).Column(step.Do.Object.Column).Type
			question, args = hasType, append(args, step.Do.Object.Column, uint32(planned.Type(ref.Name).OID), ref.Mod)
		case !step.Unparks():
			continue
		}
		var still bool
		err := statement(ctx, tx.Conn(), "LOCK TABLE "+name.String())
		if err == nil {
			err = tx.QueryRow(ctx, question, args...).Scan(&still)
		}
		if err != nil || !still {
			return cmp.Or(err, ErrChanged)
		}
	}
	return nil
}

// empty deletes the rows of a table that is locked and saved, and fires no ordinary
// trigger. One that is emptied for its initial copy is left alone if that has come through.
func empty(ctx context.Context, tx pgx.Tx, link diff.Link, table *catalog.Table, forCopy bool) error {
	const copying = "SELECT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = $1::text::regclass AND srsubstate IN ('i', 'd'))"
	var waiting bool
	if err := tx.QueryRow(ctx, copying, table.Name.String()).Scan(&waiting); err != nil || forCopy && !waiting {
		return err
	}
	return script(ctx, tx.Conn(), "SET LOCAL session_replication_role = replica; SET LOCAL row_security = off; "+rows.ActorOf(link, table).SQL()+
		"; DELETE FROM "+peek.From(table)+"; SET LOCAL role TO DEFAULT; SET LOCAL session_replication_role TO DEFAULT")
}

// refresh cannot be in a transaction, so it has a connection of its own for its settings.
func (p *pass) refresh(ctx context.Context, site *site, step repair.Step) error {
	conn, err := site.pair.Subscriber.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// Through a pooler the settings would stay with someone else's session.
	const session = `SELECT pg_catalog.set_config('lock_timeout', $2, false), pg_catalog.set_config('search_path', '', false) WHERE pg_catalog.pg_backend_pid() = $1`
	if _, err := conn.Exec(ctx, session, int64(conn.PgConn().PID()), fmt.Sprint(p.LockTimeout.Milliseconds())); err != nil {
		return err
	}
	if err = p.patiently(ctx, site, step, func() error { return statement(ctx, conn, step.SQL[0]) }); err != nil {
		var enabled bool
		const isEnabled = "SELECT subenabled FROM pg_catalog.pg_subscription WHERE oid = $1"
		if conn.QueryRow(ctx, isEnabled, uint32(site.link.Reader.OID)).Scan(&enabled) == nil && !enabled {
			return fmt.Errorf("%w: it is disabled", errStalled)
		}
	}
	return err
}

// patiently tries again what gave way to a lock. It pauses in between, so that
// the sessions which queued up behind it get their turn. The lock may be a migration's,
// so the catalogs must then be as they were, but a re-copy is not left half done for that.
func (p *pass) patiently(ctx context.Context, site *site, step repair.Step, do func() error) error {
	const lockNotAvailable, deadlock = "55P03", "40P01"
	for try := 1; ; try++ {
		err := do()
		if code := pgerr.Code(err); code != lockNotAvailable && code != deadlock {
			return err
		} else if try > p.Retries {
			return refused{fmt.Errorf("its lock was not free in %s of %s", english.Plural(try, "try", "tries"), p.LockTimeout)}
		}
		pause := min(time.Duration(try)*p.LockTimeout, 30*time.Second)
		if step.Phase != repair.Release {
			if err := site.sealNow(ctx); err != nil {
				return err
			}
		}
		p.say("%s: the lock is taken; trying again in %s (%d of %d)", site.link.Title(), pause, try, p.Retries)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		if err := site.unchanged(ctx); err != nil {
			return err
		}
	}
}
