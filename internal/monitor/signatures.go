package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

const (
	// signatureTimeout bounds one reading. What it has saved by then is not read again.
	signatureTimeout = 10 * time.Minute
	// signatureRest is how many times as long as a reading took the next one waits at least.
	signatureRest = 4
	// signatureRestPerTable spaces the readings of a large catalog, as each surveys all tables.
	signatureRestPerTable = 30 * time.Millisecond
)

// signatureWatch is what a loop keeps between two readings of the statistics.
type signatureWatch struct {
	// tables are those that the outcome publishes.
	tables  []signature.Table
	outcome *Outcome
	// job is the reading that is under way, if one is.
	job                  *signatureJob
	startedAt, restUntil time.Time
	// These say what has been logged.
	failing, hidden bool
}

// signatureJob is one reading. It has a connection of its own, and shares nothing
// with the loop that either changes.
type signatureJob struct {
	publisher *server
	origin    store.Origin
	tables    []signature.Table
	promises  []diff.Promise
	// routes are by link.
	routes    map[string]string
	notifiers []string
	linked    func([]notify.Message) []notify.Message

	// done is closed once the rest is set.
	done   chan struct{}
	result signature.Result
	err    error
	took   time.Duration
}

// tendSignatures never waits for a reading. The first comes at once, as it sets the baselines.
func (l *loop) tendSignatures(ctx context.Context) {
	w, now := &l.signatures, time.Now()
	if w.job != nil {
		select {
		case <-w.job.done:
			l.collectSignatures(ctx, w.job)
			rest := max((1+signatureRest)*w.job.took, time.Duration(len(w.job.tables))*signatureRestPerTable)
			w.job, w.restUntil = nil, w.startedAt.Add(rest)
		default:
			return
		}
	}
	schedule := l.applied.Signatures
	if schedule == nil || !w.startedAt.IsZero() && now.Before(schedule.Next(w.startedAt)) || now.Before(w.restUntil) ||
		!l.failingSince.IsZero() || l.outcome == nil || len(l.outcome.Links) == 0 {
		return
	}
	if w.outcome != l.outcome {
		var links []diff.Link
		for _, link := range l.outcome.Links {
			links = append(links, link.Link)
		}
		w.outcome, w.tables = l.outcome, signature.Tables(links)
	}
	job := &signatureJob{
		publisher: &server{side: diff.Publisher, dsn: l.pair.Publisher}, origin: store.OriginOf(l.outcome.Publisher.Server),
		tables: w.tables, promises: slices.Clone(l.promises()), routes: map[string]string{}, notifiers: l.outbox.Names(), done: make(chan struct{}),
		linked: l.linker(),
	}
	for name, link := range l.view.Links {
		job.routes[name] = link.Route
	}
	w.job, w.startedAt = job, now
	shelf, log := l.store.Signatures(l.pair.Name), l.log
	l.helpers.Go(func() {
		defer close(job.done)
		defer l.pub.shared.jobs.take(ctx)()
		if job.err = job.run(ctx, shelf); job.err == nil {
			for _, q := range job.result.Questions {
				log.Warn(string(notify.Question), "link", q.Link, "object", q.Object.String(), "topic", q.Topic, "text", q.Text())
			}
		}
		job.took = time.Since(now)
	})
}

func (j *signatureJob) run(ctx context.Context, shelf store.Signatures) (err error) {
	defer j.publisher.close()
	defer func() {
		if r := recover(); r != nil {
			err = internalError(r)
		}
	}()
	err = j.publisher.use(ctx, signatureTimeout, func(ctx context.Context, conn *pgx.Conn) (err error) {
		defer awaitCancels(conn.PgConn())
		j.result, err = signature.Update(ctx, conn, j.tables, shelf, time.Now())
		return err
	})
	if err != nil || len(j.result.Questions) == 0 {
		return err
	}
	address(j.result.Questions, j.promises)
	compose := func(news []signature.Question) []notify.Message { return j.linked(questionMessages(news, j.routes)) }
	return shelf.Ask(ctx, j.origin, j.result, compose, j.notifiers)
}

// collectSignatures says once what is wrong. It makes no incident and sends
// nothing: a role without SELECT is a choice.
func (l *loop) collectSignatures(ctx context.Context, job *signatureJob) {
	w := &l.signatures
	if ctx.Err() != nil {
		return
	}
	if job.err != nil {
		if !w.failing {
			l.log.Warn("signatures could not be read; trying again", "error", job.err)
		}
		w.failing = true
		return
	}
	if w.failing {
		l.log.Info("signatures can be read again")
	}
	hidden := job.result.Hidden
	if len(hidden) > 0 && !w.hidden {
		l.log.Warn(hiddenNote(hidden))
	}
	w.failing, w.hidden = false, len(hidden) > 0
	l.log.Debug("read signatures", "tables", len(job.tables), "read", job.result.Read, "hidden", len(hidden), "took", job.took.Round(time.Millisecond))
}
