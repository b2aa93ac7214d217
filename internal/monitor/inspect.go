package monitor

import (
	"encoding/json"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/replication"
)

// atRisk returns, by table, the risks that a value in the stream can prove and
// that none has proved yet.
func atRisk(link Link) map[catalog.Name][]*diff.Risk {
	risks := map[catalog.Name][]*diff.Risk{}
	for _, risk := range link.Risks {
		if risk.Provable && !slices.ContainsFunc(link.Live, func(s diff.Sighting) bool { return s.Finding != nil && s.Finding.ID == risk.Finding.ID }) {
			risks[risk.Table] = append(risks[risk.Table], risk)
		}
	}
	return risks
}

// inspect looks at just the columns at risk. The key of a fault is its whole
// sighting but for the transaction, so it means the same under a later list.
func inspect(risks []*diff.Risk) func(*catalog.Shape) replication.Inspector {
	type bound struct {
		risk  *diff.Risk
		judge func(catalog.Change) diff.Fault
		key   string
	}
	return func(shape *catalog.Shape) replication.Inspector {
		var checks []*bound
		for _, risk := range risks {
			if judge := risk.Bind(shape); judge != nil {
				checks = append(checks, &bound{risk: risk, judge: judge})
			}
		}
		if checks == nil {
			return nil
		}
		keys := make([]string, 0, len(checks))
		return func(change catalog.Change) []string {
			keys = keys[:0]
			for _, c := range checks {
				fault := c.judge(change)
				if fault.Proof != diff.Certain {
					continue
				}
				if c.key == "" {
					key, _ := json.Marshal(c.risk.Sighting(fault, diff.Transaction{}, diff.Stream)) // its types cannot fail
					c.key = string(key)
				}
				keys = append(keys, c.key)
			}
			return keys
		}
	}
}
