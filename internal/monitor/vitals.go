package monitor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/replication"
)

const (
	// examineTimeout bounds a look at a subscription, its backlog included.
	examineTimeout = 45 * time.Second
	// While a subscription stays stuck, its backlog is read again at these intervals.
	firstRescan, lastRescan = 15 * time.Second, 10 * time.Minute
	// slowFor is how long a daemon lets a subscription be slow before it looks why.
	slowFor = time.Minute
)

// vitals is what is known of one running subscription.
type vitals struct {
	subscription catalog.OID
	assessor     replication.Assessor
	health       replication.Health
	// kind is the last decided one: a doubt does not end a halt.
	kind diff.StallKind
	// unread is why no reading could be taken.
	unread error
	// loss says how the readings have shown that changes were lost.
	loss string

	cause backlog.Cause
	// scanned is the subscriber's snapshot against which the cause was found,
	// and seal stands for the culprit's tables in it.
	scanned  *catalog.Snapshot
	seal     string
	rescanAt time.Time
	rescan   time.Duration
	// filled says of each table whose sync fails whether it holds rows.
	filled map[catalog.Name]bool
	// prefilled are the others that are being copied and hold rows.
	prefilled []catalog.Name
	// quietUntil gives the worker time for its next attempt after a repair, before
	// the halt counts as one with another cause.
	quietUntil time.Time
	// queued is set while the backlog has yet to be read, so that a halt is not told as unexplained.
	queued bool
}

// examine adds to a link's judgement whether its subscription runs, and if not
// why. The first time it waits for the answer; from then on pulse keeps it up.
func (c *checker) examine(ctx context.Context, link *diff.Link, result diff.Result) diff.Result {
	v := c.vitals[link.Title()]
	first := v == nil || v.subscription != link.Reader.OID
	if first {
		var sign string
		_ = c.together(ctx, probeTimeout, func(ctx context.Context) (err error) { // a failure shows again below
			sign, err = c.elsewhere(ctx, link)
			return err
		})
		if sign != "" {
			delete(c.vitals, link.Title())
			link.Stall = &diff.Stall{Kind: diff.Elsewhere, Gaps: []string{sign}}
			return c.recompare(*link)
		}
		v = &vitals{subscription: link.Reader.OID}
		c.vitals[link.Title()] = v
	}
	v.unread = c.together(ctx, examineTimeout, func(ctx context.Context) error {
		sample := c.sampler(link)
		if first {
			if err := v.learn(v.assessor.Glance(ctx, sample)); err != nil {
				return err
			}
		}
		if err := c.diagnose(ctx, v, *link, result, first); err != nil || !first {
			return err
		}
		// A certain cause saves waiting for the worker to fail again.
		if v.health.Decided() && !v.unsearched() || (v.cause.Certain() || explained(result.Findings)) && len(v.health.SuspectSyncs) == 0 {
			return nil
		}
		if err := v.learn(v.assessor.Decide(ctx, sample)); err != nil {
			return err
		}
		if v.health.State == replication.Undecided {
			v.kind = diff.Undecided
		}
		return c.diagnose(ctx, v, *link, result, first)
	})
	if first && v.unread != nil {
		v.kind = diff.Undecided
	}
	quiet := v.queued || time.Now().Before(v.quietUntil)
	link.Stall = v.stall(quiet, c.lossOf(*link))
	confirmed := (v.kind == diff.Crashing || v.gaveUp(link.Reader)) && (!quiet || v.cause.Confirmed)
	sightings := v.cause.Sightings(confirmed)
	if v.cause.Confirmed = confirmed; link.Stall == nil && len(sightings) == 0 {
		return result
	}
	link.Sightings = slices.Concat(link.Sightings, sightings)
	return c.recompare(*link)
}

// gaveUp reports whether an error seems to have disabled the subscription.
func (v *vitals) gaveUp(s *catalog.Subscription) bool {
	return v.health.State == replication.Disabled && s.DisableOnError && v.health.Reading.Subscriber.ApplyErrors > 0
}

func (c *checker) sampler(link *diff.Link) func(context.Context) (replication.Reading, error) {
	return func(ctx context.Context) (replication.Reading, error) {
		borrow := func(work func(*pgx.Conn) error) error { return c.pub.borrow(ctx, work) }
		return replication.SampleBorrowing(ctx, borrow, c.sub.conn, link.Reader.Name, link.Reader.Slot)
	}
}

func (v *vitals) learn(health replication.Health, err error) error {
	if err != nil {
		return err
	}
	v.health, v.loss = health, cmp.Or(v.loss, lossBetween(v.health, health))
	switch health.State {
	case replication.Undecided:
		if v.cause.Passed(health.Reading) {
			v.kind = "" // that halt is over, and a next one is to be looked into before it is told
		}
	case replication.Halted:
		if v.kind != diff.Crashing && v.cause.Ending == replication.EndOfBacklog && v.cause.Transactions == 0 {
			v.scanned = nil // the culprit may have come since
		}
		v.kind = diff.Crashing
	case replication.CannotConnect:
		v.kind = diff.Disconnected
	default:
		v.kind = ""
	}
	if running := health.State == replication.Idle || health.State == replication.Flowing && !v.cause.Certain(); running || v.cause.Passed(health.Reading) {
		v.cause, v.scanned, v.rescan = backlog.Cause{}, nil, 0
	}
	return nil
}

