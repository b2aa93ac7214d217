package record

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// RuledOut is the weaker explanation that comes to mind first, and why it fails.
type RuledOut struct {
	Explanation string   `json:"explanation"`
	Against     []string `json:"evidence_against"`
}

// ruledOut chooses the explanation that the finding's own evidence refutes.
func ruledOut(f *diff.Finding) RuledOut {
	against := func(explanation string, reasons ...string) RuledOut {
		for _, e := range f.Evidence {
			source := string(e.Source)
			if e.LSN != 0 {
				source += " at LSN " + e.LSN.String()
			}
			if fact := fmt.Sprintf("The %s: %s", source, e.Fact); e.Fact != "" && !slices.Contains(reasons, fact) {
				reasons = append(reasons, fact)
			}
		}
		if len(f.Evidence) == 0 {
			reasons = append(reasons, f.Message)
		}
		return RuledOut{explanation, reasons}
	}
	t := f.Transaction
	switch {
	case f.Rule == "":
		return against("The link only looks healthy because no write has tried it.", "Both catalogs were compared, which takes no write.")
	case f.Impact == diff.Compatible:
		return against("The two sides differ, so replication will fail.")
	case f.Impact == diff.Open:
		return against("No trouble was reported, so the link is compatible.", "What would have shown trouble could not be judged.")
	case stage(f) == Mapper:
		return against("A column of the database was renamed or dropped, or replication has lost its values.",
			"The payloads arrive as they were written. It is a key inside them that is not as the mapper expects, and no column has to change.")
	case f.Promise != nil:
		return against("Replication is healthy, so the consumers read what they did before.",
			"PostgreSQL copies values, and knows nothing of what they mean or of who reads them.")
	case slices.ContainsFunc(f.Evidence, func(e diff.Evidence) bool { return e.Source == diff.Rows }):
		return against("The rows differ only because changes are still on their way.", "They differed again after the subscriber had caught up.")
	case f.Impact == diff.Blocks:
		return against("The subscriber or the network is at fault.", "The publisher refuses the write by itself, before anything is sent.")
	case f.Impact != diff.Halts:
		return against("The subscription reports no error, so both sides hold the same rows.", "PostgreSQL raises no error for this.")
	case f.Status != diff.Reproduced:
		return against("The subscription has not failed on this, so the difference is harmless.",
			"PostgreSQL sends no DDL, and meets a difference only when a row arrives that it affects.")
	case t != nil && f.When == diff.SomeValues:
		return against("The application wrote a row that is invalid in itself.",
			fmt.Sprintf("The publisher accepted the row, and committed transaction %d at LSN %s. It is the subscriber that cannot take it.", t.XID, t.LSN))
	case t != nil:
		return against("The subscriber is only slow, or has lost its connection, and will catch up.",
			fmt.Sprintf("Transaction %d at LSN %s was read from the publisher, and cannot be applied however often it is tried.", t.XID, t.LSN))
	}
	return against("The link is only idle.")
}
