package draft

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/registry"
)

// choice is the tables to draft, in the order of their names.
type choice struct {
	tables []*catalog.Table
	// sent has the columns of the tables that are published.
	sent map[catalog.Name]diff.Sent
	// note says why the tables are not those that replicate.
	note string
}

// choose returns the tables that the patterns name, or with no pattern those that replicate.
// A partition is left to its parent, since partitions come and go.
func choose(file catalog.File, snap *catalog.Snapshot, pair config.Pair, patterns []pattern.Pattern) (choice, error) {
	var c choice
	replicated, err := c.replicated(file, pair)
	if err != nil {
		return c, err
	}
	wanted := func(t *catalog.Table) bool { return replicated[t.Name] }
	if len(patterns) > 0 {
		wanted = func(t *catalog.Table) bool {
			return slices.ContainsFunc(patterns, func(p pattern.Pattern) bool { return p.Match(t.Name.Schema, t.Name.Name) })
		}
	} else if len(replicated) == 0 {
		wanted, c.note = (*catalog.Table).IsTable, "No table is published or subscribed to, so the draft has all of them."
	}
	for _, p := range patterns {
		if !slices.ContainsFunc(snap.Tables, func(t *catalog.Table) bool { return t.IsTable() && p.Match(t.Name.Schema, t.Name.Name) }) {
			return c, fmt.Errorf("%s has no table %s; views are not drafted", snap.Server, p)
		}
	}
	for _, t := range snap.Tables {
		covered := false
		for parent := snap.Table(t.PartitionOf); parent != nil && !covered; parent = snap.Table(parent.PartitionOf) {
			covered = wanted(parent)
		}
		if t.IsTable() && wanted(t) && !covered && pair.Filter.Admits(t.Name.Schema, t.Name.Name) {
			c.tables = append(c.tables, t)
		}
	}
	if len(c.tables) == 0 {
		return c, errors.New("there is no table to draft: the database has none, or --include and --exclude leave none")
	}
	return c, nil
}

// replicated returns what the publisher sends, or without one what the subscriber takes.
func (c *choice) replicated(file catalog.File, pair config.Pair) (map[catalog.Name]bool, error) {
	subscriptions, err := subscriptionsOf(file.Subscriber, pair.Subscription)
	if err != nil {
		return nil, err
	}
	names := map[catalog.Name]bool{}
	if file.Publisher == nil {
		for _, sub := range subscriptions {
			for _, t := range sub.Tables {
				names[rootOf(file.Subscriber, t.Name)] = true
			}
		}
		return names, nil
	}
	publications, err := publicationsOf(file.Publisher, pair.Publications, subscriptions)
	if err != nil {
		return nil, err
	}
	captured := registry.Capture(file.Publisher, publications, pattern.Filter{})
	for _, v := range captured.Versions {
		names[v.Subject] = true
	}
	for _, name := range captured.Locked {
		names[name] = true
	}
	c.sent = diff.Link{Pair: diff.Pair{Publisher: file.Publisher, Publications: publications}}.Sent()
	return names, nil
}

func rootOf(snap *catalog.Snapshot, name catalog.Name) catalog.Name {
	for t := snap.Table(name); t != nil; t = snap.Table(t.PartitionOf) {
		name = t.Name
	}
	return name
}

func subscriptionsOf(snap *catalog.Snapshot, only string) ([]*catalog.Subscription, error) {
	switch {
	case snap == nil:
		return nil, nil
	case only == "":
		return snap.Subscriptions, nil
	case snap.Subscription(only) == nil:
		return nil, fmt.Errorf("the subscriber has no subscription %q", only)
	}
	return []*catalog.Subscription{snap.Subscription(only)}, nil
}

// publicationsOf returns those that were named, or else those that are subscribed to, or else all.
func publicationsOf(snap *catalog.Snapshot, named []string, subscriptions []*catalog.Subscription) ([]string, error) {
	for _, name := range named {
		if snap.Publication(name) == nil {
			return nil, fmt.Errorf("the publisher has no publication %q", name)
		}
	}
	var subscribed, all []string
	for _, p := range snap.Publications {
		all = append(all, p.Name)
		if slices.ContainsFunc(subscriptions, func(s *catalog.Subscription) bool { return slices.Contains(s.Publications, p.Name) }) {
			subscribed = append(subscribed, p.Name)
		}
	}
	switch {
	case len(named) > 0:
		return named, nil
	case len(subscribed) > 0:
		return subscribed, nil
	}
	return all, nil
}