// summary calls a link with no worker halted once the cause is known, without
// waiting for the worker to fail again.
func (v *vitals) summary(findings []diff.Finding) *summary.Health {
	health := summary.HealthOf(v.health)
	if health.State == replication.Undecided && v.health.Suspect && explained(findings) {
		health.State = replication.Halted
	}
	return health
}

// unsearched reports whether there is a halt whose cause has not been looked for.
func (v *vitals) unsearched() bool { return v.kind == diff.Crashing && v.scanned == nil }

// wantsScan reports whether the backlog is worth its cost to the publisher now.
func (v *vitals) wantsScan(subscriber *catalog.Snapshot, first bool) bool {
	if v.scanned == subscriber && time.Now().Before(v.rescanAt) {
		return false
	}
	worker := v.health.Reading.Subscriber
	switch v.health.State {
	case replication.Halted, replication.Disabled:
		return true
	case replication.Undecided:
		return first && v.health.Suspect || v.unsearched()
	case replication.Slow:
		// It may be a worker that takes long to get to its error.
		return len(worker.Worker.Blockers) == 0 && (worker.ApplyErrors > 0 || !worker.Counted) && (first || time.Since(v.health.Since) > slowFor)
	default:
		return false
	}
}

// diagnose looks for the causes of what the health shows.
func (c *checker) diagnose(ctx context.Context, v *vitals, link diff.Link, result diff.Result, first bool) error {
	if err := c.diagnoseSyncs(ctx, v, link); err != nil {
		return err
	}
	if v.scanned != nil && v.scanned != link.Subscriber && v.seal == link.Seal(v.cause.Tables()) {
		v.scanned = link.Subscriber // DDL elsewhere is no reason to look again
	}
	if v.queued = false; !v.wantsScan(link.Subscriber, first) {
		return nil
	}
	// A loop has alerts to see to, and comes back. A first judgement has to be whole.
	wait := settling
	if first {
		wait = examineTimeout
	}
	endTurn, ok := c.pub.scanTurn(ctx, wait)
	if !ok {
		v.queued = !first && v.scanned == nil
		return ctx.Err()
	}
	defer endTurn()
	var cause backlog.Cause
	if err := c.withSource(ctx, link, result, v.health.Reading, func(source backlog.Source) (err error) {
		v.rescan = min(max(2*v.rescan, firstRescan), lastRescan)
		v.scanned, v.rescanAt = link.Subscriber, time.Now().Add(v.rescan)
		cause, err = backlog.FindCause(ctx, source)
		return err
	}); err != nil {
		return err
	}
	if cause.Confirmed = v.cause.Confirmed && cause.SameCulprit(v.cause); cause.Ending != "" || cause.Refusal != nil || v.cause.Culprit == nil {
		v.cause = cause
	}
	v.seal = link.Seal(v.cause.Tables())
	// The worker may have come back meanwhile, and its rows would look like conflicts.
	reading, err := c.sampler(&link)(ctx)
	if err != nil {
		return err
	}
	err = v.learn(v.assessor.Add(reading), nil)
	v.queued = !first && v.unsearched()
	return err
}

func (c *checker) withSource(ctx context.Context, link diff.Link, result diff.Result, reading replication.Reading, work func(backlog.Source) error) error {
	config, err := c.pub.dsn.Config()
	if err != nil {
		return err
	}
	return c.pub.hold(ctx, func(publisher *pgx.Conn) error {
		return work(backlog.Source{Link: link, Result: result, Reading: reading, Publisher: publisher, Subscriber: c.sub.conn, Replication: &config.Config})
	})
}

// stall returns nil if nothing is wrong.
func (v *vitals) stall(quiet bool, loss string) *diff.Stall {
	s := &diff.Stall{Kind: v.kind, At: v.health.Reading.At.UTC(), Syncs: v.filled, Filled: v.prefilled, Loss: cmp.Or(loss, v.loss)}
	v.cause.Into(s)
	if v.unread != nil {
		s.Gaps = append(s.Gaps, "It could not be examined: "+v.unread.Error()+".")
	}
	switch {
	case quiet:
		s.Kind = ""
	case v.health.MayNotConnect && v.cause.Ending == replication.EndOfBacklog && v.cause.Culprit == nil:
		s.Kind = diff.Disconnected // there is nothing that it could fail on
	}
	if s.Kind == "" && s.Refusal == "" && s.Loss == "" && len(s.Syncs)+len(s.Filled) == 0 {
		return nil
	}
	return s
}

const originAhead = "The subscriber has applied more than the publisher's log holds, as after a failover to a server that was behind."

// gauge measures the headroom that a result asks for, as far as that is quick
// and allowed. It decides nothing, so a failure only leaves it out.
func (c *checker) gauge(ctx context.Context, gauges []diff.Gauge) map[diff.Object]int64 {
	const budget = 300 * time.Millisecond
	headroom := map[diff.Object]int64{}
	_ = c.pub.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		began := time.Now()
		for _, g := range gauges {
			if time.Since(began) > budget {
				break
			}
			reach, known, err := peek.Reach(ctx, conn, c.pub.snap.Table(g.Object.Table()), g.Object.Column, g.Indexed)
			if err != nil {
				return err
			}
			if known {
				headroom[g.Object] = reach
			}
		}
		return nil
	})
	return headroom
}
