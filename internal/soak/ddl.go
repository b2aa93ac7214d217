package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// tableSQL makes a table as it is on both sides before its DDL. In all SQL here, @ is its name.
const tableSQL = `CREATE TABLE @ (id bigserial PRIMARY KEY, amount int DEFAULT 7, note varchar(20) DEFAULT 'a note', spare text);`

// statement is SQL for one side, in one transaction.
type statement struct {
	side side
	sql  string
}

// ddl is a change to the schema.
type ddl struct {
	name   string
	change []statement
	// rule is the one that has to alert, and repair ends that. Harmless DDL has neither.
	rule   string
	repair []statement
}

// addColumn gives new rows a value and leaves the old ones alone, which would otherwise differ.
const addColumn = "ALTER TABLE @ ADD extra text; ALTER TABLE @ ALTER extra SET DEFAULT 'more'"

var harmful = []*ddl{
	{
		name: "a column on the publisher alone", rule: "missing-column",
		change: []statement{{publisher, addColumn}},
		repair: []statement{{subscriber, addColumn}},
	},
	{
		name: "a column dropped on the subscriber", rule: "missing-column",
		change: []statement{{subscriber, "ALTER TABLE @ DROP spare"}},
		repair: []statement{{subscriber, "ALTER TABLE @ ADD spare text"}},
	},
	{
		name: "a column renamed on the subscriber", rule: "missing-column",
		change: []statement{{subscriber, "ALTER TABLE @ RENAME note TO remark"}},
		repair: []statement{{subscriber, "ALTER TABLE @ RENAME remark TO note"}},
	},
	{
		name: "a wider type on the publisher", rule: "narrower-type",
		change: []statement{{publisher, "ALTER TABLE @ ALTER amount TYPE bigint, ALTER amount SET DEFAULT 5000000000"}},
		repair: []statement{{subscriber, "ALTER TABLE @ ALTER amount TYPE bigint"}},
	},
	{
		name: "a required column on the subscriber", rule: "required-column",
		change: []statement{{subscriber, "ALTER TABLE @ ADD tenant int NOT NULL DEFAULT 0; ALTER TABLE @ ALTER tenant DROP DEFAULT"}},
		repair: []statement{{subscriber, "ALTER TABLE @ ALTER tenant SET DEFAULT 0"}},
	},
	{
		name: "a CHECK on the subscriber", rule: "stricter-check",
		change: []statement{{subscriber, "ALTER TABLE @ ADD CONSTRAINT small CHECK (amount < 5) NOT VALID"}},
		repair: []statement{{subscriber, "ALTER TABLE @ DROP CONSTRAINT small"}},
	},
}

var harmless = []*ddl{
	{name: "a column, reader first", change: []statement{{subscriber, addColumn}, {publisher, addColumn}}},
	{name: "a wider type, reader first", change: []statement{
		{subscriber, "ALTER TABLE @ ALTER amount TYPE bigint"},
		{publisher, "ALTER TABLE @ ALTER amount TYPE bigint, ALTER amount SET DEFAULT 5000000000"},
	}},
	{name: "a CHECK on the publisher", change: []statement{{publisher, "ALTER TABLE @ ADD CHECK (amount > 0)"}}},
	{name: "an index and a comment on the publisher", change: []statement{{publisher, "CREATE INDEX ON @ (note); COMMENT ON TABLE @ IS 'indexed'"}}},
	{name: "VACUUM FULL on the publisher", change: []statement{{publisher, "VACUUM FULL @"}}},
	{name: "a nullable column on the subscriber", change: []statement{{subscriber, "ALTER TABLE @ ADD local text"}}},
	{name: "a longer type on the subscriber", change: []statement{{subscriber, "ALTER TABLE @ ALTER note TYPE text"}}},
	{name: "an index and a view on the subscriber", change: []statement{{subscriber, "CREATE INDEX ON @ (amount); CREATE VIEW @_view AS TABLE @"}}},
}

func (d *ddl) needsPublisher() bool {
	return slices.ContainsFunc(d.change, func(s statement) bool { return s.side == publisher })
}

func onTable(sql, table string) string { return strings.ReplaceAll(sql, "@", table) }

func (c *cluster) apply(ctx context.Context, table string, statements []statement) error {
	for _, s := range statements {
		if err := execute(ctx, c.server(s.side), onTable(s.sql, table)); err != nil {
			return fmt.Errorf("on the %s: %w", s.side, err)
		}
	}
	return nil
}
