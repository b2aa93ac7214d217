package main

import (
	"fmt"
	"strings"
)

// churnSteps bring a column and take it away again, in the order that does no harm.
// # is the number of the cycle. Any step may fail, or run twice.
var churnSteps = []statement{
	{subscriber, "ALTER TABLE @ ADD IF NOT EXISTS passing_# int"},
	{publisher, "ALTER TABLE @ ADD IF NOT EXISTS passing_# int; INSERT INTO @ (passing_#) VALUES (#)"},
	{publisher, "ALTER TABLE @ DROP IF EXISTS passing_#; INSERT INTO @ (amount) VALUES (-#)"},
	{subscriber, `DO $$ BEGIN
		ASSERT EXISTS (SELECT FROM @ WHERE amount = -#), 'rows with the column are still on their way';
		ALTER TABLE @ DROP IF EXISTS passing_#;
	END $$`},
}

// churn is harmless DDL that never rests, so that catalogs change while the daemon
// reads them, and its stream shows columns that no snapshot had.
type churn struct {
	table string
	// steps is how many have succeeded.
	steps int
}

// next returns the step that is due. A new cycle moves to the table that is
// given, as one can have only so many columns, dropped ones included.
func (c *churn) next(table string) statement {
	cycle, at := c.steps/len(churnSteps), c.steps%len(churnSteps)
	if at == 0 {
		c.table = table
	}
	s := churnSteps[at]
	return statement{s.side, strings.ReplaceAll(onTable(s.sql, c.table), "#", fmt.Sprint(1+cycle))}
}
