package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/replication"
)

const sampleEvery, tellEvery = 50 * time.Millisecond, 5 * time.Second

// wait returns once the subscriber has applied all that the publisher has committed
// by now, and has finished the copies that can finish.
func (p *pass) wait(ctx context.Context, site *site, step repair.Step) (detail string, err error) {
	pub, sub, err := site.both(ctx)
	if err == nil {
		err = site.sealNow(ctx)
	}
	if err != nil {
		return "", err
	}
	var assessor replication.Assessor
	var target, reached catalog.LSN
	moved, told := time.Now(), time.Now()
	for reader := site.link.Reader; ; {
		reading, err := replication.Sample(ctx, pub, sub, reader.Name, reader.Slot)
		if err != nil {
			return "", err
		}
		health := assessor.Add(reading)
		if target == 0 {
			target = reading.Publisher.Flushed
		}
		if slot := reading.Publisher.Slot; slot != nil && slot.Confirmed > reached {
			reached, moved = slot.Confirmed, time.Now()
		}
		copies := 0
		for _, sync := range reading.Subscriber.Syncs {
			if step.Phase != repair.Drain && sync.State != catalog.SyncSynchronized && !slices.Contains(health.FailingSyncs, sync.Name) {
				if copies++; sync.PID != 0 {
					moved = time.Now()
				}
			}
		}
		switch {
		case reached >= target && copies == 0:
			return fmt.Sprintf("the subscriber has passed LSN %s", target), nil
		case !slices.Contains([]replication.State{replication.Undecided, replication.Idle, replication.Flowing, replication.Slow}, health.State):
			return "", fmt.Errorf("%w: it is %s", errStalled, health.State)
		case time.Since(moved) > p.Patience:
			return "", fmt.Errorf("the subscriber has not advanced for %s: run the repair again to go on, or allow more with --patience", p.Patience)
		case time.Since(told) > tellEvery:
			told = time.Now()
			p.say("%s: %s of WAL and %s to go", site.link.Title(), humanize.IBytes(uint64(target-min(reached, target))), english.Plural(copies, "copy", "copies"))
		}
		if err := sleep(ctx, sampleEvery); err != nil {
			return "", err
		}
	}
}

// sealNow notes the catalogs as they are before a step that may take long, unless they are sealed.
func (s *site) sealNow(ctx context.Context) error {
	if s.seal != "" {
		return nil
	}
	file, err := s.read(ctx)
	if err == nil {
		s.seal = sealOf(file)
	}
	return err
}
