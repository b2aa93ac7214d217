package incident

import (
	"slices"

	"github.com/schemalag/schemalag/diff"
)

const (
	unregistered       diff.RuleName = "unregistered-table"
	unreadableRegistry diff.RuleName = "unreadable-registry"
)

// OfRegistry reports whether only a comparison with a registry makes the finding.
func OfRegistry(f *diff.Finding) bool { return f.Rule == unregistered || f.Rule == unreadableRegistry }

// OfReplication reports whether the finding is about the link itself, and not about a registry or a contract.
func OfReplication(f *diff.Finding) bool { return !OfRegistry(f) && f.Promise == nil }

// OwesProof reports whether rows may have come to harm, so that the end of the
// finding does not settle the incident.
func (in *Incident) OwesProof() bool { return in.Worst().Impact.Trouble() && OfReplication(in.Worst()) }

// firstSight reports whether the finding may be older than the watching.
func (r *round) firstSight(f *diff.Finding) bool {
	return !r.ledger.sighted[f.Link] || r.view.NewRegistry && f.Rule == unregistered
}

// registryDamaged reports whether the registry could not be read in full.
func (r *round) registryDamaged() bool {
	return slices.ContainsFunc(r.view.Findings, func(f diff.Finding) bool { return f.Rule == unreadableRegistry })
}
