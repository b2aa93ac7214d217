package monitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/rows"
)

// parallelRowJobs bounds how many comparisons one daemon runs at once.
const parallelRowJobs = 2

// rowJob is one comparison of some of a link's tables. It has connections and
// snapshots of its own, and so shares nothing with the loop.
type rowJob struct {
	pair   config.Pair
	link   string
	known  map[string]string
	tables map[catalog.Name]bool
	budget time.Duration

	// done is closed once the rest is set.
	done    chan struct{}
	reports []diff.RowReport
	ended   time.Time
	took    time.Duration
}

// run waits for one of the turns. What goes wrong is told in each table's report.
func (j *rowJob) run(ctx context.Context, turns chan struct{}) {
	defer close(j.done)
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return
	}
	began := time.Now()
	if err := j.compare(ctx); err != nil {
		j.reports = nil
		for name := range j.tables {
			j.reports = append(j.reports, diff.RowReport{Table: name, Unchecked: err.Error()})
		}
	}
	for i := range j.reports {
		j.reports[i].At = began.UTC() // rows may have been mended since, and must not seem to differ after that
	}
	j.ended, j.took = time.Now(), time.Since(began)
}

func (j *rowJob) compare(ctx context.Context) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = internalError(r)
		}
	}()
	e := newEnds(j.pair.Publisher, j.pair.Subscriber)
	defer e.close()
	if !e.read(ctx) {
		return errors.Join(e.pub.err, e.sub.err)
	}
	links, _ := diff.Match(diff.Pair{
		Name: j.pair.Name, Publisher: e.pub.snap, Subscriber: e.sub.snap, Subscription: j.pair.Subscription, Publications: j.pair.Publications,
		Known: j.known, Include: func(name catalog.Name) bool { return j.tables[name] },
	})
	i := slices.IndexFunc(links, func(link diff.Link) bool { return link.Title() == j.link })
	if i < 0 {
		return errors.New("the link is gone")
	}
	// The servers end each query by themselves. This is for one that no longer answers.
	const slack = 10 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, j.budget+slack)
	defer cancel()
	defer awaitCancels(e.pub.conn.PgConn(), e.sub.conn.PgConn())
	j.reports, err = rows.Compare(ctx, links[i], e.pub.conn, e.sub.conn, rows.Options{Budget: j.budget})
	return err
}

// awaitCancels gives interrupted connections time to cancel their queries, which
// would otherwise go on after the daemon has exited.
func awaitCancels(conns ...*pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	for _, conn := range conns {
		if conn.IsClosed() {
			select {
			case <-conn.CleanupDone():
			case <-ctx.Done():
			}
		}
	}
}
