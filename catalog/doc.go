// Package catalog holds what one PostgreSQL database says about itself: its
// tables, types, publications and subscriptions, as a [Snapshot].
//
// [Read] takes a snapshot in one read-only REPEATABLE READ transaction. It reads
// the raw catalogs only, so it needs no right beyond LOGIN, works through a
// transaction pooler, and never waits for a lock on a user's table.
//
// The price is that it cannot ask PostgreSQL for the text of an expression,
// which takes such a lock. An [Expr] therefore starts with a fingerprint, which
// is enough to tell that two are the same. [Deparse] fetches the text of those
// that turn out to matter, and leaves out tables that are locked.
//
// [File] is the versioned form in which snapshots are saved.
package catalog
