package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/registry"
	"github.com/schemalag/schemalag/internal/report"
)

const defaultRegistry = "schemalag-registry"

type registryCmd struct {
	Add   registryAddCmd   `cmd:"" help:"Register a version of each published table that has changed, if its mode allows."`
	Check registryCheckCmd `cmd:"" help:"Judge the published tables against their versions, and write nothing."`
	List  registryListCmd  `cmd:"" help:"List the subjects, or the versions of some."`
	Mode  registryModeCmd  `cmd:"" help:"Set the compatibility mode of some subjects, or the default."`
}

type registryListCmd struct {
	Subjects []string `arg:"" optional:"" name:"subject" sep:"none" help:"A table or a pattern, whose versions are shown too."`
}

func (c *registryListCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	r, err := openRegistry(cfg, false)
	if err != nil {
		return err
	}
	list := report.Subjects{Dir: r.Dir, Default: r.Default, Subjects: r.Subjects, Versions: len(c.Subjects) > 0, Damage: r.Damage()}
	if list.Versions {
		if list.Subjects, err = chooseSubjects(r, c.Subjects); err != nil {
			return err
		}
	}
	list.Subjects = slices.DeleteFunc(list.Subjects, func(s *registry.Subject) bool { return !cfg.Filter.Admits(s.Name.Schema, s.Name.Name) })
	return a.print(list, false)
}

type registryModeCmd struct {
	Mode     registry.Mode `arg:"" help:"BACKWARD, FORWARD or FULL, each also with _TRANSITIVE, or NONE."`
	Subjects []string      `arg:"" optional:"" name:"subject" sep:"none" help:"A table or a pattern. With none, the default is set."`
	Unshared *bool         `negatable:"" help:"Mark the subjects as read by no other team, which NONE needs."`
}

func (c *registryModeCmd) Help() string {
	return `The modes are:

  BACKWARD   a subscriber on the new version applies what the last one sends; subscribers upgrade first
  FORWARD    a subscriber on the last version applies what the new one sends; the publisher upgrades first
  FULL       both
  NONE       no promise

A _TRANSITIVE mode holds against all earlier versions, for backlogs and slow subscribers.`
}

func (c *registryModeCmd) Run(a *app) error {
	switch {
	case len(c.Subjects) == 0 && c.Unshared != nil:
		return errors.New("--unshared is said of subjects, so name them")
	case len(c.Subjects) == 0 && len(a.Include)+len(a.Exclude) > 0:
		return errors.New("name the subjects after the mode, not with --include or --exclude")
	}
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	r, err := openRegistry(cfg, len(c.Subjects) == 0)
	if err != nil {
		return err
	}
	done, err := c.set(r)
	if err != nil {
		return err
	}
	if r, err = openRegistry(cfg, false); err != nil {
		return err
	}
	list := report.Subjects{Dir: r.Dir, Default: r.Default, Done: done, Damage: r.Damage()}
	if list.Subjects, err = chooseSubjects(r, c.Subjects); err != nil {
		return err
	}
	return a.print(list, false)
}

func (c *registryModeCmd) set(r *registry.Registry) (done string, err error) {
	if len(c.Subjects) == 0 {
		return fmt.Sprintf("The default mode is now %s", c.Mode), r.SetDefault(c.Mode)
	}
	subjects, err := chooseSubjects(r, c.Subjects)
	if err != nil {
		return "", err
	}
	for _, s := range subjects {
		if err := r.Set(s.Name, c.Mode, c.Unshared); err != nil {
			return "", err
		}
	}
	if len(subjects) == 1 {
		return fmt.Sprintf("The mode of %s is now %s", subjects[0].Name, c.Mode), nil
	}
	return fmt.Sprintf("The mode of %d subjects is now %s", len(subjects), c.Mode), nil
}

// chooseSubjects returns those that the patterns match, each of which has to match one.
func chooseSubjects(r *registry.Registry, patterns []string) ([]*registry.Subject, error) {
	filter, err := pattern.NewFilter(patterns, nil)
	if err != nil {
		return nil, err
	}
	unmatched := filter.Unmatched(func(yield func(string, string) bool) {
		_ = slices.ContainsFunc(r.Subjects, func(s *registry.Subject) bool { return !yield(s.Name.Schema, s.Name.Name) })
	})
	if len(unmatched) > 0 {
		return nil, hinted{
			fmt.Errorf("no subject in %s that can be read matches %s", r.Dir, unmatched[0]),
			"schemalag registry list shows the subjects and any damage. schemalag registry add registers a table.",
		}
	}
	return slices.DeleteFunc(slices.Clone(r.Subjects), func(s *registry.Subject) bool { return !filter.Admits(s.Name.Schema, s.Name.Name) }), nil
}

// openRegistry reads the one registry that the settings name.
func openRegistry(cfg *config.Config, mayCreate bool) (*registry.Registry, error) {
	dir := cfg.Registry
	for i, pair := range cfg.Pairs {
		if i > 0 && pair.Registry != dir {
			return nil, hinted{errors.New("the config's links do not share one registry"), "Choose one with --link NAME."}
		}
		dir = pair.Registry
	}
	// Annotations take paths within the repository, and people prefer them.
	if here, err := os.Getwd(); err == nil {
		if within, err := filepath.Rel(here, dir); err == nil && filepath.IsLocal(within) {
			dir = within
		}
	}
	r, err := registry.Load(cmp.Or(dir, defaultRegistry))
	switch {
	case !errors.Is(err, registry.ErrNoRegistry):
		return r, err
	case mayCreate:
		return r, nil
	}
	return nil, hinted{err, "Name its folder with --registry DIR, or start one with schemalag registry add."}
}
