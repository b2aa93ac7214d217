package replication

import (
	"context"
	"time"
)

const (
	// longestStep is the most that the time between two readings counts for. What
	// went unobserved, such as a server's downtime, proves nothing.
	longestStep = 3 * time.Second
	// settleTime is how long a worker must live to be taken for a living one.
	settleTime = 400 * time.Millisecond
	// startTime is what a worker may need to start and connect, on a busy server.
	startTime = 2 * time.Second

	burstInterval = 100 * time.Millisecond
	longestBurst  = 15 * time.Second
)

// Assessor judges one subscription from its readings, in bounded memory. The
// zero value is ready. It is not safe for concurrent use.
type Assessor struct {
	health Health
	// clock is the time observed so far. All other times of an Assessor are by it.
	clock     time.Duration
	leader    leader
	syncs     syncs
	retention retention
}

// step is a reading, with the one before it. For the first, that is itself.
type step struct {
	before, after *Reading
	clock         time.Duration
}

// restartTime is the longest that one restart can leave a subscription without
// a worker. A launcher that is woken too early waits a whole interval again.
func (s step) restartTime() time.Duration { return 2*s.after.Subscriber.RetryInterval + startTime }

// Add takes the next reading, and returns what all so far say. It does no I/O
// and reads no clock. Readings should be at most three seconds apart: a longer
// gap counts as that long.
func (a *Assessor) Add(r Reading) Health {
	last := a.health
	if last.State != "" {
		a.clock += min(max(r.At.Sub(last.Reading.At), 0), longestStep)
	}
	s := step{before: &last.Reading, after: &r, clock: a.clock}
	if last.State == "" || !continues(s.before, s.after) {
		s.before, a.leader, a.syncs = s.after, newLeader(a.clock), syncs{}
	}

	h := Health{State: plainState(&r), Since: r.At, Reading: r}
	if h.State == "" {
		a.leader.judge(s, &h)
		a.syncs.judge(s, &h)
	}
	if h.State == last.State {
		h.Since = last.Since
	}
	end := r.Publisher.End()
	if slot := r.Publisher.Slot; slot != nil {
		h.Behind = distance(applied(&r), r.Publisher.Flushed)
		h.OriginAhead = slot.Confirmed > end
	}
	h.OriginAhead = h.OriginAhead || max(r.Subscriber.Origin, r.Subscriber.Worker.Received) > end
	if r.Publisher.Timeline == 0 { // a standby has only to replay what it lacks
		h.OriginAhead = false
	}
	a.retention.judge(&r, &h)
	a.health = h
	return h
}

// plainState returns the state if a single reading shows that no worker can run.
func plainState(r *Reading) State {
	switch slot := r.Publisher.Slot; {
	case slot != nil && slot.Lost:
		return SlotLost
	case !r.Subscriber.Enabled:
		return Disabled
	case slot == nil:
		return SlotMissing
	}
	return ""
}

// continues reports whether what workers did before still says something about them.
func continues(before, after *Reading) bool {
	return plainState(before) == "" && before.Publisher.Timeline == after.Publisher.Timeline &&
		before.Publisher.Started.Equal(after.Publisher.Started) && before.Subscriber.Started.Equal(after.Subscriber.Started)
}

// Glance adds readings from sample until the state is known or suspect: one for
// a link that is caught up or has no worker, and half a second's worth for one
// whose worker lives on. Unless the result is [Health.Decided], [Assessor.Decide]
// can go on from there.
func (a *Assessor) Glance(ctx context.Context, sample func(context.Context) (Reading, error)) (Health, error) {
	return a.burst(ctx, sample, func(h Health) bool { return h.State != Undecided || h.Suspect })
}

// Decide adds readings from sample until the health is decided, which takes up
// to two retry intervals and two seconds: 12 seconds by default. After 15
// seconds it gives up, with no error. With an error, it returns the health as it stood.
func (a *Assessor) Decide(ctx context.Context, sample func(context.Context) (Reading, error)) (Health, error) {
	return a.burst(ctx, sample, Health.Decided)
}

func (a *Assessor) burst(ctx context.Context, sample func(context.Context) (Reading, error), enough func(Health) bool) (Health, error) {
	health := a.health
	if health.State == "" {
		health.State = Undecided
	}
	for deadline := time.Now().Add(longestBurst); ; {
		r, err := sample(ctx)
		if err != nil {
			return health, err
		}
		if health = a.Add(r); enough(health) || !time.Now().Before(deadline) {
			return health, nil
		}
		select {
		case <-ctx.Done():
			return health, context.Cause(ctx)
		case <-time.After(burstInterval):
		}
	}
}
