package signature

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
)

// batchSize bounds the tables of one query, and of one write to the shelf.
const batchSize = 200

// Shelf keeps the signatures of one publisher.
type Shelf interface {
	// Stamps returns the stamp of each signature.
	Stamps(ctx context.Context) (map[catalog.Name]string, error)
	// Load returns nil for a table that has none.
	Load(ctx context.Context, table catalog.Name) (*Signature, error)
	Save(ctx context.Context, signatures []*Signature) error
	Forget(ctx context.Context, tables []catalog.Name) error
}

// Result is what an [Update] has found.
type Result struct {
	Questions []Question
	// Asking are the signatures behind the questions. They have not been saved:
	// saving both at once is what has each question asked once.
	Asking []*Signature
	// Read counts the tables and partitions whose statistics were read.
	Read int
	// Hidden are the tables of which the role cannot see all statistics.
	Hidden []catalog.Name
}

// Update brings the shelf up to date with the tables. It reads the statistics that
// have changed and nothing else, in short read-only transactions that lock no table.
func Update(ctx context.Context, conn *pgx.Conn, tables []Table, shelf Shelf, now time.Time) (Result, error) {
	u := update{conn: conn, shelf: shelf, now: now}
	stamps, err := shelf.Stamps(ctx)
	if err != nil {
		return Result{}, err
	}
	all, err := survey(ctx, conn, tables)
	if err != nil {
		return Result{}, err
	}
	var changed []*errand
	for _, t := range tables {
		e := newErrand(t, all)
		if e.hidden {
			u.Hidden = append(u.Hidden, t.Name)
		}
		if stamps[t.Name] != e.stamp {
			changed = append(changed, e)
		}
		delete(stamps, t.Name)
	}
	if len(changed) > 0 {
		if u.busy, err = busy(ctx, conn); err != nil {
			return Result{}, err
		}
	}
	for batch := range slices.Chunk(changed, batchSize) {
		if err := u.run(ctx, batch); err != nil {
			return Result{}, err
		}
	}
	if len(stamps) > 0 {
		err = shelf.Forget(ctx, slices.Collect(maps.Keys(stamps)))
	}
	return u.Result, err
}

type update struct {
	Result
	conn  *pgx.Conn
	shelf Shelf
	now   time.Time
	busy  map[catalog.OID]bool
}

// errand is one table's part in an update.
type errand struct {
	table   Table
	sources []source
	hidden  bool
	// stamps are those of the sources, and stamp covers them and the table's definition.
	stamps []string
	stamp  string

	signature *Signature
	// due has the indexes of the sources to read.
	due []int
}

func newErrand(t Table, all sources) *errand {
	e := &errand{table: t}
	e.sources, e.hidden = all.of(t)
	var shape, comments []string
	for _, c := range t.Columns {
		shape, comments = append(shape, c.Name, c.Type, string(c.Sort)), append(comments, c.Comment)
	}
	columns := digest(shape)
	for _, s := range e.sources {
		e.stamps = append(e.stamps, digest(append([]string{fmt.Sprint(s.oid, s.denied), s.analyzed, columns}, s.deniedColumns...)))
	}
	e.stamp = digest(slices.Concat([]string{t.Database, columns}, comments, e.stamps))
	return e
}

func digest(texts []string) string {
	h := sha256.New()
	for _, text := range texts {
		h.Write(append([]byte(text), 0))
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:8])
}

func (u *update) run(ctx context.Context, batch []*errand) error {
	var requests []request
	for _, e := range batch {
		kept, err := u.shelf.Load(ctx, e.table.Name)
		if err != nil {
			return err
		}
		requests = append(requests, e.plan(kept, u.busy)...)
	}
	answers, err := readStats(ctx, u.conn, requests)
	if err != nil {
		return err
	}
	u.Read += len(requests)
	var quiet []*Signature
	for _, e := range batch {
		for _, i := range e.due {
			s := e.sources[i]
			a, ok := answers[s.oid]
			if !ok {
				a.rows = s.rows
			}
			e.signature.Record(e.table, s.oid, e.stamps[i], a.rows, a.columns)
		}
		if questions := e.signature.Observe(e.table, len(e.due) > 0, u.now); len(questions) > 0 {
			u.Questions, u.Asking = append(u.Questions, questions...), append(u.Asking, e.signature)
		} else {
			quiet = append(quiet, e.signature)
		}
	}
	return u.shelf.Save(ctx, quiet)
}

// plan takes over what is kept, which may be nil, and says what is to be read.
func (e *errand) plan(kept *Signature, busy map[catalog.OID]bool) (requests []request) {
	if kept == nil || kept.Database != e.table.Database {
		kept = New(e.table)
	}
	e.signature, kept.Stamp, kept.Hidden = kept, e.stamp, e.hidden
	parts := make(map[catalog.OID]Part, len(e.sources))
	for i, s := range e.sources {
		part, known := kept.Parts[s.oid]
		if !known {
			part.Rows = s.rows
		}
		switch parts[s.oid] = part; {
		case part.Stamp == e.stamps[i]:
		case busy[s.oid]:
			kept.Stamp = "" // so the next update comes back to it
		case s.denied:
			parts[s.oid] = Part{Stamp: e.stamps[i], Rows: s.rows}
		default:
			e.due, requests = append(e.due, i), append(requests, newRequest(e.table, s.oid, part.Stamp == ""))
		}
	}
	kept.Parts = parts
	return requests
}
