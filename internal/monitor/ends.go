package monitor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dsn"
)

// ends are the two servers of a pair.
type ends struct{ pub, sub *server }

func newEnds(publisher, subscriber dsn.DSN) ends {
	return ends{&server{side: diff.Publisher, dsn: publisher}, &server{side: diff.Subscriber, dsn: subscriber}}
}

// given returns the servers that have a DSN.
func (e ends) given() []*server {
	var servers []*server
	for _, s := range []*server{e.pub, e.sub} {
		if !s.dsn.IsZero() {
			servers = append(servers, s)
		}
	}
	return servers
}

// unread returns the error of the first server that has failed.
func (e ends) unread() error {
	for _, s := range e.given() {
		if s.err != nil {
			return fmt.Errorf("the %s could not be read: %w", s.side, s.err)
		}
	}
	return nil
}

// each works on both servers at once, and reports whether both succeeded.
func (e ends) each(work func(*server) error) bool {
	var wg sync.WaitGroup
	for _, s := range e.given() {
		wg.Go(func() {
			defer func() {
				if r := recover(); r != nil {
					s.close()
					s.err = internalError(r)
				}
			}()
			s.err = work(s)
		})
	}
	wg.Wait()
	return e.pub.err == nil && e.sub.err == nil
}

// together runs work that needs both connections; a shared publisher's it has to
// borrow. After an error neither is kept, as it may be in the middle of something.
func (e ends) together(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := errors.Join(e.pub.connect(ctx), e.sub.connect(ctx))
	if err == nil {
		err = work(ctx)
	}
	if err != nil {
		e.close()
	}
	return err
}

// internalError stands for a panic, which would otherwise end the watch of every
// pair, with the exit code of reproduced trouble.
func internalError(r any) error {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, "runtime.") {
		frame, more = frames.Next()
	}
	return fmt.Errorf("internal error in %s, line %d: %v", path.Base(frame.Function), frame.Line, r)
}

// read takes both snapshots at as nearly one moment as can be.
func (e ends) read(ctx context.Context) bool {
	return e.each(func(s *server) error {
		if s.shared != nil {
			return s.probe(ctx)
		}
		return s.connect(ctx)
	}) && e.each(func(s *server) error { return s.reread(ctx) })
}

func (e ends) close() {
	e.pub.close()
	e.sub.close()
}
