package diff

var (
	refusedWrite = define(Rule{
		Name: "refused-write", Impact: Blocks,
		Summary: "The publisher refuses an UPDATE or DELETE of the migration itself.",
		Explanation: "preflight ran the migration on a twin. At that statement the table is published with no replica identity " +
			"that will do, which no catalog shows if the same transaction adds one later.",
		Error:  `cannot update table "…" because it does not have a replica identity and publishes updates`,
		Remedy: "Keep the old key until the rows are changed, or set REPLICA IDENTITY FULL before the statement and reset it afterwards.",
	})
	sharedLedger = define(Rule{
		Name: "shared-ledger", Impact: Halts,
		Summary: "A migration tool runs on both sides, and its own table is replicated.",
		Explanation: "The tool notes each migration in that table. The publisher's row then meets the subscriber's under the same key. " +
			"Prisma's keys are random, so its rows are doubled instead, which diverges.",
		Error:  `duplicate key value violates unique constraint "…"`,
		Remedy: "Leave the table out of the publication, or have the tool use a table of another name on the subscriber.",
	})
	migrationFails = define(Rule{
		Name: "migration-fails", Impact: Open,
		Summary:     "A statement of the migration fails on the twin.",
		Explanation: "The statements after it were not run, so what they would do is not known.",
		Remedy:      "Correct the statement. If it needs a superuser, pass --superuser.",
	})
	unseen = define(Rule{
		Name: "unseen", Impact: Open,
		Summary: "A dump or a twin cannot show something that the verdict rests on.",
		Explanation: "A dump has neither the subscription's tables nor the roles' rights. A twin needs server binaries that are " +
			"new enough, the same extensions, and rows in the tables that a migration rewrites.",
		Remedy: "Do what the finding's probe says.",
	})
)

// Unseen returns the finding for what a dump or a twin cannot show.
func Unseen(link string, object Object, reason, probe string) Finding {
	f := pairFinding(link, unseen, object, reason)
	f.Probe, f.Cause = probe, f.Cause+" "+object.String()
	return f
}

// MigrationFails returns the finding for a statement that PostgreSQL refuses with that error.
func MigrationFails(link string, side Side, refusal string) Finding {
	f := pairFinding(link, migrationFails, Object{Name: string(side)}, "The statement fails on the twin's "+string(side)+", so the rest was not run.")
	f.Error = refusal
	return f
}

// RefusedWrite returns the finding for a migration's own write that the publisher refuses with that error.
func RefusedWrite(link string, table Object, refusal string) Finding {
	f := pairFinding(link, refusedWrite, table, "The migration writes to "+table.String()+" while that has no replica identity which its publications allow.")
	f.Impact, f.Status, f.When, f.Error, f.Probe = Blocks, Reproduced, SomeOperations, refusal, ""
	f.Repair, f.Rerun = []Step{{Side: Publisher, Action: Decide, Object: table, Note: refusedWrite.Remedy}}, "the migration"
	return f
}

// SharedLedger returns the finding for a replicated table to which a migration tool adds a row on each side.
func SharedLedger(link string, table Object) Finding {
	f := pairFinding(link, sharedLedger, table, "The migration's tool adds a row to "+table.String()+" on each side, and the publisher's is replicated as well.")
	if f.Impact, f.When, f.Probe = Halts, AnyWrite, ""; table.Name == "_prisma_migrations" {
		f.Impact = Diverges
	}
	f.Repair, f.Rerun = []Step{{Side: Publisher, Action: Decide, Object: table, Note: sharedLedger.Remedy}}, "the migration"
	return f
}

// Adopt returns a finding that was made on a copy of the link as one of the link's own.
func (l Link) Adopt(f Finding) Finding {
	f.ID, f.Link = newID(l.key(), f.Rule, f.Object), l.Title()
	return f
}
