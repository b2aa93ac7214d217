package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/ident"
)

// idleLimit is how long a frozen client can hold up the apply worker.
const idleLimit = 15 * time.Second

// pinned makes values read and write alike on every server, and a policy an error.
const pinned = `SET LOCAL search_path = ''; SET LOCAL row_security = off; SET LOCAL datestyle = 'ISO';
	SET LOCAL intervalstyle = 'postgres'; SET LOCAL extra_float_digits = 3; SET LOCAL timezone = 'UTC';
	SET LOCAL bytea_output = 'hex'; SET LOCAL standard_conforming_strings = on; SET LOCAL array_nulls = on;
	SET LOCAL xmloption = content; SET LOCAL jit = off; SET LOCAL log_parameter_max_length_on_error = 0`

var (
	// errGaveWay is a transaction that was rolled back, and may succeed next time.
	errGaveWay  = fmt.Errorf("%w", ErrBusy)
	errConflict = errors.New("other rows of the subscriber hold the same values")
	// asText asks for results as their types write them.
	asText = pgx.QueryResultFormats{pgx.TextFormatCode}
)

// writer is a transaction on the subscriber in which no ordinary trigger fires.
type writer struct {
	tx pgx.Tx
	// until, if set, is when its statements have to be done.
	until time.Time
	// lost has the rows to save before it commits.
	lost bytes.Buffer
}

// transact commits what do writes.
//
// A deadlock costs whoever has waited for deadlock_timeout. We wait for a fraction
// of that, and a brief transaction has stopped waiting for good before the apply
// worker, waiting for one of our rows, can look for a deadlock.
func transact(ctx context.Context, conn *pgx.Conn, as Actor, brief bool, do func(*writer) error) error {
	return private(pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted, AccessMode: pgx.ReadWrite}, func(tx pgx.Tx) error {
		results, err := conn.PgConn().Exec(ctx, fmt.Sprintf(`%s; SET LOCAL session_replication_role = replica;
			SET LOCAL idle_in_transaction_session_timeout = %d; SET LOCAL statement_timeout = %d;
			SELECT extract(epoch FROM d) || 's', set_config('lock_timeout', ceil(least(100, 250 * extract(epoch FROM d)))::text, true), (%s)
			FROM CAST(current_setting('deadlock_timeout') AS interval) d`, pinned, idleLimit.Milliseconds(), longestScan.Milliseconds(), as.SQL())).ReadAll()
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == insufficientPrivilege {
			return fmt.Errorf("the role may not keep triggers from firing: use a superuser on the subscriber, or from PostgreSQL 15 on "+
				"GRANT SET ON PARAMETER session_replication_role TO %s", ident.Quote(conn.Config().User))
		} else if err != nil {
			return err
		}
		deadlock, err := time.ParseDuration(string(results[len(results)-1].Rows[0][0]))
		if err != nil {
			return err
		}
		w := &writer{tx: tx}
		if brief {
			w.until = time.Now().Add(min(deadlock*3/4, 2*time.Second))
		}
		return do(w)
	}))
}

// query leaves any error to the rows, as pgx does.
func (w *writer) query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if !w.until.IsZero() {
		// If this fails, so does the query.
		_ = w.tx.Conn().PgConn().Exec(ctx, fmt.Sprintf("SET LOCAL statement_timeout = %d", max(1, time.Until(w.until).Milliseconds()))).Close()
	}
	return w.tx.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
}

const (
	insufficientPrivilege = "42501"
	// aborted follows a statement of ours that timed out.
	aborted = "25P02"
)

// private rewords a server's error, whose text may quote a row.
func private(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch e.Code {
	case "55P03", "57014", "40P01", "40001", aborted: // a lock, a timeout, a deadlock, a row that changed its partition
		return errGaveWay
	case "23505", "23P01":
		return fmt.Errorf("%w in %s", errConflict, ident.Quote(e.ConstraintName))
	}
	switch class := e.Code[:2]; {
	case e.ConstraintName != "":
		return fmt.Errorf("%w: constraint %s refuses one", ErrNotKept, ident.Quote(e.ConstraintName))
	case class == "23" && e.ColumnName != "":
		return fmt.Errorf("%w: column %s may not be NULL", ErrNotKept, ident.Quote(e.ColumnName))
	case class == "22" || class == "23" || class == "54":
		return fmt.Errorf("%w: a type, an index or the partitions have no room for one (SQLSTATE %s)", ErrNotKept, e.Code)
	case e.Where == "" && slices.Contains([]string{"08", "0A", "25", "3F", "42", "53", "55", "57"}, class): // these name objects only
		return fmt.Errorf("%s (SQLSTATE %s)", e.Message, e.Code)
	}
	return fmt.Errorf("the statement failed with SQLSTATE %s, and the server's log says why", e.Code)
}
