package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

// globals are the flags that every command takes.
type globals struct {
	Publisher    string   `group:"Links:" placeholder:"DSN" help:"The publisher's database, as a URL or keywords ($$SCHEMALAG_PUBLISHER)."`
	Subscriber   string   `group:"Links:" placeholder:"DSN" help:"The subscriber's database ($$SCHEMALAG_SUBSCRIBER)."`
	Config       string   `group:"Links:" placeholder:"FILE" env:"SCHEMALAG_CONFIG" help:"A YAML file that names many links."`
	Link         []string `group:"Links:" placeholder:"NAME" sep:"none" help:"Only the entry of this name under links in the config file. Repeatable."`
	Subscription string   `group:"Links:" placeholder:"NAME" help:"Only this subscription."`
	Publication  []string `group:"Links:" placeholder:"NAME" sep:"none" help:"What would be sent, where there is no subscription yet. Repeatable."`
	Include      []string `group:"Links:" placeholder:"PATTERN" sep:"none" help:"Only these tables, such as 'sales.*'. Repeatable."`
	Exclude      []string `group:"Links:" placeholder:"PATTERN" sep:"none" help:"Not these tables, such as '*_tmp'. Repeatable."`

	Contract        []string `group:"Contracts:" placeholder:"FILE" sep:"none" help:"A contract, or a folder of them, for check, watch and preflight. Repeatable."`
	ContractRole    string   `group:"Contracts:" placeholder:"ROLE" help:"The login that runs contracts' SQL ($$SCHEMALAG_CONTRACT_ROLE; its password is $$SCHEMALAG_CONTRACT_PASSWORD)."`
	ContractTimeout string   `group:"Contracts:" placeholder:"5s" help:"How long one statement of a contract may run."`
	ContractRows    string   `group:"Contracts:" placeholder:"10000" help:"How many recent rows stand for a table where not all are read."`

	Format   report.Format `placeholder:"text" help:"One of text, json, markdown, nagios, github and junit. repair also has sql."`
	Registry string        `placeholder:"DIR" help:"A registry of versions, with which check and watch compare the published tables ($$SCHEMALAG_REGISTRY)."`
	StateDir string        `placeholder:"DIR" help:"Where state is kept (default $$XDG_STATE_HOME/schemalag, or ~/.local/state/schemalag)."`
	StateDSN string        `name:"state-dsn" placeholder:"DSN" help:"A PostgreSQL database that keeps the state instead, which daemons can share ($$SCHEMALAG_STATE_DSN)."`
}

// load reads the settings, with a command's own flags added.
func (g *globals) load(flags config.Overrides) (*config.Config, error) {
	flags.Publisher, flags.Subscriber, flags.Links, flags.StateDir = g.Publisher, g.Subscriber, g.Link, g.StateDir
	flags.Subscription, flags.Publications, flags.Include, flags.Exclude = g.Subscription, g.Publication, g.Include, g.Exclude
	flags.StateDSN, flags.Registry, flags.Contracts = g.StateDSN, g.Registry, slices.Concat(flags.Contracts, g.Contract)
	flags.ContractRole, flags.ContractTimeout, flags.ContractRows = g.ContractRole, g.ContractTimeout, cmp.Or(flags.ContractRows, g.ContractRows)
	return config.Load(g.Config, os.Getenv, flags)
}

// loadLinks is load for commands that compare, and so need both sides.
func (g *globals) loadLinks(flags config.Overrides) (*config.Config, error) {
	cfg, err := g.load(flags)
	if err != nil {
		return nil, err
	}
	return cfg, needLinks(cfg)
}

var errNoDatabase = hinted{
	errors.New("no database was given"),
	"Pass --publisher DSN and --subscriber DSN, or --config FILE. schemalag demo needs neither.",
}

// pointToConfig gives errNoDatabase a better hint where there is a config file:
// one that was read and has no links, or the one of init, which was not named.
func (g *globals) pointToConfig(err error) error {
	if !errors.Is(err, errNoDatabase.error) {
		return err
	}
	if g.Config != "" {
		return hinted{err, g.Config + " has no links. Add one there, or pass --publisher DSN and --subscriber DSN."}
	}
	if _, statErr := os.Stat(defaultConfig); statErr == nil {
		return hinted{err, defaultConfig + " is read only if it is named: pass --config " + defaultConfig + ", or set SCHEMALAG_CONFIG."}
	}
	return err
}

func needLinks(cfg *config.Config) error {
	if len(cfg.Pairs) == 0 {
		return errNoDatabase
	}
	for _, pair := range cfg.Pairs {
		if pair.Publisher.IsZero() || pair.Subscriber.IsZero() {
			missing := "publisher"
			if pair.Subscriber.IsZero() {
				missing = "subscriber"
			}
			return hinted{
				fmt.Errorf("no %s was given for %s", missing, pair.Name),
				fmt.Sprintf("Pass --%s DSN. If someone else owns it, have them run schemalag snapshot --out FILE, and use schemalag diff FILE live.", missing),
			}
		}
	}
	return nil
}

// openState opens the state for a command that only reads it. Where there is
// none it creates nothing, and returns nil. done closes it either way.
func (a *app) openState(cfg *config.Config) (state *store.Store, done func(), err error) {
	state, err = store.Of(cfg).OpenExisting(a.ctx)
	if err != nil {
		if errors.Is(err, store.ErrNoState) {
			err = nil
		}
		return nil, func() {}, err
	}
	return state, func() { _ = state.Close() }, nil
}

// openForRepair opens the state, and makes sure of the folder: a repair's files
// go there also where PostgreSQL has the state.
func (a *app) openForRepair(cfg *config.Config) (*store.Store, error) {
	if err := store.MakeFolder(cfg.StateDir); err != nil {
		return nil, err
	}
	return store.Of(cfg).Open(a.ctx)
}

// acks returns the acks in a state that may be nil.
func (a *app) acks(state *store.Store) (incident.Acks, error) {
	if state == nil {
		return nil, nil
	}
	return state.Acks(a.ctx)
}

// storedAs returns the names under which the state knows a pair's databases: by
// its own, and by any other that has the same addresses.
func storedAs(pair config.Pair, known []store.Pair) []string {
	var names []string
	for _, k := range known {
		pub, sub := k.Publisher.Address+"/"+k.Publisher.Database, k.Subscriber.Address+"/"+k.Subscriber.Database
		samePub, sameSub := pub == pair.Publisher.Short(), sub == pair.Subscriber.Short()
		if k.Name == pair.Name || (samePub || sameSub) &&
			(samePub || pair.Publisher.IsZero() || k.Publisher == store.Origin{}) &&
			(sameSub || pair.Subscriber.IsZero() || k.Subscriber == store.Origin{}) {
			names = append(names, k.Name)
		}
	}
	return names
}
