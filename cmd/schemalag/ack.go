package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

const maxReason = 1000

var errNoFindings = hinted{errors.New("no daemon has recorded a finding, and no database was given"), errNoDatabase.hint}

type ackCmd struct {
	Findings []string `arg:"" optional:"" name:"finding" sep:"none" help:"A finding's whole id, or its object, such as public.orders.note."`
	All      bool     `help:"Accept every finding there is now, as a baseline."`
	Reason   string   `placeholder:"TEXT" help:"Why it is acceptable."`
	Expires  string   `default:"30d" help:"When the ack ends: a duration, a date such as 2030-01-31 (UTC), or never."`
	Remove   bool     `help:"Take the acks back."`
}

func (c *ackCmd) Help() string {
	return "An acknowledged finding does not alert, and counts for neither verdict nor exit code, until the ack expires or the " +
		"finding is reproduced or gets worse. With DSNs or a config the findings are those of a check made now; without, those of the daemon."
}

func (c *ackCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	switch {
	case err != nil:
		return err
	case c.All && len(c.Findings) > 0:
		return errors.New("name findings, or pass --all, but not both")
	case !c.All && len(c.Findings) == 0 && (c.Remove || c.Reason != ""):
		return errors.New("name a finding, or pass --all")
	case c.Remove || !c.All && len(c.Findings) == 0:
		return c.listOrRemove(a, cfg)
	}
	now := time.Now()
	expires, err := c.expiry(now)
	if err != nil {
		return err
	}
	if c.Reason = strings.TrimSpace(c.Reason); c.Reason == "" || len(c.Reason) > maxReason {
		return fmt.Errorf("an ack needs a --reason, of at most %d bytes", maxReason)
	}
	open := store.Of(cfg).Open
	if len(cfg.Pairs) == 0 {
		open = store.Of(cfg).OpenExisting
	}
	state, err := open(a.ctx)
	if errors.Is(err, store.ErrNoState) {
		return errNoFindings
	} else if err != nil {
		return err
	}
	defer func() { _ = state.Close() }()
	current, err := currentFindings(a, cfg, state, c.All)
	if err != nil {
		return err
	}
	var acks []incident.Ack
	for _, f := range current {
		acks = append(acks, incident.NewAck(f, c.Reason, who(), now, expires))
	}
	if acks, err = c.choose(acks, "no finding"); err != nil {
		return err
	}
	if err := state.AddAcks(a.ctx, acks...); err != nil {
		return err
	}
	return a.print(ackList(report.AcksAdded, acks), false)
}

func (c *ackCmd) listOrRemove(a *app, cfg *config.Config) error {
	state, done, err := a.openState(cfg)
	defer done()
	var acks []incident.Ack
	if state != nil {
		acks, err = state.ListAcks(a.ctx)
	}
	if err != nil {
		return err
	}
	if !c.Remove {
		now := time.Now()
		return a.print(ackList(report.AcksExisting, slices.DeleteFunc(acks, func(ack incident.Ack) bool { return ack.Expired(now) })), true)
	}
	if acks, err = c.choose(acks, "no ack"); err != nil {
		return err
	}
	var ids []diff.ID
	for _, ack := range acks {
		ids = append(ids, ack.Finding)
	}
	if len(ids) > 0 {
		if err := state.RemoveAcks(a.ctx, ids...); err != nil {
			return err
		}
	}
	return a.print(ackList(report.AcksRemoved, acks), false)
}

// choose keeps the acks that the arguments name. Each must name one at least.
func (c *ackCmd) choose(acks []incident.Ack, none string) ([]incident.Ack, error) {
	names := func(ack incident.Ack, arg string) bool {
		var object diff.Object
		return strings.EqualFold(arg, string(ack.Finding)) || object.UnmarshalText([]byte(arg)) == nil && object == ack.Object
	}
	for _, arg := range c.Findings {
		if !slices.ContainsFunc(acks, func(ack incident.Ack) bool { return names(ack, arg) }) {
			return nil, hinted{fmt.Errorf("%s has the id or object %q", none, arg), "Give the whole id, or the object with its schema. schemalag check shows the findings, and schemalag ack the acks."}
		}
	}
	return slices.DeleteFunc(acks, func(ack incident.Ack) bool {
		return !c.All && !slices.ContainsFunc(c.Findings, func(arg string) bool { return names(ack, arg) })
	}), nil
}

func (c *ackCmd) expiry(now time.Time) (time.Time, error) {
	if strings.EqualFold(c.Expires, "never") {
		return time.Time{}, nil
	}
	span, err := config.ParseDuration(c.Expires)
	at := now.Add(span)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if err != nil {
			at, err = time.Parse(layout, c.Expires)
		}
	}
	switch {
	case err != nil:
		return at, fmt.Errorf("--expires %q is not a duration such as 7d, a date such as 2030-01-31, or never", c.Expires)
	case !at.After(now):
		return at, fmt.Errorf("--expires %s is not in the future", c.Expires)
	}
	return at, nil
}

// currentFindings returns those that can be acknowledged.
func currentFindings(a *app, cfg *config.Config, state *store.Store, all bool) ([]diff.Finding, error) {
	var findings []diff.Finding
	if len(cfg.Pairs) == 0 {
		incidents, err := state.OpenIncidents(a.ctx)
		for _, in := range incidents {
			// A baseline must not silence an outage, though one may be named.
			if !all || !in.Blind {
				findings = append(findings, in.Finding)
			}
		}
		if err == nil && len(incidents) == 0 {
			err = errNoFindings
		}
		return findings, err
	}
	if err := needLinks(cfg); err != nil {
		return nil, err
	}
	for _, out := range monitor.RunContracts(a.ctx, monitor.Check(a.ctx, cfg.Pairs, state), state, false) {
		if len(out.Links) == 0 {
			return nil, hinted{errors.New(out.Findings[0].Message), "Nothing was acknowledged. --link NAME leaves the other links out."}
		}
		findings = append(findings, out.All()...)
	}
	return slices.DeleteFunc(findings, func(f diff.Finding) bool { return f.Impact == diff.Compatible }), nil
}

func who() string {
	name := ""
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	return cmp.Or(os.Getenv("SUDO_USER"), name, os.Getenv("USER"))
}

func ackList(action report.AckAction, acks []incident.Ack) report.Acks {
	list := report.Acks{Action: action}
	for _, ack := range acks {
		list.Acks = append(list.Acks, report.Acked{
			ID: ack.Finding, Link: ack.Link, Rule: ack.Rule, Object: ack.Object,
			Ack: report.Ack{Reason: ack.Reason, By: ack.By, Until: ack.Expires},
		})
	}
	return list
}
