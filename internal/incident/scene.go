package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// maxColumns bounds a projection, as each column of a wide table may have an incident.
const maxColumns = 100

// Scene is a link's three projections, as far as they bear on one finding. A
// projection is nil where its side could not be read.
type Scene struct {
	Writer      *Projection `json:"writer,omitempty"`
	Reader      *Projection `json:"reader,omitempty"`
	Environment *Projection `json:"environment,omitempty"`
	// Publications are those that send the table, or else all of the link's.
	Publications []string `json:"publications,omitempty"`
	// Subscription and Slot are empty for a link that is planned, or was not found.
	Subscription string `json:"subscription,omitempty"`
	Slot         string `json:"slot,omitempty"`
	// Enabled says so of the subscription.
	Enabled bool `json:"enabled,omitempty"`
}

// Projection is one observation of a catalog.
type Projection struct {
	Source   diff.Source `json:"source"`
	Address  string      `json:"address"`
	Database string      `json:"database"`
	SystemID string      `json:"system_id,omitempty"`
	At       time.Time   `json:"at"`
	LSN      catalog.LSN `json:"lsn"`
	Summary  string      `json:"summary"`
	// Columns are the table's that are sent, or that the subscriber has.
	Columns []Column `json:"columns,omitempty"`
	// Omitted counts the columns beyond the first hundred. The finding's own is never among them.
	Omitted int `json:"omitted_columns,omitempty"`
}

// Column is a column in a projection.
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	NotNull bool   `json:"not_null,omitempty"`
}

// Scenes describes the findings of a view.
type Scenes struct {
	View View
	// lookups are by link.
	lookups map[string]func(catalog.Name) (diff.Sent, bool)
}

// Of returns the scene of a finding.
func (s *Scenes) Of(f *diff.Finding) Scene {
	link, table := s.View.Links[f.Link].Of, f.Object.Table()
	scene := Scene{Publications: link.Sends()}
	pub, sub := s.View.Publisher, s.View.Subscriber
	// Types and functions have schemas too.
	isTable := onTable(f) && (pub != nil && pub.Table(table) != nil || sub != nil && sub.Table(table) != nil)
	if pub != nil {
		scene.Writer = observed(diff.PublisherCatalog, pub)
		switch sent, ok := s.sent(f.Link, table); {
		case ok:
			scene.Publications = sent.Publications
			scene.Writer.list(sent.Columns, f.Object.Column)
			scene.Writer.Summary = fmt.Sprintf("publication %s sends %s of %s", ident.List(sent.Publications), sent.Operations, table)
			if sent.Filtered {
				scene.Writer.Summary += ", through a row filter"
			}
		case link.Publisher == nil:
			scene.Writer.Summary = "it is not known which of its publications are read"
		case isTable:
			scene.Writer.Summary = fmt.Sprintf("publication %s sends nothing under the name %s", ident.List(link.Sends()), table)
		default:
			scene.Writer.Summary = "the link reads publication " + ident.List(link.Sends())
		}
	}
	if sub == nil {
		return scene
	}
	scene.Reader, scene.Environment = observed(diff.SubscriberCatalog, sub), observed(diff.SubscriberCatalog, sub)
	scene.Reader.Summary = "no subscription is known to read from the publisher"
	if reader := link.Reader; reader != nil {
		scene.Subscription, scene.Slot, scene.Enabled = reader.Name, reader.Slot, reader.Enabled
		scene.Reader.Summary = describeReader(reader, table, isTable)
	}
	switch t := sub.Table(table); {
	case t != nil:
		scene.Environment.Summary = fmt.Sprintf("%s is a %s of %s, with replica identity %s", table, t.Kind, ident.Quote(t.Owner), t.Identity)
		scene.Environment.list(t.Columns, f.Object.Column)
	case isTable:
		scene.Environment.Summary = fmt.Sprintf("there is no %s", table)
	default:
		scene.Environment.Summary = fmt.Sprintf("PostgreSQL %d, with %s", sub.Server.Major(), count(len(sub.Tables), "table"))
	}
	return scene
}

func (s *Scenes) sent(name string, table catalog.Name) (diff.Sent, bool) {
	link := s.View.Links[name].Of
	if link.Publisher == nil {
		return diff.Sent{}, false
	}
	if s.lookups == nil {
		s.lookups = map[string]func(catalog.Name) (diff.Sent, bool){}
	}
	if s.lookups[name] == nil {
		s.lookups[name] = link.SentLookup()
	}
	return s.lookups[name](table)
}

func describeReader(s *catalog.Subscription, table catalog.Name, isTable bool) string {
	state := "enabled"
	if !s.Enabled {
		state = "disabled"
	}
	who := fmt.Sprintf("subscription %s (%s, owned by %s)", ident.Quote(s.Name), state, ident.Quote(s.Owner.Name))
	switch i, found := slices.BinarySearchFunc(s.Tables, table, func(t catalog.SubscribedTable, n catalog.Name) int { return t.Name.Compare(n) }); {
	case found:
		return fmt.Sprintf("%s has %s as %s", who, table, s.Tables[i].State)
	case isTable:
		return fmt.Sprintf("%s does not have %s", who, table)
	}
	return who + " has " + count(len(s.Tables), "table")
}

func observed(source diff.Source, snap *catalog.Snapshot) *Projection {
	server := snap.Server
	return &Projection{Source: source, Address: server.Address, Database: server.Database, SystemID: server.SystemID, At: snap.TakenAt, LSN: snap.LSN}
}

func (p *Projection) list(columns []catalog.Column, wanted string) {
	for i, c := range columns {
		if i < maxColumns || c.Name == wanted {
			p.Columns = append(p.Columns, Column{c.Name, c.Type.SQL, c.NotNull})
		}
	}
	p.Omitted = len(columns) - len(p.Columns)
}
