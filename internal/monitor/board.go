package monitor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/status"
)

const (
	statusPart part = "the status and the samples of retained WAL"

	// sampleInterval is the time between samples of retained WAL. Each also tells
	// the other daemons that the pair is still watched.
	sampleInterval = 30 * time.Second
	// The status is stored again after resaveInterval for its figures' sake, and
	// after as long again for each findingsPerInterval findings that it has.
	resaveInterval      = time.Minute
	findingsPerInterval = 1000
	// statusRetry is the pause after the status could not be stored.
	statusRetry = 5 * time.Second
)

// notice is what a loop has last published.
type notice struct {
	// pair is what was made of outcome. The board shares its slices and maps, so they are replaced and never changed.
	outcome *Outcome
	pair    status.Pair
	// saved is what the store has.
	saved                     status.Pair
	saveAt, sampleAt, retryAt time.Time
}

// publish puts the pair's status on the board, and then into the store if that is due.
func (l *loop) publish(ctx context.Context) {
	n := &l.notice
	if n.outcome != l.outcome {
		n.outcome = l.outcome
		n.pair.Links, n.pair.Notes = l.statusLinks(), slices.Clone(l.outcome.Notes)
		n.pair.Since = l.troubleSince(ctx)
	}
	p := n.pair
	p.Name, p.Daemon, p.At, p.CheckedAt = l.pair.Name, status.Self(), time.Now(), l.probedAt
	p.Links = l.withReadings(p.Links)
	for _, failing := range l.failing {
		p.Unsaved = p.Unsaved || failing
	}
	l.board.Post(p)
	if len(p.Links) > 0 && !p.At.Before(n.retryAt) && !l.stored(ctx, statusPart, l.saveStatus(ctx, p)) {
		n.retryAt = time.Now().Add(statusRetry)
	}
}

func (l *loop) saveStatus(ctx context.Context, p status.Pair) error {
	n := &l.notice
	if !p.At.Before(n.saveAt) || !slices.EqualFunc(p.Links, n.saved.Links, sameStanding) {
		if err := l.store.SaveStatus(ctx, p); err != nil {
			return err
		}
		findings := 0
		for _, link := range p.Links {
			findings += len(link.Findings)
		}
		n.saved, n.saveAt = p, p.At.Add(resaveInterval*time.Duration(1+findings/findingsPerInterval))
	}
	if !p.At.Before(n.sampleAt) {
		if err := l.store.SampleWAL(ctx, p); err != nil {
			return err
		}
		n.sampleAt = p.At.Add(sampleInterval)
	}
	return nil
}

// sameStanding leaves out the figures, which change all the time.
func sameStanding(a, b status.Link) bool {
	if a.Name != b.Name || a.Judged != b.Judged || a.Pending != b.Pending || a.Tables != b.Tables || len(a.Findings) != len(b.Findings) {
		return false
	}
	if len(a.Findings) == 0 || &a.Findings[0] == &b.Findings[0] {
		return true
	}
	return slices.EqualFunc(a.Findings, b.Findings, func(f, g diff.Finding) bool {
		return f.ID == g.ID && f.Impact == g.Impact && f.Status == g.Status
	})
}

// troubleSince dates the trouble among the notice's findings. A run's first
// result takes its dates from the incidents, so that a restart resets none.
func (l *loop) troubleSince(ctx context.Context) map[diff.ID]time.Time {
	before := l.notice.pair.Since
	if before == nil {
		before, _ = l.store.StandingSince(ctx, l.pair.Name) // without them, it counts from now
	}
	if len(l.outcome.Links) == 0 {
		return before // what cannot be seen has not ended
	}
	since, now := map[diff.ID]time.Time{}, time.Now()
	if l.outcome.held.pending {
		maps.Copy(since, before) // nor has what the contracts' SQL may show again
	}
	for _, link := range l.notice.pair.Links {
		for _, f := range link.Findings {
			if at, known := before[f.ID]; f.Impact.Trouble() {
				if since[f.ID] = at; !known {
					since[f.ID] = now
				}
			}
		}
	}
	return since
}
