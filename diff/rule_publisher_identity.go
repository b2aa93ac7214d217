package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

var (
	noReplicaIdentity = define(Rule{
		Name: "no-replica-identity", Impact: Blocks,
		Summary: "A published table has no replica identity, so the publisher refuses UPDATE and DELETE on it.",
		Explanation: "A table in any publication of updates or deletes needs a primary key, an identity index or " +
			"REPLICA IDENTITY FULL. A deferrable key does not count, and after the identity index is dropped the " +
			"primary key does not step in. Each partition needs its own.",
		Error:  `cannot update table "…" because it does not have a replica identity and publishes updates`,
		Remedy: "Add a primary key on the publisher, or set REPLICA IDENTITY FULL there, or publish inserts only.",
	})
	identityNotCovered = define(Rule{
		Name: "identity-not-covered", Impact: Blocks,
		Summary: "A publication does not fit the table's replica identity, so the publisher refuses UPDATE and DELETE.",
		Explanation: "A row filter may read identity columns only. A column list must hold all of them, and none is " +
			"allowed with REPLICA IDENTITY FULL. From PostgreSQL 18 on, generated columns in the identity must be published.",
		Error:  `cannot update table "…"`,
		Remedy: "Change the replica identity or the publication on the publisher.",
	})
	unfitRepublication = define(Rule{
		Name: "unfit-republication", Impact: Halts,
		Summary: "The subscriber publishes the table in its turn, with a replica identity that does not allow it.",
		Explanation: "The apply worker is refused an UPDATE or DELETE as any other session would be: where the table has no " +
			"replica identity, or one that the row filter or column list of the subscriber's own publication does not fit.",
		Error:  `cannot update table "…"`,
		Remedy: "Change the replica identity or the publication on the subscriber.",
	})
)

// publisherIdentity judges what the publisher checks before an UPDATE or DELETE.
func (p *path) publisherIdentity() {
	for _, t := range p.from.sources {
		p.publishedIdentity(p.pub, t)
	}
}

// republication judges the same on the subscriber, whose own publications bind the apply worker.
func (p *path) republication() {
	for _, t := range p.sub.leaves(p.to) {
		p.publishedIdentity(p.sub, t)
	}
}

// publishedIdentity counts every publication that has the table, whether or not this link reads it.
func (p *path) publishedIdentity(s *side, t *catalog.Table) {
	var published catalog.Operations
	for _, publication := range s.Publications {
		if m, ok := s.member(publication, t); ok && findsRows(publication.Operations) {
			published = published.Union(publication.Operations)
			p.identityCover(s, t, m)
		}
	}
	if findsRows(published) && t.Identity != catalog.IdentityFull && identityIndex(t) == nil {
		p.noIdentity(s, t, published)
	}
}

// refusal reports that a side refuses to update or delete rows of a table that it publishes.
func (p *path) refusal(s *side, rule *Rule, t *catalog.Table, refused catalog.Operations, message string, repair ...Step) {
	fact := fmt.Sprintf("%s has replica identity %s, and publishes %s", t.Name, t.Identity, refused)
	if s == p.sub {
		if refused = refused.Intersect(p.from.arriving()).Intersect(rowLookups); !refused.Any() {
			return
		}
	}
	verb, kind := "update", "updates"
	if !refused.Update {
		verb, kind = "delete from", "deletes"
	}
	root := t
	for s.parent(root) != nil {
		root = s.parent(root)
	}
	for i := range repair {
		repair[i].Side = cmp.Or(repair[i].Side, s.name)
	}
	f := Finding{
		When: SomeOperations, Cause: "identity of " + root.Name.String(), Example: "any " + lookups(refused, "or"),
		Message:  fmt.Sprintf("%s The publisher refuses %s on it.", message, lookups(refused, "and")),
		Error:    fmt.Sprintf(`cannot %s table "%s"`, verb, t.Name.Name),
		Evidence: []Evidence{p.observed(Writer, fact)}, Repair: repair,
		Rerun: fmt.Sprintf("%s a row of %s", lookups(refused, "or"), t.Name),
	}
	if rule == noReplicaIdentity {
		f.Error += " because it does not have a replica identity and publishes " + kind
	}
	if s == p.pub {
		p.report(rule, tableObject(t.Name), f)
		return
	}
	f.Message = fmt.Sprintf("The subscriber has a publication of its own. %s So it refuses to apply %s.", message, lookups(refused, "and"))
	f.Evidence, f.Rerun = p.between(p.sentFact(), fact), fmt.Sprintf("%s a row of %s", lookups(refused, "or"), p.from.Name)
	// A change whose row is not found is skipped before it is refused.
	p.suspect(p.report(unfitRepublication, tableObject(p.from.Name), f), refused)
}

func (p *path) noIdentity(s *side, t *catalog.Table, refused catalog.Operations) {
	why := "no primary key and no other replica identity"
	switch {
	case t.Identity == catalog.IdentityNothing:
		why = "REPLICA IDENTITY NOTHING"
	case t.Identity == catalog.IdentityIndex:
		why = "lost the index that was its replica identity"
	case findIndex(t, func(x *catalog.Index) bool { return x.Primary }) != nil:
		why = "a deferrable primary key, which cannot be a replica identity"
	}
	p.refusal(s, noReplicaIdentity, t, refused, fmt.Sprintf("%s is published and has %s.", t.Name, why), p.chooseIdentity(t))
}

