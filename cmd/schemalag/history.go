package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/internal/store"
)

type historyCmd struct {
	Since string `placeholder:"7d" help:"Only what is at most this old."`
	Limit int    `default:"20" help:"At most this many entries, or 0 for all."`
	All   bool   `help:"List every change, and fold nothing."`
}

func (c *historyCmd) Help() string {
	return "The history has a snapshot for each change that watch has seen, and each one that snapshot has labelled. " +
		"Each change is classed as added, removed, renamed, retyped, changed in meaning or other. " +
		"The questions that signatures have raised are listed too. It reads no server."
}

func (c *historyCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	if c.Limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	var oldest time.Time
	if c.Since != "" {
		age, err := config.ParseDuration(c.Since)
		if err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		oldest = time.Now().Add(-age)
	}
	state, done, err := a.openState(cfg)
	if err != nil {
		return err
	}
	defer done()
	if state == nil {
		return a.print(report.History{}, c.All)
	}
	list, err := c.list(a.ctx, cfg, state, oldest)
	if err != nil {
		return err
	}
	return a.print(list, c.All)
}

// list returns the entries from oldest on, newest first.
func (c *historyCmd) list(ctx context.Context, cfg *config.Config, state *store.Store, oldest time.Time) (report.History, error) {
	entries, filters, err := c.entries(ctx, cfg, state)
	if err != nil {
		return nil, err
	}
	var list report.History
	loaded := map[store.EntryID]*catalog.Snapshot{}
	for i, entry := range slices.Backward(entries) {
		if entry.TakenAt.Before(oldest) || c.Limit > 0 && len(list) == c.Limit {
			break
		}
		item := report.Entry{
			Time: entry.TakenAt, LSN: entry.LSN, Pair: entry.Pair, Side: entry.Side, Label: entry.Label,
			Address: entry.Origin.Address + "/" + entry.Origin.Database,
		}
		before, ok := previous(entries[:i], entry)
		if item.First = !ok; ok && before.Digest != entry.Digest {
			for _, id := range []store.EntryID{before.ID, entry.ID} {
				if loaded[id] == nil {
					if loaded[id], err = state.Load(ctx, id); err != nil {
						return nil, err
					}
				}
			}
			item.Changes = history.Changes(loaded[before.ID], loaded[entry.ID], filters[entry.Pair])
		}
		delete(loaded, entry.ID)
		if item.First || item.Label != "" || len(item.Changes) > 0 {
			list = append(list, item)
		}
	}
	for pair, filter := range filters {
		questions, err := state.Signatures(pair).Questions(ctx, oldest)
		if err != nil {
			return nil, err
		}
		list = append(list, questionEntries(pair, filter, questions, entries)...)
	}
	slices.SortStableFunc(list, func(x, y report.Entry) int { return cmp.Or(y.Time.Compare(x.Time), cmp.Compare(x.Pair, y.Pair)) })
	if c.Limit > 0 {
		list = list[:min(len(list), c.Limit)]
	}
	return list, nil
}

// questionEntries makes one entry of the questions that were asked together.
func questionEntries(pair string, filter pattern.Filter, questions []signature.Question, snapshots []store.Entry) (list report.History) {
	var origin store.Origin
	for _, e := range snapshots {
		if e.Pair == pair && e.Side == diff.Publisher {
			origin = e.Origin
		}
	}
	for _, q := range questions {
		if !filter.Admits(q.Object.Schema, q.Object.Name) {
			continue
		}
		if len(list) == 0 || !list[len(list)-1].Time.Equal(q.At) {
			list = append(list, report.Entry{Time: q.At, Pair: pair, Side: diff.Publisher, Address: origin.Address + "/" + origin.Database, Questions: true})
		}
		last := &list[len(list)-1]
		last.Changes = append(last.Changes, q.Change())
	}
	return list
}

// entries returns those of the configured pairs, or of all if none is, oldest first.
func (c *historyCmd) entries(ctx context.Context, cfg *config.Config, state *store.Store) ([]store.Entry, map[string]pattern.Filter, error) {
	known, err := state.Pairs(ctx)
	if err != nil {
		return nil, nil, err
	}
	filters := map[string]pattern.Filter{}
	for _, pair := range cfg.Pairs {
		for _, name := range storedAs(pair, known) {
			filters[name] = pair.Filter
		}
	}
	var entries []store.Entry
	for _, pair := range known {
		if len(cfg.Pairs) == 0 {
			filters[pair.Name] = cfg.Filter
		}
		if _, chosen := filters[pair.Name]; chosen {
			own, err := state.Entries(ctx, pair.Name)
			if err != nil {
				return nil, nil, err
			}
			entries = append(entries, own...)
		}
	}
	slices.SortStableFunc(entries, func(x, y store.Entry) int { return x.TakenAt.Compare(y.TakenAt) })
	return entries, filters, nil
}

// previous returns the latest of the earlier entries that is of the same database.
func previous(earlier []store.Entry, entry store.Entry) (store.Entry, bool) {
	for _, e := range slices.Backward(earlier) {
		if e.Side == entry.Side && (e.Pair == entry.Pair || e.Origin == entry.Origin) {
			return e, true
		}
	}
	return store.Entry{}, false
}
