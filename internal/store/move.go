package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// tables has all of the state, each table after those that it refers to.
var tables = []string{
	"links", "threads", "incidents", "revisions", "exhibits", "events", "outbox", "conversations", "acks", "ack_revision",
	"memories", "catalogs", "snapshots", "signatures", "questions", "shadows", "statuses", "wal_samples",
}

// numbered are the tables whose ids the database counts up.
var numbered = []string{"events", "outbox", "snapshots"}

// One INSERT of a move carries at most so many rows, and little more than so many bytes.
const (
	moveRows  = 100
	moveBytes = 1 << 20
)

// ErrOccupied is the cause when the target of a move has state.
var ErrOccupied = errors.New("has state already")

// Count is the size of one table.
type Count struct {
	Table string
	Rows  int64
}

// Counts returns the size of every table.
func (s *Store) Counts(ctx context.Context) ([]Count, error) {
	counts, err := count(ctx, s.db)
	return counts, s.explain(err)
}

func count(ctx context.Context, from querier) ([]Count, error) {
	var counts []Count
	for _, table := range tables {
		if table == "ack_revision" { // always has its one row
			continue
		}
		c := Count{Table: table}
		if err := from.QueryRowContext(ctx, "SELECT count(*) FROM "+table).Scan(&c.Rows); err != nil {
			return nil, err
		}
		counts = append(counts, c)
	}
	return counts, nil
}

// Move copies the whole state, or nothing, to a place that has none, and returns
// the counts on which both then agree. The source stays as it is. It fails with
// [ErrNoState], [ErrOccupied], or [ErrLocked] while a daemon uses either.
func Move(ctx context.Context, from, to Place) (counts []Count, err error) {
	source, err := from.OpenExisting(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the source, %s: %w", from, err)
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := to.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the target, %s: %w", to, err)
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	if source.String() == target.String() {
		return nil, fmt.Errorf("%s is both the source and the target", source)
	}
	// Asked early too: the source under another name would wait for its own lock.
	if err := target.vacant(ctx, target.db); err != nil {
		return nil, err
	}
	ctx = patient(ctx)
	err = source.alone(ctx, func(reading *sql.Tx) error {
		return target.alone(ctx, func(writing *sql.Tx) error {
			if err := target.vacant(ctx, writing); err != nil {
				return err
			}
			counts, err = mover{source, target, reading, writing}.run(ctx)
			return err
		})
	})
	return counts, err
}

// alone is [Store.write] with no daemon beside it.
func (s *Store) alone(ctx context.Context, do func(*sql.Tx) error) error {
	var release func() error
	err := s.write(ctx, func(tx *sql.Tx) error {
		unlock, err := s.engine.exclude(ctx, tx)
		if errors.Is(err, ErrLocked) {
			return fmt.Errorf("%w with the state in %s", ErrLocked, s)
		} else if err != nil {
			return err
		}
		release = unlock
		return do(tx)
	})
	if release != nil {
		err = errors.Join(err, release())
	}
	return err
}

func (s *Store) vacant(ctx context.Context, from querier) error {
	counts, err := count(ctx, from)
	for _, c := range counts {
		if c.Rows > 0 {
			return fmt.Errorf("%s %w (%s: %d)", s, ErrOccupied, c.Table, c.Rows)
		}
	}
	return s.explain(err)
}

type mover struct {
	source, target   *Store
	reading, writing *sql.Tx
}

func (m mover) run(ctx context.Context) ([]Count, error) {
	if _, err := m.writing.ExecContext(ctx, "DELETE FROM ack_revision"); err != nil {
		return nil, err
	}
	for _, table := range tables {
		if err := m.copyTable(ctx, table); err != nil {
			return nil, fmt.Errorf("copy %s: %w", table, err)
		}
	}
	for _, table := range numbered {
		id, err := m.source.engine.lastID(ctx, m.reading, table)
		if err = m.source.explain(err); err == nil && id > 0 {
			err = m.target.engine.setLastID(ctx, m.writing, table, id)
		}
		if err != nil {
			return nil, err
		}
	}
	want, err := count(ctx, m.reading)
	if err != nil {
		return nil, m.source.explain(err)
	}
	got, err := count(ctx, m.writing)
	for i := range got {
		if got[i] != want[i] {
			return nil, fmt.Errorf("%s has %d rows in the source and would have %d in the target, so nothing was moved", got[i].Table, want[i].Rows, got[i].Rows)
		}
	}
	return got, err
}

func (m mover) copyTable(ctx context.Context, table string) error {
	rows, err := m.reading.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return m.source.explain(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return m.source.explain(err)
	}
	row, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		into[i] = &row[i]
	}
	var batch []any
	size := 0
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return m.source.engine.damaged(err)
		}
		for _, value := range row {
			switch v := value.(type) {
			case string:
				size += len(v)
			case []byte:
				size += len(v)
				value = append([]byte{}, v...) // nil would be NULL
			}
			batch = append(batch, value)
		}
		if len(batch) == moveRows*len(columns) || size > moveBytes {
			if err := m.insert(ctx, table, columns, batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
	}
	if err := rows.Err(); err != nil || len(batch) == 0 {
		return m.source.explain(err)
	}
	return m.insert(ctx, table, columns, batch)
}

// insert adds rows, whose values follow one another.
func (m mover) insert(ctx context.Context, table string, columns []string, values []any) error {
	var statement strings.Builder
	fmt.Fprintf(&statement, "INSERT INTO %s (%s) VALUES ($1", table, strings.Join(columns, ", "))
	for i := 1; i < len(values); i++ {
		separator := ", "
		if i%len(columns) == 0 {
			separator = "), ("
		}
		fmt.Fprintf(&statement, "%s$%d", separator, i+1)
	}
	_, err := m.writing.ExecContext(ctx, statement.String()+")", values...)
	return err
}
