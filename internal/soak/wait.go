package main

import (
	"context"
	"fmt"
	"time"
)

// patience bounds each wait. It is above the longest that the daemon may take
// by its own limits: 140 s for a snapshot that gets no answer.
const patience = 3 * time.Minute

// await asks until the answer is yes. An error is a no, as servers come and go.
func await(ctx context.Context, what string, done func(context.Context) (bool, error)) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for bounded.Err() == nil {
		ok, err := done(bounded)
		if ok && err == nil {
			return nil
		}
		if bounded.Err() == nil {
			last = err
		}
		pause(bounded, 100*time.Millisecond)
	}
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
	case last != nil:
		return fmt.Errorf("waited %s for %s: %w", patience, what, last)
	}
	return fmt.Errorf("waited %s for %s", patience, what)
}

// until is [await] for a question that cannot fail.
func until(ctx context.Context, what string, done func() bool) error {
	return await(ctx, what, func(context.Context) (bool, error) { return done(), nil })
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// step is one thing that a run does.
type step = func(context.Context) error

// inTurn runs the steps as far as the first that fails.
func inTurn(ctx context.Context, steps ...step) error {
	for _, do := range steps {
		if err := do(ctx); err != nil {
			return err
		}
	}
	return nil
}
