package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
)

// Projections are part 1: the three views of the link when the incident began.
// One that could not be read is null in JSON.
type Projections struct {
	Writer      *incident.Projection `json:"writer"`
	Reader      *incident.Projection `json:"reader"`
	Environment *incident.Projection `json:"environment"`
}

func projections(s incident.Scene) Projections { return Projections{s.Writer, s.Reader, s.Environment} }

// Stage is a place on a row's way.
type Stage string

// The stages.
const (
	NoStage   Stage = "none"      // the sides do not differ
	Publish   Stage = "publish"   // from the publisher's table into the publication
	Subscribe Stage = "subscribe" // from the publication to the subscription
	Apply     Stage = "apply"     // from the subscription into the subscriber's table
	// Consume is from the stored value to the consumer's decision, and Mapper from an event's payload to the columns.
	Consume  Stage = "consume"
	Mapper   Stage = "event-to-mapper"
	Unplaced Stage = "unknown"
)

// Boundary is part 2: where what is written meets what is read.
type Boundary struct {
	Stage Stage `json:"stage"`
	// Writer, Reader and Environment are what each projection says of the object.
	Writer      string `json:"writer,omitempty"`
	Reader      string `json:"reader,omitempty"`
	Environment string `json:"environment,omitempty"`
	// Unknown and Probe are set while evidence is missing: what is not known, and
	// the smallest step that would settle it.
	Unknown string `json:"unknown,omitempty"`
	Probe   string `json:"probe,omitempty"`
}

func boundary(in *incident.Incident) Boundary {
	f := in.Worst()
	b := Boundary{
		Stage:       stage(f),
		Writer:      cmp.Or(facts(f, diff.Writer), about(f.Object, in.Scene.Writer, "is sent as", "is not sent")),
		Reader:      cmp.Or(facts(f, diff.Reader), promised(f.Promise), about(diff.Object{}, in.Scene.Reader, "", "")),
		Environment: cmp.Or(facts(f, diff.Environment), about(f.Object, in.Scene.Environment, "is there as", "is not there")),
	}
	if now := &in.Finding; now.Impact == diff.Open {
		b.Unknown, b.Probe = now.Message, probe(now)
	}
	return b
}

func stage(f *diff.Finding) Stage {
	switch {
	case f.Rule == "":
		return NoStage
	case f.Impact == diff.Open:
		return Unplaced
	case f.Rule == "contract-mapper" || f.Rule == "contract-payload":
		return Mapper
	case f.Promise != nil:
		return Consume
	case f.Impact == diff.Blocks || f.Rule == "unsent-column":
		return Publish
	case f.Object.Schema == "" || facts(f, diff.Reader) != "" && facts(f, diff.Environment) == "":
		return Subscribe
	}
	return Apply
}

// facts joins what the finding's evidence from the catalogs, or on a contract, says of a projection.
func facts(f *diff.Finding, of diff.Projection) string {
	var found []string
	for _, e := range f.Evidence {
		if e.Projection == of && (fromCatalog(e) || f.Promise != nil) && e.Fact != "" && !slices.Contains(found, e.Fact) {
			found = append(found, e.Fact)
		}
	}
	return strings.Join(found, "; ")
}

func promised(p *diff.Promise) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("contract %s %s, at %s:%d", p.Title(), p.Version, p.File, p.Line)
}

func fromCatalog(e diff.Evidence) bool {
	return e.Source == diff.PublisherCatalog || e.Source == diff.SubscriberCatalog
}

// about says what a projection has of a column, or else sums it up.
func about(object diff.Object, p *incident.Projection, present, absent string) string {
	if p == nil {
		return ""
	}
	switch i := slices.IndexFunc(p.Columns, func(c incident.Column) bool { return c.Name == object.Column }); {
	case i >= 0:
		return fmt.Sprintf("%s %s %s", ident.Quote(object.Column), present, p.Columns[i].Type)
	case object.Column != "" && p.Columns != nil:
		return ident.Quote(object.Column) + " " + absent
	}
	return p.Summary
}

func probe(f *diff.Finding) string {
	if side := f.Object.Name; f.Rule == "unreachable" {
		return fmt.Sprintf("Read the %s's catalog once, with any role that can log in: schemalag snapshot --%s DSN --out %s.json. "+
			"schemalag doctor says what is in the way.", side, side, side)
	}
	if i := slices.IndexFunc(diff.Rules(), func(r diff.Rule) bool { return r.Name == f.Rule }); f.Probe == "" && i >= 0 {
		return diff.Rules()[i].Remedy
	}
	return f.Probe
}
