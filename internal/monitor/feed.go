package monitor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/replication"
)

const (
	// The pauses before a stream that has ended is started again.
	firstPause   = time.Second
	longestPause = time.Minute
	// refusedPause is longer, as every refusal is a line in the publisher's log.
	refusedPause = 15 * time.Minute
)

// feed is one stream, which is started again whenever it ends.
type feed struct {
	localOnly bool
	stop      context.CancelFunc
	done      chan struct{}
	// again cuts a pause short.
	again chan struct{}

	taps []*tap
	// wanted are the publications of all taps, and reading those that the watcher has taken up.
	wanted, reading []string
	// watcher is nil between two attempts.
	watcher *replication.Watcher
}

// start returns a feed that begins once mu is free. It belongs to no loop, and so to no loop's context.
func (f *feeds) start(localOnly bool) *feed {
	ctx, stop := context.WithCancel(context.Background())
	fd := &feed{localOnly: localOnly, stop: stop, done: make(chan struct{}), again: make(chan struct{}, 1)}
	f.running.Go(func() {
		defer close(fd.done)
		f.keepRunning(ctx, fd)
	})
	return fd
}

// serve makes a feed that of exactly these taps.
func (f *feeds) serve(fd *feed, taps []*tap) {
	if slices.Equal(fd.taps, taps) {
		return
	}
	if len(fd.taps) > 0 && fd.watcher == nil {
		fd.retry()
	}
	fd.taps, fd.wanted = taps, nil
	for _, t := range taps {
		fd.wanted = append(fd.wanted, t.publications...)
	}
	slices.Sort(fd.wanted)
	fd.wanted = slices.Compact(fd.wanted)
	f.settle(fd, 0)
	if fd.watcher != nil {
		_ = fd.watcher.SetPublications(fd.wanted) // a catalog has no name that it would refuse
	}
}

// settle brings a feed's taps in line with what it reads, or is about to.
func (f *feeds) settle(fd *feed, from catalog.LSN) {
	for i, t := range fd.taps {
		mixed := !slices.Equal(t.publications, fd.wanted) || fd.reading != nil && !slices.Equal(t.publications, fd.reading)
		if newcomer := t.feed != fd; newcomer || t.mixed != mixed {
			if newcomer {
				t.unplug()
			}
			t.feed, t.mixed = fd, mixed
			f.install(t)
		}
		if t.streaming || slices.ContainsFunc(t.publications, func(name string) bool { return !slices.Contains(fd.reading, name) }) {
			continue
		}
		t.streaming, t.told = true, ""
		t.owner.refuse(t.link, "")
		if i == 0 && from != 0 {
			t.log.Info("streaming; this costs the publisher a temporary slot, a walsender, and decoding each change a second time "+
				"(--stream off saves that)", "from", from)
		} else {
			t.log.Info("streaming, through the slot that another link has")
		}
	}
}

func (fd *feed) retry() {
	select {
	case fd.again <- struct{}{}:
	default:
	}
}

func (f *feeds) keepRunning(ctx context.Context, fd *feed) {
	for pause := firstPause; ; {
		began := time.Now()
		err := f.runOnce(ctx, fd)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		wait := pause
		if required := f.ended(fd, err); !required && errors.Is(err, replication.ErrNotAllowed) {
			wait = refusedPause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			pause = min(2*pause, longestPause)
			continue
		case <-fd.again:
			pause = firstPause
		}
		select { // every link may ask for that
		case <-ctx.Done():
			return
		case <-time.After(time.Until(began.Add(firstPause))):
		}
	}
}

// ended tells the taps why their feed does not run, and reports whether one requires it to.
func (f *feeds) ended(fd *feed, err error) (required bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fd.watcher, fd.reading = nil, nil
	refused := errors.Is(err, replication.ErrNotAllowed)
	for _, t := range fd.taps {
		on := t.owner.pair.Stream == config.StreamOn
		switch {
		case err.Error() == t.told:
		case refused && !on:
			t.log.Info("not streaming, so only the catalogs are watched; schemalag doctor says what the stream needs", "reason", err)
		default:
			t.log.Warn("the stream has stopped, and changes go unseen until it is back; the catalogs are still watched", "reason", err)
		}
		t.streaming, t.told, required = false, err.Error(), required || on
		if on && (refused || errors.Is(err, replication.ErrNoRoom)) {
			t.owner.refuse(t.link, t.told)
		}
	}
	return required
}

func (f *feeds) runOnce(ctx context.Context, fd *feed) error {
	watcher, err := f.newWatcher(fd)
	if err != nil {
		return err
	}
	return watcher.Run(ctx, func(o replication.Observation) {
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, t := range fd.taps {
			if t.id == o.List && (!o.Chosen || o.Commit.LSN >= t.since) {
				t.owner.add(observed{Observation: o, tap: t, revision: t.revision, at: time.Now()})
			}
		}
	})
}

func (f *feeds) newWatcher(fd *feed) (*replication.Watcher, error) {
	conn, err := f.dsn.Config()
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	fd.watcher, err = replication.NewWatcher(replication.Config{
		Conn: &conn.Config, Publications: fd.wanted, LocalOnly: fd.localOnly, Logger: f.log,
		OnRead: func(publications []string, from catalog.LSN) {
			f.mu.Lock()
			defer f.mu.Unlock()
			fd.reading = publications
			f.settle(fd, from)
		},
	})
	for _, t := range fd.taps {
		t.joined, t.since = 0, 0 // it begins at the present, and perhaps on another server
		f.install(t)
	}
	return fd.watcher, err
}
