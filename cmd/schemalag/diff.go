package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dump"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

const liveSource = "live"

type diffCmd struct {
	From string `arg:"" help:"live, a label, or a file: a snapshot, a bundle, or the output of pg_dump --schema-only."`
	To   string `arg:"" optional:"" help:"The same. The default is live; with no DSN, a file is judged alone."`
	All  bool   `help:"Show harmless differences and acknowledged findings too, and fold nothing."`
}

func (c *diffCmd) Help() string {
	return `Lists what changed on each side that both sources have, and judges the link as it is in TO. A side that TO lacks is taken from FROM.

  schemalag diff before-v42                   what a migration changed, and what that will do
  schemalag diff theirs.json live             your publisher against their subscriber
  schemalag diff publisher.json theirs.json   the same, offline
  schemalag diff pub.sql sub.sql              two dumps; publisher:FILE or subscriber:FILE says which side one is of`
}

func (c *diffCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	state, done, err := a.openState(cfg)
	if err != nil {
		return err
	}
	defer done()
	pairs, alone := cfg.Pairs, len(cfg.Pairs) == 0 && c.To == ""
	if len(pairs) == 0 {
		pairs = []config.Pair{{Name: c.From, Subscription: a.Subscription, Publications: a.Publication, Filter: cfg.Filter}}
		c.To = cmp.Or(c.To, c.From)
	}
	c.To = cmp.Or(c.To, liveSource)
	var outcomes []monitor.Outcome
	var changes []report.Changes
	var dumped bool
	for _, pair := range pairs {
		s := sources{app: a, state: state, pair: pair, alone: len(pairs) == 1}
		if c.From == liveSource || c.To == liveSource {
			if err := s.takeLive(); err != nil {
				return err
			}
		}
		from, err := s.find(c.From)
		if err != nil {
			return err
		}
		// A label alone asks what has changed since, which takes the servers.
		if alone && s.labelled {
			return hinted{errNoDatabase.error, "Pass the DSNs to compare the label with live. To judge it as it was saved, name it twice."}
		}
		if alone && from.dump != nil {
			return hinted{fmt.Errorf("%s is a dump of one side", from.dump.Name), "Name the other side's dump or snapshot file too, or pass its DSN."}
		}
		to := from
		if c.To != c.From || from.dump != nil {
			if to, err = s.find(c.To); err != nil {
				return err
			}
		}
		restored, err := s.restore(&from, &to)
		if err != nil {
			return err
		}
		if c.To != c.From {
			changes = append(changes, c.changes(pair, from, to)...)
		}
		judged := catalog.File{Publisher: cmp.Or(to.Publisher, from.Publisher), Subscriber: cmp.Or(to.Subscriber, from.Subscriber)}
		var present *store.Store // what the daemon has seen says nothing of a saved moment
		if c.To == liveSource {
			present = state
		}
		var out monitor.Outcome
		if dumped = restored.File != (catalog.File{}); dumped {
			out = restored.Judge(a.ctx, pair, judged, from.File)
		} else {
			out = monitor.Judge(a.ctx, pair, present, judged, from.File)
		}
		out.Notes = append(out.Notes, s.warnings...)
		outcomes = append(outcomes, out)
	}
	acks, err := a.acks(state)
	if err != nil {
		return err
	}
	if dumped {
		acks = nil // They are for findings on real servers.
	}
	r := monitor.Report(outcomes, acks, time.Now())
	if r.Changes = changes; c.To != liveSource {
		for _, out := range outcomes {
			for _, snap := range sides(out.File) {
				if !snap.TakenAt.IsZero() && (r.SavedAt.IsZero() || snap.TakenAt.Before(r.SavedAt)) {
					r.SavedAt = snap.TakenAt
				}
			}
		}
	}
	return a.print(r, c.All)
}

// changes also lends each source the expression texts that the other has.
func (c *diffCmd) changes(pair config.Pair, from, to source) []report.Changes {
	var all []report.Changes
	for side, after := range sides(to.File) {
		if before := snapshotOf(from.File, side); before != nil {
			before.Recall(after)
			after.Recall(before)
			changes := history.Changes(before, after, pair.Filter)
			if from.dump != nil || to.dump != nil {
				changes = dump.Shown(changes)
			}
			all = append(all, report.Changes{Pair: pair.Name, Side: side, From: c.From, To: c.To, Changes: changes})
		}
	}
	return all
}

// sources finds the snapshots of one pair by the names that diff takes.
type sources struct {
	*app
	state *store.Store
	pair  config.Pair
	// alone is set where there is no other pair, so that a file can only be this one's.
	alone    bool
	live     catalog.File
	warnings []string
	// labelled is set once a source has turned out to be a label.
	labelled bool
}

// takeLive comes first, as the servers' identity finds their labels under any address.
func (s *sources) takeLive() (err error) {
	if s.pair.Publisher.IsZero() && s.pair.Subscriber.IsZero() {
		return errNoDatabase
	}
	s.live, s.warnings, err = monitor.Take(s.ctx, s.pair)
	return err
}

// open is find for a command that takes no dump.
func (s *sources) open(name string) (catalog.File, error) {
	found, err := s.find(name)
	if found.dump != nil {
		err = hinted{fmt.Errorf("%s is SQL, and not a snapshot file", found.dump.Name), "schemalag snapshot --out FILE writes one."}
	}
	return found.File, err
}

func (s *sources) find(name string) (source, error) {
	if name == liveSource {
		return source{File: s.live}, nil
	}
	if secrets.MatchString(name) {
		return source{}, hinted{errors.New("a source is live, a label or a file, not a DSN"), "Pass DSNs with --publisher and --subscriber."}
	}
	side, path := cutSide(name)
	if side == "" && !strings.Contains(name, "/") {
		file, err := s.label(name)
		if !errors.Is(err, store.ErrNotFound) {
			return source{File: file}, err
		}
		if _, statErr := os.Stat(name); statErr != nil {
			return source{}, hinted{fmt.Errorf("%w, and there is no file of that name", err), "schemalag history lists the labels."}
		}
	}
	if !s.alone {
		return source{}, errOneLink
	}
	return readSource(side, path)
}

func (s *sources) label(name string) (catalog.File, error) {
	if s.state == nil {
		return catalog.File{}, fmt.Errorf("the label %q was %w", name, store.ErrNotFound)
	}
	candidates := []store.Pair{{}} // with no DSN, any one pair's label will do
	if !s.pair.Publisher.IsZero() || !s.pair.Subscriber.IsZero() {
		known, err := s.state.Pairs(s.ctx)
		if err != nil {
			return catalog.File{}, err
		}
		candidates = []store.Pair{{Name: s.pair.Name, Publisher: originOf(s.live.Publisher), Subscriber: originOf(s.live.Subscriber)}}
		for _, other := range storedAs(s.pair, known) {
			candidates = append(candidates, store.Pair{Name: other})
		}
	}
	var label store.Label
	var err error
	for _, of := range candidates {
		if label, err = s.state.FindLabel(s.ctx, name, of); err == nil {
			s.labelled = true
			return s.state.LoadLabel(s.ctx, label)
		}
	}
	return catalog.File{}, err
}

func originOf(snap *catalog.Snapshot) store.Origin {
	if snap == nil {
		return store.Origin{}
	}
	return store.OriginOf(snap.Server)
}
