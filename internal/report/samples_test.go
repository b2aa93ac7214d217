package report

import (
	"errors"
	"fmt"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/doctor"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/replication"
)

var noon = time.Date(2026, 3, 1, 13, 0, 0, 0, time.FixedZone("CET", 3600))

func object(table, column string) diff.Object {
	return diff.Object{Schema: "public", Name: table, Column: column}
}

func link(name string, findings ...diff.Finding) Link {
	for i := range findings {
		findings[i].Link = name
	}
	return Link{
		Name: name, Pair: "shop", Publisher: Database{"db1/shop", 140012}, Subscriber: Database{"db2/shop", 180001},
		Tables: 70, Judged: true, Findings: findings,
	}
}

func finding(id diff.ID, impact diff.Impact, status diff.Status) diff.Finding {
	return diff.Finding{ID: id, Rule: "some-rule", Object: object("t", string(id)), Impact: impact, Status: status, Cause: string(id), Message: "Something differs."}
}

func missingColumn(column string) diff.Finding {
	return diff.Finding{
		ID: "3f2a9c01b7de", Rule: "missing-column", Object: object("orders", column), Impact: diff.Halts, Status: diff.Predicted,
		When: diff.AnyWrite, Cause: "orders", Message: "The publisher sends " + column + " (text). The subscriber has no such column.",
		Error:  `logical replication target relation "public.orders" is missing replicated column: "` + column + `"`,
		Repair: []diff.Step{{Side: diff.Subscriber, Action: diff.AddColumn, Object: object("orders", column), Definition: "text"}},
		Rerun:  "INSERT a row into public.orders",
	}
}

func keyless(n int) (findings []diff.Finding) {
	for i := range n {
		table := object(fmt.Sprintf("log%03d", i), "")
		findings = append(findings, diff.Finding{
			ID: diff.ID(fmt.Sprintf("%012x", i)), Rule: "no-identity", Object: table, Impact: diff.Blocks, Status: diff.Predicted,
			When: diff.SomeOperations, Cause: table.Name, Message: "The table has no key.", Example: "any UPDATE or DELETE",
			Repair: []diff.Step{{Side: diff.Publisher, Action: diff.SetIdentity, Object: table, Definition: "FULL", Note: "Or add a primary key."}},
		})
	}
	return findings
}

func missingTable() []diff.Finding {
	refresh := diff.Step{Side: diff.Subscriber, Action: diff.RefreshSubscription, Object: diff.Object{Name: "billing_sub"}}
	table := diff.Finding{
		ID: "aa0000000001", Rule: "missing-table", Object: object("refunds", ""), Impact: diff.Halts, Status: diff.Reproduced, When: diff.AnyWrite,
		Cause: "refunds", Message: "The subscriber has no such table.", Rerun: "INSERT a row into public.refunds",
		Transaction: &diff.Transaction{XID: 771, LSN: 0x16B3748, CommittedAt: noon.UTC()},
		Repair: []diff.Step{{
			Side: diff.Subscriber, Action: diff.CreateTable, Object: object("refunds", ""),
			Definition: "(id bigint NOT NULL, amount numeric(10,2), sign integer GENERATED ALWAYS AS (\nCASE\n    WHEN (amount < 0) THEN '-1'::integer\n    ELSE 1\nEND) STORED, PRIMARY KEY (id, amount))",
		}, refresh},
	}
	other := finding("aa0000000002", diff.Diverges, diff.Predicted)
	other.Cause, other.Message = "refunds", "It has CHECK (\nCASE\n    WHEN a THEN b\n    ELSE c\nEND)."
	other.Repair = []diff.Step{refresh, {Side: diff.Subscriber, Action: diff.Backfill, Object: other.Object, Note: "Copy the old rows."}}
	return []diff.Finding{other, table}
}

var changes = []history.Change{{
	Kind: history.Added, Class: history.Column, Object: "public.orders.nickname", Table: object("orders", "").Table(),
	After: "text", Line: "column public.orders.nickname added: text",
}}

var rules = Rules{{
	Name: "missing-column", Impact: diff.Halts, Summary: "The publisher sends a column that the subscriber lacks.",
	Explanation: "Columns are matched by name.\n\nAny change stops the subscription.", Error: `missing replicated column: "…"`, Remedy: "Add it.",
}, {Name: "missing-table", Impact: diff.Halts, Summary: "The subscriber lacks a table."}}

