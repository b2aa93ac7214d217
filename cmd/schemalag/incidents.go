package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
	"github.com/schemalag/schemalag/internal/report"
)

type incidentsCmd struct {
	List    incidentsListCmd    `cmd:"" default:"withargs" help:"List the incidents that wait for a repair or a proof."`
	Show    incidentsShowCmd    `cmd:"" help:"Print an incident's Schema Drift Failure Record."`
	Contain incidentsContainCmd `cmd:"" help:"Record what was done to limit the harm. The incident stands."`
	Close   incidentsCloseCmd   `cmd:"" help:"Close incidents without a proof, for a reason."`
}

func (c *incidentsCmd) Help() string {
	return "With DSNs or a config, the links are checked first, and only their incidents count. Without, all that are on record do. " +
		"An incident is named by its id or its finding's, by the start of either, or by its object."
}

type incidentsListCmd struct {
	All bool `help:"List those that are closed or no longer watched too."`
}

func (c *incidentsListCmd) Run(a *app) error {
	d, err := a.openDocket()
	if err != nil {
		return err
	}
	defer d.close()
	acks, err := a.acks(d.state)
	if err != nil {
		return err
	}
	if !c.All {
		d.incidents = slices.DeleteFunc(d.incidents, final)
	}
	return a.print(report.Incidents{Action: report.IncidentsListed, Incidents: d.incidents, Acks: acks, Time: time.Now()}, c.All)
}

type incidentsShowCmd struct {
	Incident string `arg:"" optional:"" help:"The incident, unless there is just one. With DSNs, also a table or column that has none."`
}

func (c *incidentsShowCmd) Run(a *app) error {
	d, err := a.openDocket()
	if err != nil {
		return err
	}
	defer d.close()
	found, err := d.find(c.Incident)
	if errors.Is(err, errNoIncident) {
		if harmless, ok := d.harmless(c.Incident); ok {
			return a.print(report.Record(harmless), true)
		}
	}
	if err != nil {
		return err
	}
	in, events, err := d.state.Incident(a.ctx, found.ID)
	if err != nil {
		return err
	}
	return a.print(report.Record(record.Of(&in, events, d.incidents)), true)
}

// chosen are the incidents that a command changes.
type chosen struct {
	Incidents []string `arg:"" optional:"" name:"incident" sep:"none" help:"An incident's id, the start of that, or its object."`
	All       bool     `help:"Every incident that this can be done to."`
}

// change does something to the chosen incidents, of those that fit, and prints them.
func (c chosen) change(a *app, action report.IncidentAction, fits func(incident.Incident) bool, do func(*docket, []incident.ID) error) error {
	blank := func(name string) bool { return strings.TrimSpace(name) == "" }
	switch {
	case c.All && len(c.Incidents) > 0:
		return errors.New("name incidents, or pass --all, but not both")
	case !c.All && len(c.Incidents) == 0, slices.ContainsFunc(c.Incidents, blank):
		return hinted{errors.New("name incidents, or pass --all"), listHint}
	}
	d, err := a.openDocket()
	if err != nil {
		return err
	}
	defer d.close()
	var ids []incident.ID
	for _, in := range d.incidents {
		if c.All && fits(in) {
			ids = append(ids, in.ID)
		}
	}
	for _, name := range c.Incidents {
		in, err := d.find(name)
		if err != nil {
			return err
		}
		if !slices.Contains(ids, in.ID) {
			ids = append(ids, in.ID)
		}
	}
	if len(ids) == 0 {
		return hinted{fmt.Errorf("there is no incident that could be %s", action), listHint}
	}
	if err := do(d, ids); err != nil {
		return err
	}
	changed, err := d.state.AllIncidents(a.ctx, true)
	if err != nil {
		return err
	}
	changed = slices.DeleteFunc(changed, func(in incident.Incident) bool { return !slices.Contains(ids, in.ID) })
	return a.print(report.Incidents{Action: action, Incidents: changed}, true)
}

type incidentsContainCmd struct {
	chosen
	Note string `aliases:"reason" placeholder:"TEXT" help:"What was done, such as 'paused the rollout'."`
}

func (c *incidentsContainCmd) Run(a *app) error {
	if c.Note = strings.TrimSpace(c.Note); c.Note == "" || len(c.Note) > maxReason {
		return hinted{
			fmt.Errorf("a containment needs a --note that says what was done, of at most %d bytes", maxReason),
			"schemalag incidents show suggests measures. This command records one, and changes no database.",
		}
	}
	stands := func(in incident.Incident) bool { return in.State == incident.Open || in.State == incident.Contained }
	return c.change(a, report.IncidentsContained, stands, func(d *docket, ids []incident.ID) error {
		return d.state.Contain(a.ctx, incident.Containment{At: time.Now().UTC(), By: who(), Note: c.Note}, ids...)
	})
}

type incidentsCloseCmd struct {
	chosen
	Reason string `placeholder:"TEXT" help:"Why no proof is needed."`
}

func (c *incidentsCloseCmd) Run(a *app) error {
	if c.Reason = strings.TrimSpace(c.Reason); c.Reason == "" || len(c.Reason) > maxReason {
		return hinted{
			fmt.Errorf("closing an incident needs a --reason, of at most %d bytes", maxReason),
			"schemalag verify closes it without one, once a write has crossed.",
		}
	}
	return c.change(a, report.IncidentsClosed, func(in incident.Incident) bool { return !final(in) }, func(d *docket, ids []incident.ID) error {
		return d.state.CloseIncidents(a.ctx, incident.Closure{How: incident.ByHand, At: time.Now().UTC(), By: who(), Reason: c.Reason}, ids...)
	})
}
