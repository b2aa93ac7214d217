package main

import (
	"context"
	"slices"
	"syscall"
	"time"
)

// fault is something that goes wrong around the daemon.
type fault struct {
	name string
	// strike begins the fault, and returns the rest of it.
	strike func(context.Context, *lab, *episode) (course, error)
	// excuses are the rules that may alert about the link as a whole.
	excuses []string

	stopsPublisher, movesPublisher, endsProcess bool
}

// course is how a fault goes on after the DDL that comes during it.
type course struct {
	// felt waits until the fault has had its effect, so that none passes unnoticed.
	felt step
	end  step
}

const (
	unreachable = "unreachable"
	// lostChanges stays until someone accepts it, so it has no ending.
	lostChanges = "lost-changes"
)

var faults = []*fault{
	{name: "restart", strike: restart, stopsPublisher: true, excuses: []string{unreachable}},
	{name: "failover", strike: failOver, stopsPublisher: true, movesPublisher: true, excuses: []string{unreachable, "not-connecting"}},
	{name: "cut", strike: breakNetwork(severed), excuses: []string{unreachable}},
	{name: "blackhole", strike: breakNetwork(silent), excuses: []string{unreachable}},
	{name: "kill", strike: kill, endsProcess: true},
	{name: "freeze", strike: freeze},
	{name: "disk", strike: fillDisk},
	{name: "slack-5xx", strike: slackDown},
	{name: "slack-429", strike: slackLimits},
	{name: "slack-hang", strike: slackHangs},
}

// excusesOn adds what is true of a failover that leaves the slot behind.
func (f *fault) excusesOn(major int) []string {
	if f.movesPublisher && !keepsSlots(major) {
		return slices.Concat(f.excuses, []string{"missing-slot", lostChanges})
	}
	return f.excuses
}

func restart(ctx context.Context, l *lab, _ *episode) (course, error) {
	noticed := l.daemon.log.expect("a side could not be read; trying again")
	return course{
		felt: func(ctx context.Context) error { return until(ctx, "the daemon to miss the publisher", noticed) },
		end:  l.cluster.primary.Restart,
	}, l.shutDownPublisher(ctx)
}

func (l *lab) shutDownPublisher(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return l.cluster.primary.Shutdown(ctx)
}

// failOver loses the primary's host, which goes dark for the daemon until the episode is over.
func failOver(ctx context.Context, l *lab, e *episode) (course, error) {
	c := l.cluster
	if !keepsSlots(c.primary.Major) {
		// The new slot begins where it is made, so nothing may wait in the old one, or be written in between.
		l.writer.setStopped(true)
		if err := c.catchUp(ctx); err != nil {
			return course{}, err
		}
	}
	lost := l.proxies[publisher][slices.Index(c.hosts[:], c.primary)]
	lost.set(silent)
	// The shutdown would wait for a walsender whose client it cannot hear.
	if err := execute(ctx, c.primary, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+role+"'"); err != nil {
		return course{}, err
	}
	outage, err := restart(ctx, l, e)
	outage.end = func(ctx context.Context) error {
		defer l.writer.setStopped(false)
		return inTurn(ctx, c.promote, c.rebuildStandby)
	}
	return outage, err
}

func breakNetwork(how condition) func(context.Context, *lab, *episode) (course, error) {
	return func(_ context.Context, l *lab, e *episode) (course, error) {
		set := func(to condition) {
			for _, s := range e.sides {
				for _, p := range l.proxies[s] {
					p.set(to)
				}
			}
		}
		set(how)
		return course{
			felt: func(ctx context.Context) error {
				return until(ctx, "an alert that a side is unreachable", func() bool { return l.heard().alerted(e, item{rule: unreachable}) })
			},
			end: func(context.Context) error { set(healthy); return nil },
		}, nil
	}
}

func kill(_ context.Context, l *lab, _ *episode) (course, error) {
	l.daemon.kill()
	return course{felt: l.slotDropped, end: l.daemon.start}, nil
}

func freeze(_ context.Context, l *lab, _ *episode) (course, error) {
	return course{
		felt: l.slotDropped,
		end:  func(context.Context) error { return l.daemon.signal(syscall.SIGCONT) },
	}, l.daemon.signal(syscall.SIGSTOP)
}

func (l *lab) slotDropped(ctx context.Context) error {
	return l.cluster.awaitStreams(ctx, "the publisher to drop the daemon's slot", 0)
}

// fillDisk ends well within the minute after which the daemon tells Slack of its
// state. That message names no item, so the judge would count it as a false alert.
func fillDisk(_ context.Context, l *lab, e *episode) (course, error) {
	refused := l.daemon.log.expect("the state cannot be used; trying again")
	free, err := l.daemon.machine.fill(l.daemon.cmd.Process.Pid)
	return course{
		felt: func(ctx context.Context) error {
			// SQLite may have room left inside its files.
			return until(ctx, "the daemon to miss its disk, or alert without it", func() bool { return refused() || len(l.heard().missed(e)) == 0 })
		},
		end: func(context.Context) error { return free() },
	}, err
}

// refusals is how many requests Slack turns down.
const refusals = 3

func slackDown(_ context.Context, l *lab, _ *episode) (course, error) {
	l.slack.SetDown(true)
	return course{felt: l.slackRefusals(), end: func(context.Context) error { l.slack.SetDown(false); return nil }}, nil
}

func slackLimits(_ context.Context, l *lab, _ *episode) (course, error) {
	l.slack.RateLimit(refusals, 2*time.Second)
	return course{felt: l.slackRefusals(), end: func(context.Context) error { l.slack.RateLimit(0, 0); return nil }}, nil
}

func (l *lab) slackRefusals() step {
	refused := func() int { return l.slack.Requests() - len(l.slack.Posts()) }
	earlier := refused()
	return func(ctx context.Context) error {
		return until(ctx, "the daemon to try Slack again", func() bool { return refused() >= earlier+refusals })
	}
}

func slackHangs(_ context.Context, l *lab, _ *episode) (course, error) {
	gaveUp := l.daemon.log.expect("not delivered yet")
	l.toSlack.set(silent)
	return course{
		felt: func(ctx context.Context) error { return until(ctx, "the daemon to hang up on Slack", gaveUp) },
		end:  func(context.Context) error { l.toSlack.set(healthy); return nil },
	}, nil
}