func stuck(name string) Backlogs {
	halted, inserts := link("orders_sub"), []backlog.TableChanges{{Table: object(name, "").Table(), Counts: map[catalog.Operation]int{catalog.Insert: 1}}}
	halted.Health = &summary.Health{
		State: replication.Halted, Retained: 3 << 30, Growth: new(int64(1 << 20)), Limit: new(int64(10 << 30)), SecondsLeft: new(int64(7168)),
	}
	text := backlog.Value{Text: []byte(name)}
	stop := backlog.Entry{
		Transaction: diff.Transaction{XID: 771, LSN: 0x16B3748, CommittedAt: noon.UTC()}, Verdict: backlog.Refused, Changes: 1, Tables: inserts,
		Reasons: []backlog.Reason{{ID: "cc0000000001", Rule: "row-conflict", Object: object(name, ""), Index: name, Error: "duplicate key", Changes: 1}},
		Skip:    []string{"ALTER SUBSCRIPTION orders_sub SKIP (lsn = '0/16B3748');"},
		Values: []backlog.Record{{
			Kind: "change", LSN: 0x16B3748, Number: 1, Table: text, Operation: catalog.Insert, New: []backlog.Cell{{Name: text, Type: "text", Value: text}},
		}},
	}
	next := backlog.Entry{Transaction: diff.Transaction{XID: 772, LSN: 0x16B3900, CommittedAt: noon.UTC()}, Partial: true, Verdict: backlog.Clear, Changes: 1, Tables: inserts}
	total := []backlog.TableChanges{{Table: inserts[0].Table, Counts: map[catalog.Operation]int{catalog.Insert: 2}}}
	return Backlogs{{Link: halted, Listing: backlog.Listing{
		Ending: replication.EndAtBytes, Unread: 2 << 30, Stop: &stop, Transactions: []backlog.Entry{stop, next},
		Totals: backlog.Totals{Transactions: 2, Refused: 1, Changes: 2, Tables: total}, Rescued: &backlog.Rescued{Path: name, Transactions: 1, Changes: 1},
	}}}
}

// samples has a document of every kind, with name wherever a user's name can be.
func samples(name string) map[string]Document {
	ack := Ack{Reason: "until " + name + " ships", By: "dba", Until: noon.UTC().AddDate(0, 0, 7)}
	acks := map[diff.ID]Ack{"acked": ack}
	down := Link{Name: "archive", Publisher: Database{Address: "db1/shop"}, Subscriber: Database{Address: "db3/" + name}, Findings: []diff.Finding{{
		ID: "bb0000000001", Link: "archive", Rule: "unreachable", Object: diff.Object{Name: "subscriber"}, Impact: diff.Open, Status: diff.Predicted,
		Cause: "unreachable", Message: "The subscriber could not be read.", Probe: "Run schemalag doctor.",
	}}}
	one := link("orders_sub", finding("harmless", diff.Compatible, diff.Predicted), finding("acked", diff.Blocks, diff.Predicted), missingColumn(name))
	planned := link("next")
	planned.Planned = true
	return map[string]Document{
		"check": Report{Time: noon, Links: []Link{one}, Acks: acks, Notes: []string{"The ack of " + name + " matches no finding."}},
		"links": Report{Time: noon, Links: []Link{planned, down, link("logs_sub", keyless(5)...), link("billing_sub", missingTable()...)}},
		"diff": Report{Time: noon, Changes: []Changes{
			{Side: diff.Publisher, From: name, To: "live", Changes: changes}, {Side: diff.Subscriber, From: name, To: "live"},
		}},
		"record": verifiedRecord(name), "incidents": incidentList(name),
		"history": History{
			{Time: noon, LSN: 0x100, Side: diff.Publisher, Address: "db1/shop", Label: name, First: true},
			{Time: noon.Add(time.Hour), LSN: 0x200, Side: diff.Publisher, Address: "db1/shop", Changes: changes},
		},
		"doctor": Doctor{{Pair: "shop", Publisher: "db1/shop", Subscriber: "db2/" + name, Checks: []doctor.Check{
			{Side: diff.Publisher, Topic: doctor.Connection, Status: doctor.OK, Message: "Connected as " + name + "."},
			{Side: diff.Publisher, Topic: doctor.WALLevel, Status: doctor.Problem, Message: "wal_level is replica.", Fix: []string{"ALTER SYSTEM SET wal_level = logical;", "-- Then restart it, or it won't count."}},
			{Side: diff.Publisher, Topic: doctor.Monitoring, Status: doctor.Advice, Message: "Optional.", Grants: []string{"GRANT pg_monitor TO app;"}},
			{Side: diff.Subscriber, Topic: doctor.Connection, Status: doctor.Unknown, Message: "cannot connect"},
		}}},
		"snapshot": Saved{Label: name, Warnings: []string{"A table was locked."}, Sides: []SavedSide{{Side: diff.Publisher, Database: Database{"db1/" + name, 180001}, LSN: 0x100, Tables: 70}}},
		"acks":     Acks{AcksAdded, []Acked{{"3f2a9c01b7de", "orders_sub", "missing-column", object("orders", name), ack}}},
		"outcomes": Outcomes{Headline: "Sent", Outcomes: []Outcome{{"slack", true, "accepted"}, {name, false, "404"}}, Next: []string{"schemalag check"}},
		"failure":  Failure{errors.Join(errors.New("cannot read "+name), errors.New("line 2: unknown key")), "Try schemalag init."},
		"backlog":  stuck(name),
		"radius":   radiusSample(name),
		"rules":    rules,
		"rule":     rulePage(rules[0]),
	}
}
