package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/record"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	listHint = "schemalag incidents list --all shows them."
	// fewCandidates is how many incidents an error names.
	fewCandidates = 5
)

var errNoIncident = errors.New("no incident")

// docket is the incidents that a command is about, oldest first.
type docket struct {
	// state is nil where there is none, and nothing to record.
	state     *store.Store
	outcomes  []monitor.Outcome
	incidents []incident.Incident
}

func final(in incident.Incident) bool { return in.State.Final() }

// openDocket brings the incidents of the given links, if any, up to date.
func (a *app) openDocket() (_ *docket, err error) {
	cfg, err := a.load(config.Overrides{})
	if err == nil && len(cfg.Pairs) > 0 {
		err = needLinks(cfg)
	}
	if err != nil {
		return nil, err
	}
	d := &docket{}
	if d.state, _, err = a.openState(cfg); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.close()
		}
	}()
	d.outcomes = monitor.RunContracts(a.ctx, monitor.Check(a.ctx, cfg.Pairs, d.state), d.state, false)
	if a.ctx.Err() != nil {
		return nil, errInterrupted
	}
	if d.state == nil && slices.ContainsFunc(d.outcomes, hasIncidents) {
		if d.state, err = store.Of(cfg).Open(a.ctx); err != nil {
			return nil, err
		}
	}
	if d.state == nil {
		return d, nil
	}
	var pairs []string
	for _, out := range d.outcomes {
		names, err := a.note(d.state, out)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, names...)
	}
	d.incidents, err = d.state.AllIncidents(a.ctx, true)
	d.incidents = slices.DeleteFunc(d.incidents, func(in incident.Incident) bool { return len(pairs) > 0 && !slices.Contains(pairs, in.Pair) })
	return d, err
}

func hasIncidents(out monitor.Outcome) bool { return len(out.View().Findings) > 0 }

// note records an outcome, and returns the names under which its pair is stored.
func (a *app) note(state *store.Store, out monitor.Outcome) ([]string, error) {
	if len(out.Links) > 0 {
		name, err := state.PairName(a.ctx, out.Pair.Name, out.View())
		return []string{name, out.Pair.Name}, errors.Join(err, monitor.Note(a.ctx, out, state))
	}
	// The side that answers still has a projection for the record.
	if len(out.Findings) == 1 && out.Findings[0].Rule == "unreachable" {
		half := config.Pair{Publisher: out.Pair.Publisher}
		if out.Findings[0].Object.Name == string(diff.Publisher) {
			half = config.Pair{Subscriber: out.Pair.Subscriber}
		}
		out.File, _, _ = monitor.Take(a.ctx, half)
	}
	known, err := state.Pairs(a.ctx)
	return append(storedAs(out.Pair, known), out.Pair.Name), errors.Join(err, state.Note(a.ctx, out.Pair.Name, out.View(), time.Now()))
}

func (d *docket) close() {
	if d.state != nil {
		_ = d.state.Close()
	}
}

// find returns the incident that a person means. Of several with one finding or
// object, that is the one which is not final, or else the latest.
func (d *docket) find(name string) (incident.Incident, error) {
	var object diff.Object
	isObject, prefix := object.UnmarshalText([]byte(name)) == nil, strings.ToLower(strings.TrimSpace(name))
	matching := func(match func(incident.Incident) bool) []incident.Incident {
		return slices.DeleteFunc(slices.Clone(d.incidents), func(in incident.Incident) bool { return !match(in) })
	}
	found := matching(func(in incident.Incident) bool { return isObject && in.Finding.Object == object })
	byID := false
	if len(found) == 0 {
		found = matching(func(in incident.Incident) bool {
			return strings.HasPrefix(string(in.ID), prefix) || strings.HasPrefix(string(in.Finding.ID), prefix)
		})
		byID = prefix != "" && slices.ContainsFunc(found, func(in incident.Incident) bool {
			return strings.HasPrefix(string(in.ID), prefix) || in.Finding.ID != found[0].Finding.ID
		})
	}
	if unclosed := slices.DeleteFunc(slices.Clone(found), final); !byID && len(unclosed) > 0 {
		found = unclosed
	} else if !byID && len(found) > 0 {
		found = found[len(found)-1:]
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) == 0 && prefix == "":
		return incident.Incident{}, fmt.Errorf("%w is on record", errNoIncident)
	case len(found) == 0:
		return incident.Incident{}, hinted{fmt.Errorf("%w has the id or object %q", errNoIncident, name), "Name an object with its schema. " + listHint}
	}
	var candidates []string
	for _, in := range found[:min(len(found), fewCandidates)] {
		candidates = append(candidates, fmt.Sprintf("%s (%s on %s)", in.ID, in.Finding.Rule, in.Finding.Object))
	}
	return incident.Incident{}, hinted{fmt.Errorf("%d incidents could be meant, such as %s", len(found), strings.Join(candidates, ", ")), listHint}
}

// harmless returns the record of an object that has no incident: of a harmless
// difference on it, or of a table that is the same on both sides.
func (d *docket) harmless(name string) (record.Record, bool) {
	var object diff.Object
	if object.UnmarshalText([]byte(name)) != nil {
		return record.Record{}, false
	}
	for _, out := range d.outcomes {
		scenes := incident.Scenes{View: out.View()}
		for _, link := range out.Links {
			// A finding on a type, a partition or the link itself may bear on the table too.
			if diff.Verdict(link.Findings) != diff.Compatible && !slices.ContainsFunc(link.Findings, func(f diff.Finding) bool {
				return f.Object == object && f.Impact == diff.Compatible
			}) {
				continue
			}
			f := record.Agreement(link.Title(), object)
			if i := slices.IndexFunc(link.Findings, func(f diff.Finding) bool { return f.Object == object }); i >= 0 {
				f = link.Findings[i]
			} else if i := slices.IndexFunc(link.Findings, func(f diff.Finding) bool { return f.Object.Table() == object.Table() }); i >= 0 && object.Column == "" {
				f = link.Findings[i]
			}
			scene := scenes.Of(&f)
			compared := object.Column == "" && scene.Writer.Columns != nil && out.Pair.Filter.Admits(object.Schema, object.Name)
			if f.Impact == diff.Compatible && (f.Rule != "" || compared) {
				return record.OfHarmless(f, scene), true
			}
		}
	}
	return record.Record{}, false
}
