package diff

import (
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/values"
)

// Gauge is an integer column of the publisher that can outgrow the subscriber's.
type Gauge struct {
	Object Object
	// Indexed is set where a btree begins with the column, so that its least and
	// greatest value are cheap to find.
	Indexed bool
}

// headroom asks for a measurement, and returns the sentence that it gives. That
// is a share, as the value itself belongs to a row.
func (p *path) headroom(from *catalog.Column, k *carriage, verdict values.Verdict) string {
	_, limit, ok := k.kept.IntegerRange()
	if _, _, integer := k.sent.IntegerRange(); !ok || !integer || verdict.Kind != values.Range {
		return ""
	}
	object := columnObject(p.from.Name, from.Name)
	p.remarks++
	p.result.Gauges = append(p.result.Gauges, Gauge{object, findIndex(p.from.Table, func(x *catalog.Index) bool {
		return x.Method == "btree" && x.Keys[0].Column == from.Name && x.Predicate == nil && !x.Invalid
	}) != nil})
	reached, measured := p.Headroom[object]
	if !measured {
		return ""
	}
	share := 100 * max(float64(reached), -float64(reached)) / float64(limit)
	switch {
	case share < 1:
		return fmt.Sprintf(" Its values are below 1%% of the subscriber's %s.", k.kept.Base().SQL)
	case share > 100:
		return fmt.Sprintf(" Its values are past the end of the subscriber's %s.", k.kept.Base().SQL)
	}
	return fmt.Sprintf(" Its values are at %d%% of the subscriber's %s.", int(share), k.kept.Base().SQL)
}
