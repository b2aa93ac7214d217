package twin

import (
	"iter"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Blueprint is all that a twin of one pair needs. It holds no password and no
// connection string, but it has the bodies of functions, and may have real rows.
type Blueprint struct {
	// Label and Pair name the bundle and the pair that it was drawn from.
	Label string `json:"label,omitempty"`
	Pair  string `json:"pair"`
	// Subscription and Publications chose the links, as in a [config.Pair].
	Subscription string   `json:"subscription,omitempty"`
	Publications []string `json:"publications,omitempty"`
	// Filter is handed on to [Stage.Pair]. A bundle does not store it.
	Filter pattern.Filter `json:"-"`

	Publisher  Site   `json:"publisher"`
	Subscriber Site   `json:"subscriber"`
	Links      []Link `json:"links"`

	Notes  []string `json:"notes,omitempty"`
	Doubts []Doubt  `json:"doubts,omitempty"`
}

// Site is one database, with what it needs of its server.
type Site struct {
	// Major is the server's version, or 0 where a dump does not tell.
	Major    int      `json:"major,omitempty"`
	Database Database `json:"database"`
	// Founder is the superuser that the server was created with.
	Founder string `json:"founder"`
	Roles   []Role `json:"roles"`
	// Schema has the statements that make the database's objects.
	Schema  []string `json:"schema"`
	Samples []Sample `json:"samples,omitempty"`
	// Whole has the tables that are known to have no row beyond their sample. A bundle does not store it.
	Whole map[catalog.Name]bool `json:"-"`
	// Snapshot is nil for a site that was made of a dump.
	Snapshot *catalog.Snapshot `json:"-"`
}

// Database is what CREATE DATABASE is told, and the settings that shape values.
type Database struct {
	Name     string `json:"name"`
	Owner    string `json:"owner"`
	Encoding string `json:"encoding"`
	Collate  string `json:"collate"`
	Ctype    string `json:"ctype"`
	// Provider is icu or builtin, with its Locale, or empty for the C library.
	Provider string            `json:"provider,omitempty"`
	Locale   string            `json:"locale,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
}

// Role is a role, without its password.
type Role struct {
	Name      string       `json:"name"`
	Superuser bool         `json:"superuser,omitempty"`
	BypassRLS bool         `json:"bypass_rls,omitempty"`
	NoInherit bool         `json:"no_inherit,omitempty"`
	MemberOf  []Membership `json:"member_of,omitempty"`
	// Settings are those that shape values, as they are in this database.
	Settings map[string]string `json:"settings,omitempty"`
}

// Membership is one role's in another.
type Membership struct {
	Role      string `json:"role"`
	NoInherit bool   `json:"no_inherit,omitempty"`
	NoSet     bool   `json:"no_set,omitempty"`
}

// Link is a subscription. A planned link has one too, under its title.
type Link struct {
	Name         string   `json:"name"`
	Owner        string   `json:"owner"`
	Slot         string   `json:"slot,omitempty"`
	Publications []string `json:"publications"`

	Disabled   bool `json:"disabled,omitempty"`
	Binary     bool `json:"binary,omitempty"`
	RunAsOwner bool `json:"run_as_owner,omitempty"`
	TwoPhase   bool `json:"two_phase,omitempty"`
	LocalOnly  bool `json:"local_only,omitempty"`

	// Tables are the subscribed ones, unless Fresh is set: then they are all that
	// are published and that the subscriber has.
	Tables []catalog.Name `json:"tables,omitempty"`
	Fresh  bool           `json:"fresh,omitempty"`
}

// Sample is some rows of a table, as text.
type Sample struct {
	Table   catalog.Name `json:"table"`
	Columns []string     `json:"columns"`
	// Rows has nil for NULL.
	Rows [][]*string `json:"rows"`
}

// Doubt is something in which the twin may differ from production.
type Doubt struct {
	Object diff.Object `json:"object"`
	Reason string      `json:"reason"`
	Remedy string      `json:"remedy"`
}

// Unbuildable is the error for what stands in the way of a twin.
type Unbuildable struct{ Reason, Remedy string }

func (e *Unbuildable) Error() string { return e.Reason + " " + e.Remedy }

// Originals returns the snapshots of the real servers. Its sides are nil for dumps.
func (b Blueprint) Originals() catalog.File {
	return catalog.File{Label: b.Label, Publisher: b.Publisher.Snapshot, Subscriber: b.Subscriber.Snapshot}
}

// Sampled reports whether the blueprint holds real rows.
func (b Blueprint) Sampled() bool { return len(b.Publisher.Samples)+len(b.Subscriber.Samples) > 0 }

// replicated returns the subscriber's tables that the links fill, with all their partitions.
func replicated(links []Link, subscriber *catalog.Snapshot) map[catalog.Name]bool {
	subscribed, all := map[catalog.Name]bool{}, map[catalog.Name]bool{}
	for _, link := range links {
		for _, name := range link.Tables {
			subscribed[name] = true
		}
	}
	for _, table := range subscriber.Tables {
		for at := range lineage(subscriber, table) {
			all[table.Name] = all[table.Name] || subscribed[at.Name]
		}
	}
	return all
}

// lineage yields a table, and then those that it is a partition of, upwards.
func lineage(snap *catalog.Snapshot, table *catalog.Table) iter.Seq[*catalog.Table] {
	return func(yield func(*catalog.Table) bool) {
		for at := table; at != nil && yield(at); at = snap.Table(at.PartitionOf) {
		}
	}
}
