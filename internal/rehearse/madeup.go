package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/twin"
)

// madeUp is a write of made-up rows, with a finding's example if it has one.
type madeUp struct {
	table      catalog.Name
	operations catalog.Operations
	example    string
	// sql puts the example into the last row. It is empty where the example is only words.
	sql string
}

func madeUpFor(link *monitor.Link, f diff.Finding) madeUp {
	// A finding that a real row has shown has given up its example.
	if foreseen := diff.Compare(diff.Link{Pair: link.Pair, Reader: link.Reader}).Findings; slices.ContainsFunc(foreseen, alike(f)) {
		f = foreseen[slices.IndexFunc(foreseen, alike(f))]
	}
	m := madeUp{table: f.Object.Table(), operations: catalog.Operations{Insert: true}}
	if f.When != diff.SomeValues && f.Example != "any INSERT" {
		m.operations.Update, m.operations.Delete = true, true
	}
	t := link.Publisher.Table(m.table)
	if t == nil {
		return m
	}
	set, _, _ := strings.Cut(f.Example, ", which is stored as ")
	example := set
	if columns, ok := strings.CutPrefix(set, "two rows that agree in "); ok {
		set = fmt.Sprintf("(%s) = (SELECT %[1]s FROM %s ORDER BY xmin::text::int8 LIMIT 1)", columns, peek.From(t))
	}
	switch {
	case strings.HasPrefix(set, "TRUNCATE "):
		m.example, m.sql = "a TRUNCATE", set
	case strings.Contains(set, " = "):
		m.example, m.sql = example, fmt.Sprintf("UPDATE %s SET %s WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM %[1]s ORDER BY xmin::text::int8 DESC LIMIT 1)", peek.From(t), set)
	}
	return m
}

func (m madeUp) String() string {
	if m.example == "" {
		return "a made-up write to " + m.table.String()
	}
	return fmt.Sprintf("a made-up write to %s with %s", m.table, m.example)
}

func (m madeUp) commit(ctx context.Context, t *trial) (refusal string, err error) {
	// Two rows stay, for the example and to be read back.
	for range 2 {
		written, err := t.Write(ctx, &catalog.Table{Name: m.table}, m.operations)
		switch {
		case err != nil || written.Refused != "":
			return written.Refused, err
		case written.Rows == 0:
			return "", unfit(fmt.Sprintf("The publisher has no %s that a made-up row fits.", m.table))
		}
	}
	if m.sql == "" {
		return "", nil
	}
	err = t.Run(ctx, diff.Publisher, migration.Transaction{Statements: []migration.Statement{{SQL: m.sql}}})
	if failure, ok := errors.AsType[*twin.Failure](err); ok {
		return "", unfit(fmt.Sprintf("The twin's publisher refused %s: %s.", m, pgerr.Explain(failure.Err, t.ShowValues)))
	}
	return "", err
}
