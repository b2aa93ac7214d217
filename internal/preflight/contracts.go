package preflight

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/audit"
	"github.com/schemalag/schemalag/internal/monitor"
)

// site returns a state of the twin as production would be in it, so that findings have production's IDs.
func (t *trial) site(file catalog.File) contract.Site {
	return contract.Site{Name: t.pair.Name, File: t.asProduction(file), Earlier: func() []catalog.File { return []catalog.File{t.asProduction(t.base.File)} }}
}

func (t *trial) asProduction(file catalog.File) catalog.File {
	as := func(snap, original *catalog.Snapshot) *catalog.Snapshot {
		renamed := *snap
		renamed.Server.SystemID = "dump"
		if original != nil {
			renamed.Server.SystemID, renamed.Server.Database = original.Server.SystemID, original.Server.Database
		}
		return &renamed
	}
	return catalog.File{Publisher: as(file.Publisher, t.originals.Publisher), Subscriber: as(file.Subscriber, t.originals.Subscriber)}
}

// audit holds a state of the twin to the contracts' structure.
func (t *trial) audit(state monitor.Outcome) []diff.Finding {
	if len(t.contracts) == 0 {
		return nil
	}
	site := t.site(state.File)
	for _, link := range state.Links {
		site.Links = append(site.Links, link.Link)
	}
	findings := contract.Merge(audit.Structure(site, site.Resolve(t.contracts)).Findings)
	return slices.DeleteFunc(findings, func(f diff.Finding) bool { return f.Impact == diff.Compatible })
}

// recordBroken keeps the promises that the present state breaks and production keeps, each with
// the step since which it has been so. Unlike a halt, one that a later step mends does not count.
func (p *play) recordBroken() {
	since := map[diff.ID]int{}
	for _, e := range p.broken {
		since[e.ID] = e.at
	}
	p.broken = nil
	for _, f := range p.audit(p.now) {
		if slices.ContainsFunc(p.brokenBefore, func(old diff.Finding) bool { return old.ID == f.ID && !worse(f, old) }) {
			continue
		}
		if since[f.ID] == 0 {
			since[f.ID] = p.done
		}
		f.Status, f.Rerun = diff.Predicted, ""
		p.broken = append(p.broken, &entry{Finding: p.filed(f), at: since[f.ID], static: true})
	}
}
