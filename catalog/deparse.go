package catalog

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/ident"
)

const (
	// deparseBatch bounds how many tables one transaction touches.
	deparseBatch = 500
	// deparseTries is how often a batch is tried when a lock gets in between.
	deparseTries = 3

	lockNotAvailable = "55P03"
)

// Exprs yields every expression in the snapshot.
func (s *Snapshot) Exprs() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		going := true
		visit := func(e *Expr) { going = going && (e == nil || yield(e)) }
		for _, t := range s.Tables {
			t.visitExprs(visit)
		}
		for _, t := range s.Types {
			visit(t.Default)
			for _, c := range t.Checks {
				visit(c.Expr)
			}
		}
		for _, p := range s.Publications {
			for _, t := range p.Tables {
				visit(t.Filter)
			}
		}
	}
}

func (t *Table) visitExprs(visit func(*Expr)) {
	for i := range t.Columns {
		visit(t.Columns[i].Default)
	}
	for i := range t.Checks {
		visit(t.Checks[i].Expr)
	}
	for i := range t.Indexes {
		visit(t.Indexes[i].Exprs)
		visit(t.Indexes[i].Predicate)
	}
	if t.PartitionKey != nil {
		visit(t.PartitionKey.Exprs)
	}
}

// Recall copies the text of expressions from another snapshot, which may be
// older or of another server, wherever the fingerprints agree.
func (s *Snapshot) Recall(other *Snapshot) {
	own := *s
	if other.basis != nil {
		// What the two share has nothing to learn, and may be in use elsewhere.
		own.Tables = slices.DeleteFunc(slices.Clone(s.Tables), func(t *Table) bool { return other.basis.tables[t.OID] == t })
	}
	if len(own.Tables) < len(s.Tables)/2 {
		// The same tables as they were have most texts, which may spare the search of all.
		near := *other
		near.Tables = nil
		for _, t := range own.Tables {
			if was := other.basis.tables[t.OID]; was != nil {
				near.Tables = append(near.Tables, was)
			}
		}
		own.copyTexts(&near)
	}
	own.copyTexts(other)
}

func (s *Snapshot) copyTexts(from *Snapshot) {
	texts := map[string]string{}
	for e := range s.Exprs() {
		if e.SQL == "" {
			texts[e.Fingerprint] = ""
		}
	}
	if len(texts) == 0 {
		return
	}
	for e := range from.Exprs() {
		if _, wanted := texts[e.Fingerprint]; wanted && e.SQL != "" {
			texts[e.Fingerprint] = e.SQL
		}
	}
	for e := range s.Exprs() {
		if e.SQL == "" {
			e.SQL = texts[e.Fingerprint]
		}
	}
}

// Deparse fills in the text of expressions that [Read] took from the database
// that conn is connected to. An expression keeps an empty text if its table is
// locked, or if it has changed since. That is not an error, and costs at most a
// third of a second of waiting in all.
func Deparse(ctx context.Context, conn *pgx.Conn, exprs iter.Seq[*Expr]) error {
	var wanted []*Expr
	shared := map[*Expr]bool{}
	for e := range exprs {
		if e.SQL == "" && e.source.kind != 0 && !shared[e] {
			wanted = append(wanted, e)
			if e.source.tree != nil {
				shared[e] = true
			}
		}
	}
	timeouts := 0
	for batch := range slices.Chunk(wanted, deparseBatch) {
		for {
			err := inSession(ctx, conn, tableLockWait, func(s *session) error { return s.deparse(batch) })
			if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != lockNotAvailable {
				if err != nil {
					return err
				}
				break
			}
			if timeouts++; timeouts == deparseTries {
				return nil
			}
		}
	}
	return nil
}

func (s *session) deparse(batch []*Expr) error {
	var table OID
	locked := map[OID]bool{}
	if err := s.each("locked", []any{&table}, func() { locked[table] = true }); err != nil {
		return err
	}
	var asked []*Expr
	var kinds []int16
	var rows, tables []OID
	var trees []*string
	for _, e := range batch {
		if e.SQL == "" && !locked[e.source.table] {
			asked, trees = append(asked, e), append(trees, e.source.tree)
			kinds, rows, tables = append(kinds, int16(e.source.kind)), append(rows, e.source.row), append(tables, e.source.table)
		}
	}
	var n int
	var text *string
	return s.each("deparse", []any{&n, &text}, func() {
		if e := asked[n-1]; text != nil && e.matches(*text) {
			e.SQL = *text
		}
	}, kinds, rows, tables, trees)
}

// matches guards against a column renamed since the snapshot: pg_get_expr looks
// at the newest catalog, whatever the transaction sees.
func (e *Expr) matches(text string) bool {
	return strings.Contains(text, ".*") || !slices.ContainsFunc(e.Columns, func(name string) bool {
		return !strings.Contains(text, name) && !strings.Contains(text, ident.Quote(name))
	})
}
