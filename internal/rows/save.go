package rows

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/peek"
)

// SaveFile is where removed rows go, a line of JSON each. It may hold some already.
// Each write is of whole lines.
type SaveFile interface {
	io.Writer
	Sync() error
}

const savedVersion = 1

// fate is what happened to a row after it was saved.
type fate string

const (
	deleted     fate = "deleted"
	overwritten fate = "overwritten"
	copied      fate = "copied"
)

// saved is a line of a [SaveFile].
type saved struct {
	Version int          `json:"version"`
	Table   catalog.Name `json:"table"`
	At      time.Time    `json:"at"`
	Fate    fate         `json:"fate"`
	// Row has every column, as its type writes it.
	Row map[string]*string `json:"row"`
}

func note(lines *bytes.Buffer, table catalog.Name, why fate, columns []pgconn.FieldDescription, values [][]byte) error {
	line := saved{savedVersion, table, time.Now().UTC().Truncate(time.Second), why, make(map[string]*string, len(columns))}
	for i, column := range columns {
		if line.Row[column.Name] = nil; values[i] != nil {
			line.Row[column.Name] = new(string(values[i]))
		}
	}
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

func flush(save SaveFile, lines *bytes.Buffer) error {
	_, err := lines.WriteTo(save)
	if err == nil {
		err = save.Sync()
	}
	if err != nil {
		return fmt.Errorf("save the rows: %w", err)
	}
	return nil
}

// saveAll has all the rows on disk when it returns.
func saveAll(found pgx.Rows, table catalog.Name, why fate, save SaveFile) (n int64, err error) {
	defer found.Close()
	var lines bytes.Buffer
	for ; found.Next(); n++ {
		if save == nil {
			return 0, ErrDestructive
		}
		if err = note(&lines, table, why, found.FieldDescriptions(), found.RawValues()); err == nil && lines.Len() > batchBytes {
			err = flush(save, &lines)
		}
		if err != nil {
			return 0, err
		}
	}
	if found.Err() != nil || n == 0 {
		return 0, found.Err()
	}
	return n, flush(save, &lines)
}

// Remove deletes the rows of the actor's table for which the condition holds,
// after saving them as [Mend] does. It fires no ordinary trigger. The condition is
// SQL, which is read with an empty search_path.
func Remove(ctx context.Context, sub *pgx.Conn, as Actor, save SaveFile, condition string, args ...any) (n int64, err error) {
	t := as.table
	from := fmt.Sprintf(" FROM %s WHERE (%s)", peek.From(t), condition)
	err = patiently(ctx, func() error {
		return transact(ctx, sub, as, false, func(w *writer) (err error) {
			// With the locks taken first, a try that gives way has saved nothing.
			found, _ := w.query(ctx, "SELECT count(*) FROM (SELECT"+from+" FOR UPDATE) locked", args...)
			if found.Close(); found.Err() != nil {
				return found.Err()
			}
			found, _ = w.query(ctx, "DELETE"+from+" RETURNING *", append([]any{asText}, args...)...)
			n, err = saveAll(found, t.Name, deleted, save)
			return err
		})
	})
	if err != nil {
		return 0, fmt.Errorf("remove rows of %s: %w", t.Name, err)
	}
	return n, nil
}

// SaveWhere writes the rows of a table that meet a condition, which is SQL, as [Mend] does. It works
// inside the caller's transaction, whose settings it leaves as they were. It keeps no lock: the
// caller takes one first, if the rows are to stay as they were saved.
func SaveWhere(ctx context.Context, tx pgx.Tx, t *catalog.Table, save SaveFile, condition string) (int64, error) {
	inner, err := tx.Begin(ctx)
	if err != nil {
		return 0, err
	}
	var n int64
	if err = inner.Conn().PgConn().Exec(ctx, pinned).Close(); err == nil {
		found, _ := inner.Query(ctx, "SELECT * FROM "+peek.From(t)+" WHERE "+condition, pgx.QueryExecModeDescribeExec, asText)
		n, err = saveAll(found, t.Name, copied, save)
	}
	if ended := inner.Rollback(ctx); err == nil {
		err = ended
	}
	if err != nil {
		return 0, fmt.Errorf("save the rows of %s: %w", t.Name, err)
	}
	return n, nil
}
