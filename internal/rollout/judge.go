package rollout

import (
	"maps"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// names is a set of tables.
type names map[catalog.Name]bool

func (n names) has(name catalog.Name) bool { return n[name] }

func (n names) add(tables ...catalog.Name) {
	for _, table := range tables {
		n[table] = true
	}
}

func (n names) sorted() []catalog.Name { return slices.SortedFunc(maps.Keys(n), catalog.Name.Compare) }

// view says which tables a subscription is taken to have.
type view int

const (
	asItIs view = iota
	// unrefreshed leaves out what a refresh would change: the plan ends with one.
	unrefreshed
	// refreshed gives it every table that is sent.
	refreshed
)

type findingKey struct {
	link   string
	rule   diff.RuleName
	object diff.Object
}

type verdict struct {
	impact diff.Impact
	when   diff.When
}

func keyOf(f diff.Finding) findingKey { return findingKey{f.Link, f.Rule, f.Object} }

func verdicts(findings []diff.Finding) map[findingKey]verdict {
	all := map[findingKey]verdict{}
	for _, f := range findings {
		all[keyOf(f)] = verdict{f.Impact, f.When}
	}
	return all
}

// beyond returns the findings that the others do not have, or have in a milder form.
func beyond(findings []diff.Finding, others map[findingKey]verdict) []diff.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f diff.Finding) bool {
		other, known := others[keyOf(f)]
		return known && !f.Impact.Worse(other.impact) && (f.When != diff.AnyWrite || other.when == diff.AnyWrite)
	})
}

func links(pub, sub *catalog.Snapshot) (all []diff.Link) {
	for _, s := range sub.Subscriptions {
		all = append(all, diff.Link{Pair: diff.Pair{Publisher: pub, Subscriber: sub}, Reader: s})
	}
	return all
}

// sent returns the operations that any of the subscriber's subscriptions is sent, by table.
func sent(pub, sub *catalog.Snapshot) map[catalog.Name]catalog.Operations {
	all := map[catalog.Name]catalog.Operations{}
	for _, link := range links(pub, sub) {
		for name, s := range link.Sent() {
			all[name] = all[name].Union(s.Operations)
		}
	}
	return all
}

// findings judges two snapshots, which may be of different stages. It returns no harmless one.
func findings(pub, sub *catalog.Snapshot, v view, include func(catalog.Name) bool) (all []diff.Finding) {
	for _, link := range links(pub, sub) {
		if link.Include = include; v != asItIs {
			reader := *link.Reader
			reader.Tables = nil
			for _, name := range slices.SortedFunc(maps.Keys(link.Sent()), catalog.Name.Compare) {
				if t := link.Reader.Table(name); t != nil {
					reader.Tables = append(reader.Tables, *t)
				} else if v == refreshed && sub.Table(name) != nil {
					reader.Tables = append(reader.Tables, catalog.SubscribedTable{Name: name, State: catalog.SyncReady})
				}
			}
			link.Reader = &reader
		}
		for _, f := range diff.Compare(link).Findings {
			ofTheStage := slices.Contains([]diff.RuleName{"missing-slot", "subscription-disabled", "nothing-checked"}, f.Rule)
			if f.Impact != diff.Compatible && !ofTheStage && (v == asItIs || !wantsRefresh(f)) {
				all = append(all, f)
			}
		}
	}
	return all
}

func wantsRefresh(f diff.Finding) bool {
	return f.Rule == "table-not-subscribed" || f.Rule == "table-not-published"
}

// news returns the findings that the migration has brought in.
func (p *planner) news(pub, sub *catalog.Snapshot, v view, include func(catalog.Name) bool) []diff.Finding {
	return beyond(findings(pub, sub, v, include), p.older)
}

// troubled reports whether a table had such a finding before the migration.
func (p *planner) troubled(table catalog.Name, match func(verdict) bool) bool {
	for key, v := range p.older {
		if key.object.Table() == table && match(v) {
			return true
		}
	}
	return false
}

// comparable reports whether the play can expect a table's rows to be equal.
func (p *planner) comparable(table catalog.Name) bool {
	return p.touched[table] && !slices.Contains(p.rows.Quiet, table) && !p.troubled(table, func(v verdict) bool { return v.impact == diff.Diverges })
}
