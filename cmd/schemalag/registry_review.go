package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/registry"
	"github.com/schemalag/schemalag/internal/report"
)

type reviewFlags struct {
	Source string `arg:"" default:"live" help:"live, a label, a snapshot file, a bundle, or a file of pg_dump --schema-only."`
	All    bool   `help:"Fold nothing."`
}

type (
	registryAddCmd   struct{ reviewFlags }
	registryCheckCmd struct{ reviewFlags }
)

func (c *registryAddCmd) Help() string {
	return "It reads the publisher alone: all of its publications, or those of --publication. If one version is refused, none is added."
}

func (c *registryAddCmd) Run(a *app) error   { return c.review(a, true) }
func (c *registryCheckCmd) Run(a *app) error { return c.review(a, false) }

func (c *reviewFlags) review(a *app, adding bool) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	r, err := openRegistry(cfg, adding)
	if err != nil {
		return err
	}
	pair, err := onePublisher(a, cfg)
	if err != nil {
		return err
	}
	snap, err := readPublisher(a, cfg, pair, c.Source)
	if err != nil {
		return err
	}
	if err := needPublications(snap, pair.Publications); err != nil {
		return err
	}
	verdicts := r.Review(registry.Capture(snap, pair.Publications, pair.Filter), pair.Filter)
	review := report.Review{Dir: r.Dir, Adding: adding, Damage: r.Damage()}
	for _, v := range verdicts {
		s := report.Reviewed{Verdict: v, File: r.Path(v.Subject, v.Number), Anchor: r.SettingsPath(v.Subject)}
		if len(v.Conflicts) > 0 {
			s.Anchor = r.Path(v.Subject, v.Conflicts[0].Against)
		}
		review.Subjects = append(review.Subjects, s)
	}
	for _, unused := range pair.Filter.Unmatched(func(yield func(string, string) bool) {
		_ = slices.ContainsFunc(verdicts, func(v registry.Verdict) bool { return !yield(v.Subject.Schema, v.Subject.Name) })
	}) {
		review.Notes = append(review.Notes, fmt.Sprintf("The include pattern %s matches no subject.", unused))
	}
	if adding && review.Passes() {
		if err := r.Add(verdicts); err != nil {
			return err
		}
		review.Written = true
	}
	return a.print(review, c.All)
}

// onePublisher returns the publisher that all links share, with no subscriber.
func onePublisher(a *app, cfg *config.Config) (config.Pair, error) {
	if len(cfg.Pairs) == 0 {
		return config.Pair{Publications: a.Publication, Filter: cfg.Filter}, nil
	}
	pair := cfg.Pairs[0]
	if slices.ContainsFunc(cfg.Pairs, func(p config.Pair) bool { return p.Publisher.String() != pair.Publisher.String() }) {
		return pair, hinted{errors.New("a registry is of one publisher, and the config has several"), "Choose one with --link NAME."}
	}
	if pair.Subscriber = (dsn.DSN{}); len(cfg.Pairs) > 1 {
		pair.Publications, pair.Filter = a.Publication, cfg.Filter
	}
	return pair, nil
}

// needPublications keeps a wrong database or name from making every subject look gone.
func needPublications(snap *catalog.Snapshot, named []string) error {
	if len(snap.Publications) == 0 {
		return hinted{errors.New("the database has no publication"), "A subject is a published table. Check that this is the publisher, and its database."}
	}
	for _, name := range named {
		if snap.Publication(name) == nil {
			return fmt.Errorf("the publisher has no publication %s", ident.Quote(name))
		}
	}
	return nil
}
