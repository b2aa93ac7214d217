package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/preflight"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rollout"
	"github.com/schemalag/schemalag/internal/twin"
)

type preflightCmd struct {
	Both          string `arg:"" optional:"" name:"migration" help:"The migration for both sides: a file, a folder, or - for stdin."`
	PublisherDDL  string `name:"publisher-ddl" placeholder:"FILE" help:"The publisher's migration."`
	SubscriberDDL string `name:"subscriber-ddl" placeholder:"FILE" help:"The subscriber's migration."`

	From         string             `group:"Reading it:" placeholder:"VERSION" help:"Of a folder, begin with this migration."`
	After        string             `group:"Reading it:" placeholder:"VERSION" help:"Begin after this one, which production has."`
	To           string             `group:"Reading it:" placeholder:"VERSION" help:"End with this one."`
	Transactions migration.Grouping `group:"Reading it:" placeholder:"tool" help:"What commits together: as each file's tool has it, each statement, each file, or a single transaction."`
	Placeholder  map[string]string  `group:"Reading it:" placeholder:"NAME=VALUE" mapsep:"none" help:"The value of a placeholder of Flyway or goose. Repeatable."`

	Plan      string `placeholder:"DIR" help:"Where no order is safe, write a phased rollout there."`
	Force     bool   `help:"Replace a plan that is in that folder."`
	Sample    int    `default:"20" help:"How many real rows of each table the twin gets. With 0 it has made-up ones only."`
	Superuser bool   `help:"Run the migration as the twin's superuser, who can run programs on this machine."`

	Bundle         string `group:"Without access to the servers:" placeholder:"FILE" help:"What snapshot --bundle has written."`
	PublisherDump  string `group:"Without access to the servers:" placeholder:"FILE" help:"The publisher's pg_dump --schema-only."`
	SubscriberDump string `group:"Without access to the servers:" placeholder:"FILE" help:"The subscriber's."`

	ShowValues bool `help:"Leave sampled values in PostgreSQL's errors."`
	All        bool `help:"Fold nothing."`
}

func (c *preflightCmd) Help() string {
	return "PostgreSQL runs the migration on a throw-away twin of each link, and production is only read. " +
		"It needs server binaries on this machine."
}

func (c *preflightCmd) Validate() error {
	switch sides := c.PublisherDDL + c.SubscriberDDL; {
	case (c.Both == "") == (sides == ""):
		return errors.New("give one migration for both sides, or --publisher-ddl, --subscriber-ddl or both")
	case c.PublisherDDL == "-" && c.SubscriberDDL == "-":
		return errors.New("stdin can be read only once: give - alone to run it on both sides")
	case c.Sample < 0:
		return errors.New("--sample cannot be negative")
	case c.Force && c.Plan == "":
		return errors.New("--force is for --plan")
	}
	return nil
}

func (c *preflightCmd) Run(a *app) error {
	options := preflight.Options{Superuser: c.Superuser, Plan: c.Plan != "", ShowValues: c.ShowValues}
	notes, err := c.read(&options.Migration)
	switch pub, sub := options.Migration.Publisher, options.Migration.Subscriber; {
	case err != nil:
		return err
	case len(pub.Transactions)+len(sub.Transactions) > 0:
	case c.After != "" && len(pub.Gaps)+len(sub.Gaps) == 0:
		return a.print(report.Outcomes{Headline: "No statement comes after " + c.After + ", so there is nothing to judge"}, false)
	default:
		return hinted{errors.New("the migration has no statement, so there is nothing to judge"), strings.Join(notes, " ")}
	}
	if c.Plan != "" {
		if err := rollout.MayWrite(c.Plan, c.Force); err != nil {
			return hinted{err, "Choose another folder, or pass --force to replace a plan."}
		}
	}
	subjects, err := c.subjects(a)
	if err != nil {
		return err
	}
	if isTerminal(a.stderr) {
		options.Say = func(line string) { _, _ = fmt.Fprintln(a.stderr, ident.Printable(line)) }
	}
	result, err := preflight.Run(a.ctx, subjects, options)
	if err == nil && len(result.Rollouts) > 0 {
		result.Files, err = rollout.Write(c.Plan, result.Rollouts, c.Force)
	}
	if err != nil {
		return err
	}
	result.Planning, result.Check.Notes = options.Plan, append(notes, result.Check.Notes...)
	return a.print(result, c.All)
}

func (c *preflightCmd) read(m *rollout.Migration) (notes []string, err error) {
	read := func(path string) (script migration.Script) {
		if path != "" && err == nil {
			script, err = migration.Read(path, os.Stdin, migration.Options{
				Transactions: c.Transactions, From: c.From, After: c.After, To: c.To, Placeholders: c.Placeholder,
			})
			notes = append(notes, script.Notes...)
		}
		return script
	}
	if m.Publisher, m.Subscriber = read(cmp.Or(c.Both, c.PublisherDDL)), read(c.SubscriberDDL); c.Both != "" {
		m.Subscriber = m.Publisher
	}
	return notes, err
}

func (c *preflightCmd) subjects(a *app) (subjects []preflight.Subject, err error) {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return nil, err
	}
	if name := cmp.Or(c.Bundle, c.PublisherDump, c.SubscriberDump); name != "" {
		blueprint, err := readBlueprint(c.Bundle, c.PublisherDump, c.SubscriberDump, a.Subscription, a.Publication)
		pair := config.Pair{Name: cmp.Or(blueprint.Pair, name), Subscription: blueprint.Subscription, Publications: blueprint.Publications, Filter: cfg.Filter}
		pair.Contracts = cfg.Contracts
		if i := slices.IndexFunc(cfg.Pairs, func(p config.Pair) bool { return p.Name == blueprint.Pair }); i >= 0 {
			pair.Contracts = cfg.Pairs[i].Contracts
		}
		return []preflight.Subject{{Pair: pair, Blueprint: func(context.Context) (twin.Blueprint, error) { return blueprint, nil }}}, err
	}
	for _, pair := range cfg.Pairs {
		subjects = append(subjects, preflight.Subject{
			Pair: pair, Sample: c.Sample, Blueprint: func(ctx context.Context) (twin.Blueprint, error) { return twin.Draw(ctx, pair, c.Sample) },
		})
	}
	return subjects, needLinks(cfg)
}
