package backlog

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/replication"
)

// Keep writes all that waits for some tables to a new rescue file, whether or not
// it could be applied, and with no lines for transactions. It fails unless it reads the backlog to its end.
func Keep(ctx context.Context, source Source, tables []catalog.Name, path string) error {
	file, err := newRescue(path, source.Link)
	if err != nil {
		return err
	}
	defer file.close()
	records := recorder{publisher: source.Publisher, types: map[typeUse]string{}}
	var current *Transaction
	summary, err := Scan(ctx, source, Options{
		MaxTime: 24 * time.Hour, MaxBytes: math.MaxInt64,
		Transaction: func(*Transaction) error { return nil },
		Change: func(tx *Transaction, change catalog.Change) error {
			if !slices.Contains(tables, change.Shape.Table) {
				return nil
			}
			if tx != current {
				current = tx
				file.Transactions++
			}
			record, err := records.record(ctx, tx, change)
			if err != nil {
				return err
			}
			line, err := json.Marshal(record)
			if err != nil {
				return err
			}
			return file.change(append(line, '\n'))
		},
	})
	switch {
	case err != nil:
		return err
	case summary.Refusal != nil || summary.Ending != replication.EndOfBacklog:
		return errors.New("the backlog could not be read to its end")
	}
	return file.finish(true, false)
}
