package demo

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/repair/apply"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/sandbox"
	"github.com/schemalag/schemalag/internal/store"
)

// withState opens the daemon's state, as a command beside it does.
func (s *story) withState(ctx context.Context, work func(*store.Store) error) error {
	state, err := store.Open(ctx, s.daemon.config.StateDir)
	if err != nil {
		return err
	}
	return errors.Join(work(state), state.Close())
}

func (s *story) repair(ctx context.Context) (string, error) {
	owner, err := config.Load("", func(string) string { return "" }, config.Overrides{
		Publisher: s.pair.pub.DSN(shop, monitorRole), Subscriber: s.pair.sub.DSN(shop, sandbox.Superuser), StateDir: s.daemon.config.StateDir,
	})
	if err != nil {
		return "", err
	}
	s.say("This takes a role that may alter the subscriber's table. The daemon never repairs.")
	err = s.withState(ctx, func(state *store.Store) error {
		var log []string
		result, err := apply.Run(ctx, apply.Target{Pairs: owner.Pairs, State: state, StateDir: owner.StateDir}, apply.Options{
			LockTimeout: time.Second, Retries: 8, Patience: patience, Say: func(line string) { log = append(log, line) },
		})
		if err != nil {
			return errors.Join(err, errors.New(strings.Join(log, "\n")))
		}
		return s.show("repair --apply --yes", result, report.OK)
	})
	if err == nil {
		err = s.pair.sub.await(ctx, "the order to arrive", readSQL, written)
	}
	if err != nil {
		return "", err
	}
	s.say("The subscription goes on, and the order arrives:")
	s.say("%s=# %s\n%s", s.pair.sub.name, readSQL, written)
	return "The repair let the row arrive.", nil
}

func (s *story) verify(ctx context.Context) (string, error) {
	// If the proof comes at once, Slack is spared the message before it.
	for verified := false; !verified; {
		post, err := s.daemon.message(ctx, drifted)
		if err != nil {
			return "", err
		}
		if verified = strings.Contains(post.Text, incident.ProvenByOrigin.Words()); verified {
			s.slack("The row is the one that the failed transaction wrote, so the incident closes:", post)
		} else {
			s.slack("Slack hears that the catalogs agree, and no more than that:", post)
		}
	}
	err := s.withState(ctx, func(state *store.Store) error {
		all, err := monitor.Verify(ctx, monitor.Check(ctx, s.daemon.config.Pairs, state)[0], state, monitor.ProofOptions{Wait: patience})
		if err != nil {
			return err
		}
		return s.show("verify", report.Verifications(all), report.OK)
	})
	return "The transaction that failed was proven by its commit origin, and Slack was told.", err
}
