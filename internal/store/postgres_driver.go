package store

import (
	"context"
	"database/sql/driver"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// pingLimit is how long a connection that has been idle has to show that it works.
const pingLimit = 3 * time.Second

// connector is pgx's driver for database/sql, with two things added that SQLite
// has: no call waits for ever, and a text may hold any bytes.
type connector struct{ postgres }

func (connector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	conn, err := stdlib.GetConnector(*config, stdlib.OptionAfterConnect(c.setUp)).Connect(ctx)
	if err != nil {
		return nil, c.unreachable(err)
	}
	return session{conn.(*stdlib.Conn)}, nil
}

type session struct{ *stdlib.Conn }

// ResetSession has a connection replaced if its server has gone meanwhile.
func (s session) ResetSession(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	return s.Conn.ResetSession(ctx)
}

// CheckNamedValue turns every kind of text into a string, and escapes that.
func (session) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = driver.DefaultParameterConverter.ConvertValue(arg.Value)
	if text, ok := arg.Value.(string); ok {
		arg.Value = escape(text)
	}
	return err
}

func (s session) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	return s.Conn.ExecContext(ctx, query, args)
}

func (s session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx, cancel := bounded(ctx)
	rows, err := s.Conn.QueryContext(ctx, query, args)
	if err != nil {
		cancel()
		return nil, err
	}
	return resultRows{rows, cancel}, nil
}

type resultRows struct {
	driver.Rows
	cancel context.CancelFunc
}

func (r resultRows) Next(row []driver.Value) error {
	if err := r.Rows.Next(row); err != nil {
		return err
	}
	for i, value := range row {
		if text, ok := value.(string); ok {
			row[i] = unescape(text)
		}
	}
	return nil
}

func (r resultRows) Close() error {
	defer r.cancel()
	return r.Rows.Close()
}

// PrepareContext leaves the preparing to pgx's cache of statements.
func (s session) PrepareContext(_ context.Context, query string) (driver.Stmt, error) {
	return statement{session: s, query: query}, nil
}

type statement struct {
	// Stmt is nil. It stands for the methods without a context, which are never called.
	driver.Stmt
	session session
	query   string
}

func (statement) Close() error  { return nil }
func (statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.session.ExecContext(ctx, s.query, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.session.QueryContext(ctx, s.query, args)
}

func (s session) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	conn := s.Conn.Conn()
	beginning, cancel := bounded(ctx)
	defer cancel()
	tx, err := conn.Begin(beginning)
	return transaction{ctx, tx}, err
}

type transaction struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t transaction) Commit() error   { return t.end(t.tx.Commit) }
func (t transaction) Rollback() error { return t.end(t.tx.Rollback) }

func (t transaction) end(how func(context.Context) error) error {
	ctx, cancel := bounded(t.ctx)
	defer cancel()
	return how(ctx)
}
