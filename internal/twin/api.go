// Package twin builds a copy of a publisher and a subscriber in the sandbox.
package twin

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/migration"
)

var errUnwritten = errors.New("the twin is not implemented yet")

// MaxBundleBytes limits a bundle file.
const MaxBundleBytes = 256 << 20

// Blueprint is all that a twin of one pair needs.
type Blueprint struct {
	// Label and Pair name the bundle and the pair that it was drawn from.
	Label, Pair string
	// Subscription and Publications are those of the [config.Pair].
	Subscription string
	Publications []string
}

// Dump is the output of pg_dump --schema-only.
type Dump struct{ Name, Text string }

// Draw reads live servers, with up to sample rows of each table.
func Draw(context.Context, config.Pair, int) (Blueprint, error) { return Blueprint{}, errUnwritten }

// FromDumps makes a blueprint of two dumps.
func FromDumps(publisher, subscriber Dump, subscription string, publications []string) (Blueprint, error) {
	return Blueprint{}, errUnwritten
}

// Encode returns the bundle file.
func (b Blueprint) Encode() ([]byte, error) { return nil, errUnwritten }

// IsBundle reports whether data claims to be a bundle.
func IsBundle([]byte) bool { return false }

// Decode reads a bundle file.
func Decode([]byte) (Blueprint, error) { return Blueprint{}, errUnwritten }

// Originals returns the snapshots of the real servers. Its sides are nil for dumps.
func (b Blueprint) Originals() catalog.File { return catalog.File{} }

// Sampled reports whether the blueprint holds real rows.
func (b Blueprint) Sampled() bool { return false }

// Unbuildable says what this machine lacks for a twin. It is returned as a pointer.
type Unbuildable struct{ Reason, Remedy string }

func (e *Unbuildable) Error() string { return e.Reason }

// Options say how migrations are run.
type Options struct{ Superuser bool }

// Doubt is something in which the twin may differ from production.
type Doubt struct {
	Object         diff.Object
	Reason, Remedy string
}

// Twin is two servers with the schemas of a blueprint.
type Twin struct{}

// Build starts the servers and restores the schemas.
func Build(context.Context, Blueprint, Options) (*Twin, error) { return nil, errUnwritten }

// Notes returns remarks that leave the verdict alone.
func (t *Twin) Notes() []string { return nil }

// Doubts returns what could not be copied.
func (t *Twin) Doubts() []Doubt { return nil }

// Rows chooses what a stage holds.
type Rows struct {
	NoMadeUp, NoSample func(catalog.Name) bool
	Quiet              []catalog.Name
}

// Deal makes a fresh stage, and ends the one before it.
func (t *Twin) Deal(context.Context, Rows) (*Stage, error) { return nil, errUnwritten }

// Close removes the servers.
func (t *Twin) Close() error { return nil }

// Stage is a pair of databases with rows and running subscriptions.
type Stage struct{}

// Pair returns superuser DSNs.
func (s *Stage) Pair() config.Pair { return config.Pair{} }

// Admin returns a superuser's session.
func (s *Stage) Admin(diff.Side) *pgx.Conn { return nil }

// Failure is a statement that PostgreSQL refused. It is returned as a pointer.
type Failure struct {
	Statement      migration.Statement
	Line           int
	Err            *pgconn.PgError
	NeedsSuperuser bool
}

func (f *Failure) Error() string { return f.Err.Message }

// Run runs a transaction of a migration.
func (s *Stage) Run(context.Context, diff.Side, migration.Transaction) error { return errUnwritten }

// Settle waits until all is applied, or a worker fails.
func (s *Stage) Settle(context.Context) (halt string, err error) { return "", errUnwritten }

// Written is the result of [Stage.Write].
type Written struct {
	Rows    int
	Refused string
}

// Write changes rows of a table on the publisher.
func (s *Stage) Write(context.Context, *catalog.Table, catalog.Operations) (Written, error) {
	return Written{}, errUnwritten
}

// MadeUp reports whether a table holds made-up rows.
func (s *Stage) MadeUp(catalog.Name) bool { return false }
