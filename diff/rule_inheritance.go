package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

var inheritanceDiffers = define(Rule{
	Name: "inheritance-differs", Impact: Diverges,
	Summary: "A query of a published parent table shows other rows on the publisher than on the subscriber.",
	Explanation: "A publication takes in the tables that inherit from a parent when the parent is added, and no later " +
		"ones. Rows are sent under their own table's name, so they are not in the subscriber's parent unless that table inherits there too.",
	Remedy: "Publish the child table, and let it inherit alike on both sides.",
})

// heirs judges the tables that inherit from the sent one.
func (p *path) heirs() {
	p.ownHeirs()
	for _, heir := range p.pub.heirs[p.from.Name] {
		if !p.includes(heir.Name) || heir.Kind != catalog.OrdinaryTable || heir.Unlogged {
			continue
		}
		object, own := tableObject(heir.Name), p.sub.Table(heir.Name)
		f := Finding{
			When: AnyWrite, Cause: tableCause(heir.Name), Rerun: fmt.Sprintf("INSERT a row into %s", heir.Name),
			Evidence: []Evidence{p.observed(Writer, fmt.Sprintf("%s inherits from %s", heir.Name, p.from.Name))},
		}
		inherit := Step{Side: Subscriber, Action: Inherit, Object: object, Definition: p.to.Name.String()}
		switch entry := p.from.by[0].listed; {
		case p.sentAs(heir.Name) == nil:
			// An older heir was left out on purpose, with ONLY.
			if entry == nil || heir.OID < entry.OID || p.subscribed[heir.Name] != nil {
				continue
			}
			f.Message = fmt.Sprintf("%s inherits from %s, but was made after that was published. Its rows show in the parent "+
				"on the publisher, and are never sent.", heir.Name, p.from.Name)
			if own == nil {
				f.Repair = p.createTable(&sentTable{Table: heir, by: []membership{{publication: p.from.by[0].publication}}})
			}
			f.Repair = append(f.Repair, Step{Side: Publisher, Action: Publish, Object: object, Name: p.from.by[0].publication.Name})
			f.Repair = append(f.Repair, p.refresh("This copies the table's rows.")...)
		case own != nil && own.PartitionOf != p.to.Name && !slices.Contains(own.Inherits, p.to.Name):
			f.Message = fmt.Sprintf("%s inherits from %s on the publisher only. Its rows arrive, but do not show in the subscriber's parent.", heir.Name, p.from.Name)
			f.Repair = []Step{inherit}
		default:
			continue
		}
		p.report(inheritanceDiffers, object, f)
	}
}

// ownHeirs judges the sent tables that inherit from this one on the subscriber only.
func (p *path) ownHeirs() {
	for _, heir := range p.sub.heirs[p.to.Name] {
		sent := p.sentAs(heir.Name)
		if sent == nil || !p.includes(heir.Name) || sent.PartitionOf == p.from.Name || slices.Contains(sent.Inherits, p.from.Name) {
			continue
		}
		object := tableObject(heir.Name)
		p.report(inheritanceDiffers, object, Finding{
			When: AnyWrite, Cause: tableCause(heir.Name), Rerun: fmt.Sprintf("INSERT a row into %s", heir.Name),
			Message:  fmt.Sprintf("%s inherits from %s on the subscriber only, so its rows show in that parent there and not on the publisher.", heir.Name, p.to.Name),
			Evidence: p.between(fmt.Sprintf("%s does not inherit from %s", heir.Name, p.from.Name), "it does"),
			Repair:   []Step{{Side: Subscriber, Action: NoInherit, Object: object, Definition: p.to.Name.String(), Note: "Unless that is meant."}},
		})
	}
}
