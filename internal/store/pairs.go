package store

import (
	"context"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Origin is the database that a snapshot came from. Zero means unknown.
type Origin struct{ Address, Database, SystemID string }

// OriginOf returns the origin of a server's snapshots.
func OriginOf(server catalog.Server) Origin {
	return Origin{server.Address, server.Database, server.SystemID}
}

// same goes by the system identifier as well, as a server has many addresses.
func (o Origin) same(other Origin) bool {
	return o.Database == other.Database && (o.Address == other.Address || o.SystemID != "" && o.SystemID == other.SystemID)
}

// Pair is what is known of a pair. Any part may be missing.
type Pair struct {
	Name                  string
	Publisher, Subscriber Origin
}

// SameDatabases reports whether two pairs, whatever their names, agree on every
// side that both know, and both know one.
func (p Pair) SameDatabases(other Pair) bool {
	compared := false
	for _, side := range [][2]Origin{{p.Publisher, other.Publisher}, {p.Subscriber, other.Subscriber}} {
		if side[0] == (Origin{}) || side[1] == (Origin{}) {
			continue
		}
		if !side[0].same(side[1]) {
			return false
		}
		compared = true
	}
	return compared
}

func (p *Pair) add(e Entry) {
	if p.Name = e.Pair; e.Side == diff.Publisher {
		p.Publisher = e.Origin
	} else {
		p.Subscriber = e.Origin
	}
}

// Pairs returns the pairs that have snapshots, by name, with their latest origins.
func (s *Store) Pairs(ctx context.Context) ([]Pair, error) {
	entries, err := s.entries(ctx, "WHERE id IN (SELECT max(id) FROM snapshots GROUP BY pair, side) ORDER BY pair")
	var pairs []Pair
	for i, e := range entries {
		if i == 0 || e.Pair != entries[i-1].Pair {
			pairs = append(pairs, Pair{})
		}
		pairs[len(pairs)-1].add(e)
	}
	return pairs, err
}
