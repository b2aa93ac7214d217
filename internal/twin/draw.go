package twin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/ident"
)

// remarks are what one side's work has to add to the notes and doubts.
type remarks struct {
	notes  []string
	doubts []Doubt
}

func (r *remarks) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// doubt keeps the first reason for each object.
func (r *remarks) doubt(object diff.Object, remedy, format string, args ...any) {
	if !slices.ContainsFunc(r.doubts, func(d Doubt) bool { return d.Object == object }) {
		r.doubts = append(r.doubts, Doubt{object, fmt.Sprintf(format, args...), remedy})
	}
}

// source is a live database that is being read.
type source struct {
	remarks
	side diff.Side
	dsn  dsn.DSN
	conn *pgx.Conn
	site *Site
	// unreadable has the tables on which the role lacks SELECT.
	unreadable []catalog.Name
}

// Draw reads a pair, with up to sample rows of each table. It writes nothing, and
// gives way to locks.
func Draw(ctx context.Context, pair config.Pair, sample int) (Blueprint, error) {
	if pair.Publisher.IsZero() || pair.Subscriber.IsZero() {
		return Blueprint{}, errors.New("a twin needs both a publisher and a subscriber")
	}
	b := Blueprint{Pair: pair.Name, Subscription: pair.Subscription, Publications: pair.Publications, Filter: pair.Filter}
	sources := []*source{
		{side: diff.Publisher, dsn: pair.Publisher, site: &b.Publisher},
		{side: diff.Subscriber, dsn: pair.Subscriber, site: &b.Subscriber},
	}
	defer func() {
		for _, s := range sources {
			if s.conn != nil {
				s.conn.Close(ctx)
			}
		}
	}()
	each := func(work func(*source, context.Context) error) error {
		return atOnce(ctx, sources, func(s *source, ctx context.Context) error {
			if err := work(s, ctx); err != nil {
				return fmt.Errorf("the %s could not be read: %w", s.side, err)
			}
			return nil
		})
	}
	if err := each((*source).survey); err != nil {
		return Blueprint{}, err
	}
	if err := b.match(); err != nil {
		return Blueprint{}, err
	}
	filled := replicated(b.Links, b.Subscriber.Snapshot)
	if err := each(func(s *source, ctx context.Context) error {
		if err := s.dump(ctx); err != nil {
			return err
		}
		return s.sample(ctx, sample, func(name catalog.Name) bool {
			return pair.Filter.Admits(name.Schema, name.Name) && (s.side == diff.Publisher || !filled[name])
		})
	}); err != nil {
		return Blueprint{}, err
	}
	for _, s := range sources {
		b.Notes, b.Doubts = append(b.Notes, s.notes...), append(b.Doubts, s.doubts...)
	}
	return b, nil
}

// atOnce works on all items in parallel, and returns the first error.
func atOnce[T any](ctx context.Context, items []T, work func(T, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, item := range items {
		group.Go(func() error { return work(item, ctx) })
	}
	return group.Wait()
}

// readOnly begins a transaction on a live server. Its settings are local to it, as
// a pooler requires, and it ends by itself if this process stalls.
const readOnly = `BEGIN READ ONLY; SET LOCAL lock_timeout = '100ms'; SET LOCAL idle_in_transaction_session_timeout = '15s';
	SET LOCAL search_path = ''; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;`

// survey reads the catalog, the roles and the database's own properties.
func (s *source) survey(ctx context.Context) (err error) {
	if s.conn, err = s.dsn.Connect(ctx); err != nil {
		return err
	}
	snap, err := readCatalog(ctx, s.conn)
	if err != nil {
		return err
	}
	s.site.Snapshot, s.site.Major = snap, snap.Server.Major()
	rows, err := s.read(ctx, "SET LOCAL lock_timeout = '1s'; SET LOCAL statement_timeout = '60s';"+script("survey", shapingSettings))
	if err != nil {
		return err
	}
	return errors.Join(json.Unmarshal(rows[0][0], s.site), json.Unmarshal(rows[0][1], &s.unreadable))
}

// read returns the rows of a script's last statement.
func (s *source) read(ctx context.Context, sql string) ([][][]byte, error) {
	results, err := s.conn.PgConn().Exec(ctx, readOnly+sql+"\n;ROLLBACK").ReadAll()
	if err != nil {
		_ = s.conn.PgConn().Exec(ctx, "ROLLBACK").Close() // A lost connection fails the next read too.
		return nil, err
	}
	return results[len(results)-2].Rows, nil
}

// readCatalog takes a snapshot with the text of its expressions.
func readCatalog(ctx context.Context, conn *pgx.Conn) (*catalog.Snapshot, error) {
	snap, err := catalog.Read(ctx, conn)
	if err != nil {
		return nil, err
	}
	return snap, catalog.Deparse(ctx, conn, snap.Exprs())
}

// match finds the pair's links in the snapshots.
func (b *Blueprint) match() error {
	links, findings := diff.Match(diff.Pair{
		Name: b.Pair, Publisher: b.Publisher.Snapshot, Subscriber: b.Subscriber.Snapshot,
		Subscription: b.Subscription, Publications: b.Publications,
	})
	for _, f := range findings {
		if len(links) == 0 {
			return &Unbuildable{f.Message, f.Probe}
		}
		b.Doubts = append(b.Doubts, Doubt{f.Object, f.Message, f.Probe})
	}
	for _, found := range links {
		link := Link{Name: found.Title(), Owner: b.Subscriber.Founder, Publications: found.Sends(), Fresh: true}
		if r := found.Reader; r != nil {
			link.Owner, link.Slot, link.Disabled, link.Fresh = r.Owner.Name, r.Slot, !r.Enabled, false
			link.Binary, link.RunAsOwner, link.TwoPhase, link.LocalOnly = r.Binary, r.RunAsOwner, r.TwoPhase, r.LocalOnly
			for _, table := range r.Tables {
				link.Tables = append(link.Tables, table.Name)
			}
			if slices.ContainsFunc(r.Tables, func(t catalog.SubscribedTable) bool { return t.State != catalog.SyncReady }) {
				b.Notes = append(b.Notes, fmt.Sprintf("Subscription %s is still copying tables. The twin has them as copied.", ident.Quote(r.Name)))
			}
		}
		b.Links = append(b.Links, link)
	}
	return nil
}
