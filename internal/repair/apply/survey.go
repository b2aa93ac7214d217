package apply

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/repair"
)

var (
	//go:embed definition.sql
	definitionSQL string
	//go:embed views.sql
	viewsSQL string
	//go:embed dependents.sql
	dependentsSQL string
	//go:embed belongings.sql
	belongingsSQL string
)

// survey is a [repair.Survey] of live servers. It gives way to locks.
type survey struct {
	ctx context.Context
	*servers
}

func (s survey) ask(side diff.Side, sql string, args, dest []any, row func()) error {
	conn, err := s.conn(s.ctx, side)
	if err != nil {
		return err
	}
	for range 5 {
		if err = peek.Query(s.ctx, conn, 10*time.Second, sql, args, dest, row); !errors.Is(err, peek.ErrGaveUp) {
			break
		}
	}
	return err
}

func (s survey) HasRows(table *catalog.Table) bool {
	filled := true
	_ = s.ask(diff.Subscriber, "SELECT EXISTS (SELECT FROM "+peek.From(table)+")", nil, []any{&filled}, func() {})
	return filled
}

func (s survey) Definition(drop diff.Step) (definition string) {
	name := drop.Name
	if drop.Object.Column != "" {
		name = drop.Object.Column
	}
	_ = s.ask(diff.Subscriber, definitionSQL, []any{string(drop.Action), ident.Join(drop.Object.Schema, drop.Object.Name), name}, []any{&definition}, func() {})
	return definition
}

// Dependents leaves out what cannot be read. PostgreSQL then refuses the step, and says why.
func (s survey) Dependents(column diff.Object) (all []repair.Dependent) {
	var d repair.Dependent
	dest := []any{&d.Object.Schema, &d.Object.Name, &d.Name, &d.Kind, &d.Definition, &d.Rest, &d.Obstacle}
	for _, sql := range []string{viewsSQL, dependentsSQL} {
		if s.ask(diff.Subscriber, sql, columnArgs(column), dest, func() { all, d = append(all, d), repair.Dependent{} }) != nil {
			return nil
		}
	}
	return all
}

func (s survey) Belongings(column diff.Object) (statements []string, known bool) {
	var sql string
	err := s.ask(diff.Subscriber, belongingsSQL, columnArgs(column), []any{&sql}, func() { statements = append(statements, sql) })
	return statements, err == nil
}

// A default is noted in the catalog until the table is rewritten. After that, it shows in
// rows that are no younger than the last change to the table's definition.
const prefilledSQL = `WITH RECURSIVE family (oid) AS (SELECT to_regclass($1::text)::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
	SELECT EXISTS (SELECT FROM family JOIN pg_attribute ON attrelid = family.oid WHERE attname = $2::text AND atthasmissing)
	OR EXISTS (SELECT FROM (SELECT tableoid, age(xmin), num_nonnulls(%s) FROM %s LIMIT 1000) r (rel, age, filled)
		JOIN pg_class c ON c.oid = rel WHERE filled = 1 AND r.age >= age(c.xmin))`

func (s survey) Prefilled(column diff.Object) bool {
	filled := true
	_ = s.ask(diff.Publisher, fmt.Sprintf(prefilledSQL, ident.Quote(column.Column), column.Table()), columnArgs(column), []any{&filled}, func() {})
	return filled
}

func columnArgs(column diff.Object) []any { return []any{column.Table().String(), column.Column} }
