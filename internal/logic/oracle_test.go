package logic_test

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

//go:embed testdata/play.sql
var playSQL string

// trial is a table with a CHECK on each side.
type trial struct {
	columns, target string // as in CREATE TABLE; an empty target is the same
	check, demand   string

	id          int
	row         *logic.Row
	requirement *catalog.Expr
}

func (c *trial) String() string {
	return fmt.Sprintf("(%s) CHECK (%s) into (%s) CHECK (%s)", c.columns, c.check, c.target, c.demand)
}

// oracle is a database in which PostgreSQL judges trials.
type oracle struct {
	db   *pgtest.DB
	conn *pgx.Conn
}

func newOracle(t *testing.T) *oracle {
	t.Helper()
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, playSQL)
	return &oracle{db, db.Connect(t, "postgres")}
}

func (o *oracle) snapshot(t *testing.T) *catalog.Snapshot {
	t.Helper()
	snapshot, err := catalog.Read(t.Context(), o.conn)
	if err != nil {
		t.Fatal(err)
	}
	var exprs []*catalog.Expr
	for _, table := range snapshot.Tables {
		for _, check := range table.Checks {
			exprs = append(exprs, check.Expr)
		}
		for _, column := range table.Columns {
			exprs = append(exprs, column.Default)
		}
		if table.PartitionKey != nil {
			exprs = append(exprs, table.PartitionKey.Exprs)
		}
	}
	exprs = slices.DeleteFunc(exprs, func(e *catalog.Expr) bool { return e == nil })
	if err := catalog.Deparse(t.Context(), o.conn, slices.Values(exprs)); err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func table(snapshot *catalog.Snapshot, name string) *catalog.Table {
	return snapshot.Table(catalog.Name{Schema: "public", Name: name})
}

func rowOf(snapshot *catalog.Snapshot, from, to *catalog.Table) *logic.Row {
	row := &logic.Row{Publisher: snapshot}
	for _, c := range from.Columns {
		row.Columns = append(row.Columns, logic.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull, Target: to.Column(c.Name).Type})
	}
	for _, check := range from.Checks {
		row.Checks = append(row.Checks, logic.Of(check.Expr))
	}
	return row
}

// prepare creates the trials' tables, and reads them back as PostgreSQL writes them.
func (o *oracle) prepare(t *testing.T, trials []*trial) {
	t.Helper()
	for i, c := range trials {
		c.id = i
		target, check := strings.ReplaceAll(cmp.Or(c.target, c.columns), " NOT NULL", ""), ""
		if c.check != "" {
			check = ", CHECK (" + c.check + ")"
		}
		if _, err := o.conn.Exec(t.Context(), fmt.Sprintf(
			"CREATE TABLE p%[1]d (%[2]s%[3]s); CREATE TABLE s%[1]d (%[4]s, CHECK (%[5]s)); CREATE TABLE b%[1]d (%[4]s)",
			i, c.columns, check, target, c.demand)); err != nil {
			t.Fatalf("%v: %v", c, err)
		}
	}
	snapshot := o.snapshot(t)
	for i, c := range trials {
		to := table(snapshot, fmt.Sprint("s", i))
		c.row, c.requirement = rowOf(snapshot, table(snapshot, fmt.Sprint("p", i)), to), to.Checks[0].Expr
	}
}

// play writes a row on the publisher, and returns what was sent and what the
// subscriber made of it.
func (o *oracle) play(t *testing.T, c *trial, cells []*string) (sent []*string, outcome string) {
	t.Helper()
	var names []string
	for _, column := range c.row.Columns {
		names = append(names, column.Name)
	}
	if err := o.conn.QueryRow(t.Context(), "SELECT * FROM play($1, $2, $3, $4, $5, $6)",
		fmt.Sprint("p", c.id), fmt.Sprint("s", c.id), fmt.Sprint("b", c.id), c.requirement.SQL, names, cells).Scan(&sent, &outcome); err != nil {
		t.Fatalf("%v on %s: %v", c, show(cells), err)
	}
	return sent, outcome
}

func show(cells []*string) string {
	var texts []string
	for _, cell := range cells {
		if cell == nil {
			texts = append(texts, "NULL")
		} else {
			texts = append(texts, fmt.Sprintf("%.60q", *cell))
		}
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// complete puts an example into a row that has values for the other columns.
func complete(c *trial, example []logic.Cell, others []*string) []*string {
	cells := make([]*string, len(c.row.Columns))
	copy(cells, others)
	for _, cell := range example {
		i := slices.IndexFunc(c.row.Columns, func(column logic.Column) bool { return column.Name == cell.Column })
		if cells[i] = nil; !cell.Null {
			cells[i] = &cell.Text
		}
	}
	return cells
}

func evaluate(c *trial, e *logic.Evaluator, sent []*string) logic.Truth {
	var data []logic.Datum
	for _, name := range e.Columns() {
		datum := logic.Datum{Present: true, Null: true}
		if cell := sent[slices.IndexFunc(c.row.Columns, func(column logic.Column) bool { return column.Name == name })]; cell != nil {
			datum = logic.Datum{Present: true, Text: []byte(*cell)}
		}
		data = append(data, datum)
	}
	return e.Eval(data)
}
