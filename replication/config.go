package replication

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
)

// Config says what a [Watcher] reads.
type Config struct {
	// Conn leads to the publisher's database. It must come from
	// [pgconn.ParseConfig], and is not changed.
	Conn *pgconn.Config
	// Publications holds the names as pg_publication has them, unquoted.
	Publications []string
	// LocalOnly leaves out changes that were themselves replicated, as a
	// subscription with origin = none does. Publishers before 16 send them anyway.
	LocalOnly bool
	// OnStart, if set, is called once a Run, when streaming has begun, on the
	// goroutine that delivers observations. Every transaction that commits after
	// the position is seen.
	OnStart func(from catalog.LSN)
	// OnRead, if set, is told which publications are read from now on: when
	// streaming begins, and when [Watcher.SetPublications] has taken effect. The
	// stream waits for it.
	OnRead func(publications []string, from catalog.LSN)
	// Logger may be nil.
	Logger *slog.Logger
	Limits Limits
}

// Limits bounds what a [Watcher] takes from the publisher. A zero field has its default.
type Limits struct {
	// MaxRetainedWAL is how many bytes of WAL the slot may hold back before the
	// watcher gives up with [ErrFellBehind]. The default is 1 GiB.
	MaxRetainedWAL int64
	// ReleaseWAL is after how many bytes of WAL the slot is moved on. The default
	// is a sixteenth of MaxRetainedWAL, and the most is a third.
	ReleaseWAL int64
	// ReleaseInterval is after how long the slot is moved on if less was
	// written. The default is 5 minutes.
	ReleaseInterval time.Duration
	// Reserve is how many slots and how many walsenders stay free for others,
	// beyond a walsender for each slot that is not in use. The default is 3.
	Reserve int
	// LockTimeout is the longest wait for a lock or an open transaction. The
	// default is 3 seconds.
	LockTimeout time.Duration
	// Timeout is how long either end may be silent before the other hangs up.
	// The default is 20 seconds, and the least is one. The publisher's state is
	// checked twenty times as often.
	Timeout time.Duration
}

// normalized returns a private copy of c with the defaults filled in.
func (c Config) normalized() (Config, error) {
	if c.Conn == nil {
		return c, errors.New("no connection is configured")
	}
	var err error
	if c.Publications, err = sortedPublications(c.Publications); err != nil {
		return c, err
	}
	c.Conn = c.Conn.Copy()
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))

	l := &c.Limits
	l.MaxRetainedWAL = cmp.Or(l.MaxRetainedWAL, 1<<30)
	l.ReleaseWAL = cmp.Or(l.ReleaseWAL, l.MaxRetainedWAL/16)
	l.ReleaseInterval = cmp.Or(l.ReleaseInterval, 5*time.Minute)
	l.Reserve = cmp.Or(l.Reserve, 3)
	l.LockTimeout = cmp.Or(l.LockTimeout, 3*time.Second)
	l.Timeout = cmp.Or(l.Timeout, 20*time.Second)
	return c, l.validate()
}

func sortedPublications(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, errors.New("no publication is named")
	}
	for _, name := range names {
		if name == "" || strings.ContainsRune(name, 0) {
			return nil, fmt.Errorf("%q cannot be the name of a publication", name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func (l Limits) validate() error {
	switch {
	case l.MaxRetainedWAL < 0 || l.ReleaseInterval < 0 || l.Reserve < 0:
		return errors.New("a limit is negative")
	case l.ReleaseWAL <= 0 || l.ReleaseWAL > l.MaxRetainedWAL/3:
		return fmt.Errorf("ReleaseWAL is %d, but must be from 1 to a third of MaxRetainedWAL (%d)", l.ReleaseWAL, l.MaxRetainedWAL)
	case l.LockTimeout < time.Millisecond: // the server would round it to 0, which is no limit
		return fmt.Errorf("LockTimeout is %s, but must be at least 1ms", l.LockTimeout)
	case l.Timeout < time.Second:
		return fmt.Errorf("the Timeout is %s, but must be at least 1s", l.Timeout)
	}
	return nil
}

// tick is how often the publisher hears from the watcher and is checked by it.
func (l Limits) tick() time.Duration { return l.Timeout / 20 }
