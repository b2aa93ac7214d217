package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

type stateCmd struct {
	Show stateShowCmd `cmd:"" default:"1" help:"Say where the state is, how large, and which daemon has which pairs."`
	Move stateMoveCmd `cmd:"" help:"Copy the whole state from a folder to PostgreSQL, or back."`
}

type stateShowCmd struct{}

func (stateShowCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	state, done, err := a.openState(cfg)
	if err != nil {
		return err
	}
	defer done()
	result := report.State{Place: store.Of(cfg).String()}
	if state == nil {
		return a.print(result, false)
	}
	counts, err := state.Counts(a.ctx)
	if err != nil {
		return err
	}
	roster, err := state.Roster(a.ctx)
	if err != nil {
		return err
	}
	result.Tables = stateTables(counts)
	for _, offer := range roster.Offers {
		pairs := []string{}
		for pair, daemon := range roster.Division {
			if daemon == offer.Daemon {
				pairs = append(pairs, pair)
			}
		}
		slices.Sort(pairs)
		result.Daemons = append(result.Daemons, report.StateDaemon{Name: offer.Name, Pairs: pairs})
	}
	return a.print(result, false)
}

type stateMoveCmd struct {
	From string `placeholder:"DIR|DSN" help:"The folder or database that has the state (default: the configured one)."`
	To   string `placeholder:"DIR|DSN" help:"A folder or database that has none yet (default: the configured one)."`
}

func (*stateMoveCmd) Help() string {
	return "Stop the daemons first. Either all is copied or nothing, and the source stays as it is. " +
		"A DSN is a postgres:// URL, or has keywords such as dbname=; anything else is a folder."
}

func (c *stateMoveCmd) Run(a *app) error {
	if c.From == "" && c.To == "" {
		return hinted{errors.New("state move needs --to, --from or both"), "As in: schemalag state move --to postgres://schemalag@db3/schemalag"}
	}
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	from, fromErr := placeOf("--from", c.From, cfg)
	to, toErr := placeOf("--to", c.To, cfg)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	// A config that names the database already leaves only its folder as the other end.
	if folder := (store.Place{Dir: cfg.StateDir}); from.Shared() && from.String() == to.String() {
		if c.From == "" {
			from = folder
		} else if c.To == "" {
			to = folder
		}
	}
	counts, err := store.Move(a.ctx, from, to)
	switch {
	case errors.Is(err, store.ErrLocked):
		return hinted{err, "Stop it first: what it wrote during the move would be left behind."}
	case errors.Is(err, store.ErrOccupied):
		return hinted{err, "Two states are never merged. Choose a new folder or database, or remove the old state.db or the schema schemalag there."}
	case err != nil:
		return err
	}
	next := "Now remove state_dsn, --state-dsn or $SCHEMALAG_STATE_DSN, and name the new folder as state_dir."
	if to.Shared() {
		next = "Now name the database as state_dsn, --state-dsn or $SCHEMALAG_STATE_DSN, for the daemons and the commands."
	}
	next += " The source is unchanged, and the files of repair stay where they are."
	return a.print(report.State{Place: to.String(), From: from.String(), Tables: stateTables(counts), Next: next}, false)
}

// placeOf reads a flag's folder or database, and takes the configured place for none.
func placeOf(flag, text string, cfg *config.Config) (place store.Place, err error) {
	switch {
	case text == "":
		return store.Of(cfg), nil
	case strings.Contains(text, "://"), strings.Contains(text, "=") && !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "."):
		place.Database, err = dsn.Parse(text)
	default:
		place.Dir, err = filepath.Abs(text)
	}
	if err != nil {
		return place, fmt.Errorf("%s: %w", flag, err)
	}
	return place, nil
}

func stateTables(counts []store.Count) (tables []report.StateTable) {
	for _, c := range counts {
		tables = append(tables, report.StateTable{Name: c.Table, Rows: c.Rows})
	}
	return tables
}
