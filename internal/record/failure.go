package record

import (
	"cmp"
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
)

// Class says which of the writer's rows the reader can take.
type Class string

// The classes.
const (
	Identical          Class = "identical"
	Tolerated          Class = "tolerated"   // all, as the difference is not on their way
	Convertible        Class = "convertible" // all, in another type
	ValueDependent     Class = "value-dependent"
	OperationDependent Class = "operation-dependent"
	Incompatible       Class = "incompatible" // none
	Undetermined       Class = "undetermined"
)

// Compatibility is part 3.
type Compatibility struct {
	Class  Class       `json:"class"`
	Impact diff.Impact `json:"impact"`
	Reason string      `json:"reason"`
}

func compatibility(f *diff.Finding) Compatibility {
	c := Compatibility{Incompatible, f.Impact, f.Message}
	switch {
	case f.Rule == "":
		c.Class = Identical
	case f.Rule == "wider-type":
		c.Class = Convertible
	case f.Impact == diff.Compatible:
		c.Class = Tolerated
	case f.Impact == diff.Open:
		c.Class = Undetermined
	case f.When == diff.SomeValues:
		c.Class = ValueDependent
	case f.When == diff.SomeOperations:
		c.Class = OperationDependent
	}
	return c
}

// Outcome says how far a failure has been shown.
type Outcome string

// The outcomes.
const (
	NoFailure  Outcome = "no-failure"
	Predicted  Outcome = "predicted"
	Reproduced Outcome = "reproduced"
	Untested   Outcome = "unknown"
)

// Reproduction is part 4.
type Reproduction struct {
	Outcome     Outcome           `json:"outcome"`
	Transaction *diff.Transaction `json:"transaction,omitempty"`
	// Error is what PostgreSQL says, and Example a made-up write that makes it say so.
	Error   string `json:"error,omitempty"`
	Example string `json:"example,omitempty"`
	// Evidence is what the running link has shown, as opposed to its catalogs.
	Evidence []diff.Evidence `json:"evidence,omitempty"`
}

func reproduction(f *diff.Finding) Reproduction {
	r := Reproduction{Predicted, f.Transaction, f.Error, f.Example, slices.DeleteFunc(slices.Clone(f.Evidence), fromCatalog)}
	switch {
	case f.Impact == diff.Compatible:
		return Reproduction{Outcome: NoFailure}
	case f.Impact == diff.Open:
		r.Outcome = Untested
	case f.Status == diff.Reproduced:
		r.Outcome = Reproduced
	}
	return r
}

// Reach is how much of a link suffers.
type Reach string

// The reaches.
const (
	Nothing         Reach = "nothing"
	OneTable        Reach = "table"            // its rows on the subscriber
	WholeLink       Reach = "subscription"     // every table, as one worker applies them all
	PublisherWrites Reach = "publisher-writes" // the application's own statements
	Consumers       Reach = "consumers"        // those who rely on a contract; the rows arrive
	UnknownReach    Reach = "unknown"
)

// Path is part 5.
type Path struct {
	// Hops are the stations of a row, as far as they are known.
	Hops  []Hop `json:"hops"`
	Reach Reach `json:"reach"`
	// Related are the other findings with the same cause.
	Related []Related `json:"related,omitempty"`
	// Dependents are the views, functions and contracts that depend on the object.
	Dependents []diff.Dependent `json:"dependents,omitempty"`
}

// Hop is a station. Its kind is publisher, table, publication, slot,
// subscription or subscriber.
type Hop struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Related names a finding.
type Related struct {
	Rule   diff.RuleName `json:"rule"`
	Object diff.Object   `json:"object"`
}

func path(in *incident.Incident, kin []diff.Finding) Path {
	f, scene := in.Worst(), in.Scene
	p := Path{Hops: []Hop{}, Dependents: f.Dependents, Reach: cmp.Or(map[diff.Impact]Reach{
		diff.Blocks: PublisherWrites, diff.Halts: WholeLink, diff.Diverges: OneTable, diff.Breaks: OneTable, diff.Compatible: Nothing,
	}[f.Impact], UnknownReach)}
	switch {
	case f.Impact == diff.Breaks && f.Promise != nil:
		p.Reach = Consumers
	case f.Impact == diff.Diverges && f.Object.Schema == "":
		p.Reach = WholeLink
	case f.Rule == "sync-failing": // its worker copies that table alone
		p.Reach = OneTable
	}
	if w := scene.Writer; w != nil {
		p.Hops = append(p.Hops, Hop{"publisher", w.Address + "/" + w.Database})
		if w.Columns != nil {
			p.Hops = append(p.Hops, Hop{"table", f.Object.Table().String()})
		}
	}
	if len(scene.Publications) > 0 {
		p.Hops = append(p.Hops, Hop{"publication", ident.List(scene.Publications)})
	}
	if scene.Slot != "" {
		p.Hops = append(p.Hops, Hop{"slot", scene.Slot})
	}
	if scene.Subscription != "" {
		p.Hops = append(p.Hops, Hop{"subscription", ident.Quote(scene.Subscription)})
	}
	if e := scene.Environment; e != nil {
		p.Hops = append(p.Hops, Hop{"subscriber", e.Address + "/" + e.Database})
	}
	for _, other := range kin {
		if related := (Related{other.Rule, other.Object}); !slices.Contains(p.Related, related) {
			p.Related = append(p.Related, related)
		}
	}
	return p
}
