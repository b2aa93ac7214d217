package catalog

import (
	"slices"
	"time"
)

// Snapshot is one database's catalog at one moment. Tables, Types and Functions
// are sorted by name, which the look-up methods rely on.
type Snapshot struct {
	Server  Server    `json:"server"`
	TakenAt time.Time `json:"taken_at"`
	// LSN is the end of the server's log when the snapshot was taken.
	LSN LSN `json:"lsn"`

	Schemas    []string    `json:"schemas,omitempty"`
	Extensions []Extension `json:"extensions,omitempty"`
	Tables     []*Table    `json:"tables,omitempty"`
	// Types has every type that users made and every one that a column needs.
	Types []*Type `json:"types,omitempty"`
	// Functions has the non-built-in functions that expressions and triggers call.
	Functions []*Function `json:"functions,omitempty"`
	// Dependents has the views and functions that use a table, a type or one another.
	// It is nil, and not empty, where they are not known.
	Dependents []*Dependent `json:"dependents,omitzero"`
	// Collations has those that columns and indexes name.
	Collations    []Collation     `json:"collations,omitempty"`
	Publications  []*Publication  `json:"publications,omitempty"`
	Subscriptions []*Subscription `json:"subscriptions,omitempty"`
	// Slots has the database's permanent logical replication slots.
	Slots []Slot `json:"slots,omitempty"`

	// basis is nil unless the snapshot was read from a server.
	basis *basis
}

// Server says where a snapshot came from. It holds no secret.
type Server struct {
	// Address is the host and port that was connected to.
	Address  string `json:"address"`
	Database string `json:"database"`
	// SystemID is the cluster's system identifier, or empty where the role may
	// not read it. Physical copies of a cluster share it.
	SystemID string `json:"system_id,omitempty"`
	// Version is server_version_num, such as 180001.
	Version  int    `json:"version"`
	Encoding string `json:"encoding"`
	// Collation is the database's default collation, as provider and locale.
	Collation string `json:"collation"`
	// TimeZone is the one that a new session of the reading role starts in.
	TimeZone string `json:"time_zone"`
	// Monetary is lc_monetary, by which money values are written and read.
	Monetary string `json:"monetary"`
	WALLevel string `json:"wal_level"`
	Standby  bool   `json:"standby,omitempty"`
	// Prepares is set where max_prepared_transactions is above zero.
	Prepares bool `json:"prepares,omitempty"`
}

// Major returns the major version, such as 18.
func (s Server) Major() int { return s.Version / 10000 }

// String returns address/database, or the address alone if the database has no name.
func (s Server) String() string {
	if s.Database == "" {
		return s.Address
	}
	return s.Address + "/" + s.Database
}

// Extension is an installed extension.
type Extension struct {
	Name    string `json:"name"`
	Schema  string `json:"schema"`
	Version string `json:"version"`
}

// Collation is a collation other than the database's default.
type Collation struct {
	Name Name `json:"name"`
	// Nondeterministic collations call some strings equal whose bytes differ.
	Nondeterministic bool `json:"nondeterministic,omitempty"`
}

// Table returns the table, view or foreign table of that name, or nil.
func (s *Snapshot) Table(name Name) *Table {
	return find(s.Tables, name, func(t *Table) Name { return t.Name })
}

// Type returns the type of that name, or nil.
func (s *Snapshot) Type(name Name) *Type {
	return find(s.Types, name, func(t *Type) Name { return t.Name })
}

// Publication returns the publication of that name, or nil.
func (s *Snapshot) Publication(name string) *Publication {
	return first(s.Publications, func(p *Publication) bool { return p.Name == name })
}

// Subscription returns the subscription of that name, or nil.
func (s *Snapshot) Subscription(name string) *Subscription {
	return first(s.Subscriptions, func(sub *Subscription) bool { return sub.Name == name })
}

// Function returns the function with that signature, or nil.
func (s *Snapshot) Function(signature Signature) *Function {
	return first(s.Functions, func(f *Function) bool { return f.Signature == signature })
}

// Slot returns the slot of that name, or nil.
func (s *Snapshot) Slot(name string) *Slot {
	if i := slices.IndexFunc(s.Slots, func(slot Slot) bool { return slot.Name == name }); i >= 0 {
		return &s.Slots[i]
	}
	return nil
}

func find[T any](sorted []*T, name Name, nameOf func(*T) Name) *T {
	i, ok := slices.BinarySearchFunc(sorted, name, func(item *T, name Name) int { return nameOf(item).Compare(name) })
	if !ok {
		return nil
	}
	return sorted[i]
}

func first[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}
