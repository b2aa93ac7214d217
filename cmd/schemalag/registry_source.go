package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/twin"
)

// readPublisher returns the publisher's snapshot from live, a file or a label.
func readPublisher(a *app, cfg *config.Config, pair config.Pair, source string) (snap *catalog.Snapshot, err error) {
	var file catalog.File
	switch info, statErr := os.Stat(source); {
	case source == liveSource && pair.Publisher.IsZero():
		err = hinted{errors.New("no publisher was given"), "Pass --publisher DSN, or name a snapshot file or a dump."}
	case source == liveSource:
		file, _, err = monitor.Take(a.ctx, pair) // what a lock hides is open, subject by subject
	case statErr == nil && !info.IsDir():
		var text string
		if text, err = readSchema(source, maxSnapshotFile); err == nil && !isJSON(text) {
			return restorePublisher(a, twin.Dump{Name: source, Text: text})
		} else if err == nil {
			file, err = decodeSnapshot(source, text)
		}
	default:
		s := sources{app: a, pair: pair, alone: true}
		var done func()
		s.state, done, err = a.openState(cfg)
		defer done()
		if err == nil {
			file, err = s.open(source)
		}
	}
	if err == nil && file.Publisher == nil {
		err = fmt.Errorf("%s has no snapshot of a publisher", source)
	}
	return file.Publisher, err
}

// restorePublisher has a twin read a dump. Part of a schema would pass for a
// change, so it takes all of it or none.
func restorePublisher(a *app, dump twin.Dump) (snap *catalog.Snapshot, err error) {
	blueprint, err := twin.FromDumps(dump, dump, "", nil)
	if err != nil {
		return nil, err
	}
	t, err := twin.Build(a.ctx, blueprint, twin.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	for _, doubt := range t.Doubts() {
		if !slices.ContainsFunc(blueprint.Links, func(l twin.Link) bool { return doubt.Object == diff.Object{Name: l.Name} }) {
			return nil, hinted{
				fmt.Errorf("%s could not be restored in full. %s", dump.Name, doubt.Reason),
				"Load it into a database of your own, and pass that with --publisher.",
			}
		}
	}
	every := func(catalog.Name) bool { return true }
	stage, err := t.Deal(a.ctx, twin.Rows{NoMadeUp: every, NoSample: every})
	if err != nil {
		return nil, err
	}
	file, _, err := monitor.Take(a.ctx, config.Pair{Publisher: stage.Pair().Publisher})
	return file.Publisher, err
}