// chooseIdentity picks the identity under which the subscriber finds its rows:
// an index with the columns of the subscriber's key, else FULL.
func (p *path) chooseIdentity(t *catalog.Table) Step {
	step := Step{
		Action: SetIdentity, Object: tableObject(t.Name), Definition: "FULL",
		Note: "This logs whole old rows. A primary key on both sides is cheaper, if the table can have one.",
	}
	if p.to == nil {
		return step
	}
	needed := keyColumns(lookupIndex(p.to))
	if x := findIndex(t, func(x *catalog.Index) bool {
		return needed != nil && canIdentify(t, x) && outside(needed, keyColumns(x)) == nil
	}); x != nil {
		if step.Definition, step.Note = "USING INDEX "+ident.Quote(x.Name), ""; x.Primary {
			step.Definition = "DEFAULT"
		}
	}
	if i := slices.IndexFunc(p.to.Columns, func(c catalog.Column) bool { return !c.Computed() && !values.Of(p.Subscriber, c.Type).HasEquality() }); needed == nil && i >= 0 {
		step.Action, step.Definition = Decide, ""
		step.Note = fmt.Sprintf("Give the table a primary key on both sides. REPLICA IDENTITY FULL would halt the subscriber, which cannot compare %s.",
			ident.Quote(p.to.Columns[i].Name))
	}
	return step
}

func (p *path) identityCover(s *side, t *catalog.Table, m membership) {
	full, list, filter := t.Identity == catalog.IdentityFull, m.columnList(), m.filter()
	if list == nil && filter == nil && (s.Server.Major() < 18 || !slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.Computed() })) {
		return
	}
	identity, publication := identityColumns(t), ident.Quote(m.publication.Name)
	report := func(message string, repair ...Step) {
		p.refusal(s, identityNotCovered, t, m.publication.Operations, message, repair...)
	}
	decide := func(note string) Step {
		return Step{Action: Decide, Object: tableObject(t.Name), Note: note}
	}
	byKey := decide("Give the table a key that is published, and make that its replica identity.")
	if key := primaryKey(t); key != nil && t.Identity != catalog.IdentityDefault && (filter == nil || outside(filter.Columns, keyColumns(key)) == nil) &&
		!slices.ContainsFunc(key.Keys, func(k catalog.IndexKey) bool { return !m.sends(t.Column(k.Column)) }) {
		byKey = Step{Action: SetIdentity, Object: tableObject(t.Name), Definition: "DEFAULT"}
	}

	if filter != nil && !full && outside(filter.Columns, identity) != nil {
		repair := Step{Action: SetIdentity, Object: tableObject(t.Name), Definition: "FULL"}
		if list != nil {
			repair = decide("Make a unique index that has the filter's columns the replica identity.")
		}
		report(fmt.Sprintf("The row filter of %s reads %s, outside the replica identity of %s.",
			publication, ident.List(outside(filter.Columns, identity)), t.Name), repair)
	}
	switch {
	case list != nil && full:
		report(fmt.Sprintf("%s has REPLICA IDENTITY FULL, and a column list in %s.", t.Name, publication), byKey)
	case list != nil && outside(identity, list) != nil:
		report(fmt.Sprintf("The column list of %s leaves out %s, part of the replica identity of %s.",
			publication, ident.List(outside(identity, list)), t.Name), p.relist(s, m, outside(identity, list), byKey)...)
	case list == nil && s.Server.Major() >= 18:
		if unsent := slices.DeleteFunc(identity, func(name string) bool { return m.sends(t.Column(name)) }); len(unsent) > 0 {
			report(fmt.Sprintf("The replica identity of %s takes in the generated column %s, which %s does not publish.",
				t.Name, ident.List(unsent), publication), byKey)
		}
	}
}

// relist adds columns to a column list, where no other identity will do and the
// subscriber has those columns already.
func (p *path) relist(s *side, m membership, columns []string, otherwise Step) []Step {
	if otherwise.Action != Decide || s != p.pub || p.to == nil || !slices.Contains(p.Sends(), m.publication.Name) ||
		len(p.pub.heirs[m.listed.Name]) > 0 || slices.ContainsFunc(columns, func(name string) bool { return p.to.Column(name) == nil }) {
		return []Step{otherwise}
	}
	definition := "(" + ident.List(slices.Concat(m.columnList(), columns)) + ")"
	if filter := m.filter(); filter != nil {
		sql, ok := p.text(s, filter)
		if definition += " WHERE (" + sql + ")"; !ok {
			return []Step{otherwise}
		}
	}
	object, name := tableObject(m.listed.Name), m.publication.Name
	return []Step{
		{Action: Unpublish, Object: object, Name: name, Note: "Run this and the next step in one transaction."},
		{Action: Publish, Object: object, Name: name, Definition: definition, Note: "Every reader of the publication then gets " + ident.List(columns) + "."},
		p.recopy(),
	}
}
