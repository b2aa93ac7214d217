package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

var (
	unusableIdentity = define(Rule{
		Name: "unusable-identity", Impact: Halts,
		Summary: "The subscriber cannot find the row that an UPDATE or DELETE is for.",
		Explanation: "It looks rows up by its identity index or primary key, all of whose columns must be in the " +
			"publisher's replica identity. With neither, the publisher must have REPLICA IDENTITY FULL, and every " +
			"column's type must have equality, which json, xml and point lack. The identity must also hold the columns " +
			"by which the subscriber's table is partitioned.",
		Error:  `publisher did not send replica identity column expected by the logical replication target relation "…"`,
		Remedy: "Give the subscriber the publisher's key. Changes already sent keep the identity that they were sent with.",
	})
	rowsNotFound = define(Rule{
		Name: "rows-not-found", Impact: Diverges,
		Summary: "The subscriber looks for rows by values that are not sent, and skips UPDATE and DELETE.",
		Explanation: "Without a key it compares whole rows, and takes each column that is not sent for NULL. It finds " +
			"nothing if its own default fills such a column, if a partition logs less than the root that it is sent as promises, " +
			"if a partition key that is not sent leads it to the wrong partition, or if on PostgreSQL 18 its primary key is deferrable. " +
			"The change is dropped without an error.",
		Remedy: "Give both sides a key, or make the columns and replica identities agree. Then compare the rows.",
	})
)

// lookupIndex returns the index by which the apply worker finds rows, or nil.
func lookupIndex(t *catalog.Table) *catalog.Index {
	if x := identityIndex(t); x != nil {
		return x
	}
	return primaryKey(t)
}

// subscriberIdentity judges how each of the subscriber's tables finds old rows.
func (p *path) subscriberIdentity() {
	// Where the publisher refuses these writes, none arrives.
	sources := slices.DeleteFunc(slices.Clone(p.from.sources), func(t *catalog.Table) bool {
		return t.Identity != catalog.IdentityFull && identityIndex(t) == nil
	})
	if len(sources) == 0 {
		return
	}
	for _, target := range p.sub.leaves(p.to) {
		feeding := sources
		if origin := p.origin(target); origin != p.from.Table && origin.Kind == catalog.OrdinaryTable {
			if feeding = []*catalog.Table{origin}; !slices.Contains(sources, origin) {
				continue
			}
		}
		if target.IsTable() {
			p.lookup(target, feeding)
		}
	}
	for _, target := range p.targets() {
		if target.PartitionKey != nil {
			p.oldRowRouting(target, sources)
		}
	}
}

// oldRowRouting judges the choice of a partition of t to look in. It is made from
// the old row, which has NULL in all that the publisher does not log.
func (p *path) oldRowRouting(t *catalog.Table, sources []*catalog.Table) {
	if origin := p.origin(t); origin != p.from.Table {
		sources = slices.DeleteFunc(p.pub.leaves(origin), func(leaf *catalog.Table) bool { return !slices.Contains(sources, leaf) })
	}
	key, partitions := keyReads(t.PartitionKey), p.sub.partitions[t.Name]
	var blank []string
	for _, source := range sources {
		logged := slices.DeleteFunc(identityColumns(source), func(name string) bool { return !p.receives(name) })
		blank = append(blank, outside(outside(key, logged), blank)...)
	}
	caught := t.PartitionKey.Strategy == catalog.ByHash || slices.ContainsFunc(partitions, func(partition *catalog.Table) bool {
		return partition.Bound == defaultBound || listsNull.MatchString(partition.Bound)
	})
	if blank == nil || p.readsRenamed(key) || len(partitions) == 0 || caught && len(partitions) == 1 {
		return
	}
	f := p.lookupFinding(
		fmt.Sprintf("The subscriber partitions %s by %s, whose old value is not sent. ", t.Name, ident.List(blank)),
		p.logWholeRows(blank, "Or partition the subscriber's table by columns of the publisher's key.")...)
	if caught {
		f.Message, f.Repair = f.Message+"It looks for the row in the partition that takes NULL, and skips the change.", append(f.Repair, p.recopy())
		p.report(rowsNotFound, tableObject(p.from.Name), f)
		return
	}
	f.Message += "It finds no partition in which to look for the row."
	f.Error = fmt.Sprintf(`no partition of relation "%s" found for row`, t.Name.Name)
	f = p.complete(unusableIdentity, tableObject(p.from.Name), f)
	p.suspect(f, rowLookups)
	// A partition that logs less than its root promises is one fault, with one repair.
	if known := p.found[newID(p.key(), rowsNotFound.Name, f.Object)]; known != nil && outside(blank, identityColumns(p.from.Table)) == nil {
		if first := &p.result.Findings[known.at]; !strings.Contains(first.Message, unroutedDelete) {
			first.Message += unroutedDelete
		}
		return
	}
	p.add(f)
}

const unroutedDelete = " A DELETE also lacks the partition key, and stops the subscription."

// listsNull matches the bound of a list partition that takes NULL.
var listsNull = regexp.MustCompile(`^FOR VALUES IN \(([^']|'[^']*')*\bNULL\b`)

func (p *path) lookupFinding(message string, repair ...Step) Finding {
	operations := lookups(p.from.operations, "or")
	return Finding{
		When: SomeOperations, Cause: "identity of " + p.from.Name.String(), Message: message, Repair: repair,
		Example: "any " + operations, Rerun: fmt.Sprintf("%s a row of %s", operations, p.from.Name),
		Evidence: p.between(
			fmt.Sprintf("replica identity %s (%s)", p.from.Identity, ident.List(identityColumns(p.from.Table))),
			fmt.Sprintf("key (%s)", ident.List(keyColumns(lookupIndex(p.to))))),
	}
}

func (p *path) lookup(target *catalog.Table, sources []*catalog.Table) {
	object, name := tableObject(p.from.Name), target.Name
	key := keyColumns(lookupIndex(target))
	if p.readsRenamed(key) {
		return
	}
	// The stream describes the sent table's identity, whichever partition a row is from.
	promised := slices.DeleteFunc(identityColumns(p.from.Table), func(c string) bool { return !p.from.sends(p.from.Column(c)) })
	// From 18 on a deferrable primary key lets the change in, and is then not used.
	deferred := findIndex(target, func(x *catalog.Index) bool { return key == nil && x.Primary && p.sub.Server.Major() >= 18 })
	switch unsent := outside(append(keyColumns(deferred), key...), promised); {
	case key == nil && deferred == nil && p.from.Identity != catalog.IdentityFull:
		f := p.lookupFinding(fmt.Sprintf("The subscriber has no key on %s, and the publisher does not send whole old rows.", name), p.giveKey(target)...)
		f.Error = fmt.Sprintf(`logical replication target relation "%s.%s" has neither REPLICA IDENTITY index nor PRIMARY KEY `+
			`and published relation does not have REPLICA IDENTITY FULL`, p.from.Name.Schema, p.from.Name.Name)
		p.riskOfOperation(p.report(unusableIdentity, object, f), rowLookups, target == p.to)
		return
	case unsent != nil:
		f := p.lookupFinding(fmt.Sprintf("The subscriber finds rows of %s by (%s). The replica identity of the publisher's %s does not include %s.",
			name, ident.List(append(keyColumns(deferred), key...)), p.from.Name, ident.List(unsent)), p.giveKey(target)...)
		f.Error = fmt.Sprintf(`publisher did not send replica identity column expected by the logical replication target relation "%s.%s"`,
			p.from.Name.Schema, p.from.Name.Name)
		p.riskOfOperation(p.report(unusableIdentity, object, f), rowLookups, target == p.to)
		return
	case key == nil && p.from.Identity != catalog.IdentityFull && slices.ContainsFunc(p.from.Columns, func(c catalog.Column) bool {
		return p.from.sends(&c) && !slices.Contains(promised, c.Name)
	}):
		p.report(rowsNotFound, object, p.lookupFinding(
			fmt.Sprintf("The subscriber's primary key on %s is deferrable, so it looks for whole old rows, which are not sent. It finds none, and skips the change.", name),
			append(p.giveKey(target), p.recopy())...))
		return
	case key == nil:
		key = promised
		p.wholeRowLookup(target)
	}
	for _, source := range sources {
		if unlogged := outside(key, identityColumns(source)); unlogged != nil {
			p.report(rowsNotFound, object, p.lookupFinding(
				fmt.Sprintf("The subscriber finds rows of %s by (%s), but partition %s does not log the old value of %s. Such changes are skipped.",
					name, ident.List(key), source.Name, ident.List(unlogged)),
				Step{Side: Publisher, Action: SetIdentity, Object: tableObject(source.Name), Definition: "FULL"}, p.recopy()))
		}
	}
}

func (p *path) recopy() Step {
	return Step{Side: Subscriber, Action: Backfill, Object: tableObject(p.to.Name), Note: "Compare the rows, and mend those that missed a change."}
}

// logWholeRows has the publisher send the old values of all columns, which must
// include the needed ones.
func (p *path) logWholeRows(needed []string, note string) []Step {
	var steps []Step
	for _, t := range append([]*catalog.Table{p.from.Table}, p.from.sources...) {
		if t.Identity != catalog.IdentityFull {
			steps = append(steps, Step{Side: Publisher, Action: SetIdentity, Object: tableObject(t.Name), Definition: "FULL"})
		}
	}
	if steps == nil || p.from.by[0].columnList() != nil || slices.ContainsFunc(needed, func(name string) bool { return !p.receives(name) }) {
		return []Step{{
			Side: Publisher, Action: Decide, Object: tableObject(p.from.Name),
			Note: strings.TrimSpace("Send the columns by which the subscriber finds its rows, as part of the replica identity. " + note),
		}}
	}
	steps = unique(steps)
	steps[0].Note = note
	return steps
}

// keyInstead gives a subscriber that compares whole rows the publisher's primary
// key, if there is one.
func (p *path) keyInstead(target *catalog.Table) []Step {
	key := keyColumns(primaryKey(p.from.Table))
	if key == nil || findIndex(target, func(x *catalog.Index) bool { return x.Primary }) != nil ||
		slices.ContainsFunc(key, func(name string) bool { return !p.receives(name) }) {
		return nil
	}
	return []Step{{Side: Subscriber, Action: AddConstraint, Object: tableObject(target.Name), Definition: primaryKeySQL(key)}}
}

func (p *path) storeAsText(column string) Step {
	return Step{
		Side: Subscriber, Action: AlterType, Object: p.alterable(p.to, column), Definition: "text",
		Note: "Text has equality. A primary key on both sides would do instead, if the table can have one.",
	}
}

// giveKey makes the publisher's key the one that the subscriber looks rows up by.
func (p *path) giveKey(target *catalog.Table) []Step {
	key, object := keyColumns(identityIndex(p.from.Table)), tableObject(target.Name)
	if own := lookupIndex(target); key == nil && own != nil && slices.ContainsFunc(keyColumns(own), func(name string) bool { return !p.receives(name) }) {
		return p.dropIndex(target, own, "Its columns are not all sent.")
	} else if key == nil {
		return p.logWholeRows(nil, "Or give the partitioned table a key.")
	}
	if x := findIndex(target, func(x *catalog.Index) bool { return canIdentify(target, x) && outside(keyColumns(x), key) == nil }); x != nil {
		return []Step{{Side: Subscriber, Action: SetIdentity, Object: object, Definition: "USING INDEX " + ident.Quote(x.Name)}}
	}
	var steps []Step
	if target.Identity == catalog.IdentityIndex {
		steps = append(steps, Step{Side: Subscriber, Action: SetIdentity, Object: object, Definition: "DEFAULT"})
	}
	if old := findIndex(target, func(x *catalog.Index) bool { return x.Primary }); old != nil {
		if old.Inherited {
			return p.logWholeRows(keyColumns(old), "")
		}
		steps = append(steps, Step{Side: Subscriber, Action: DropConstraint, Object: object, Name: old.Name})
	}
	return append(steps, Step{Side: Subscriber, Action: AddConstraint, Object: object, Definition: primaryKeySQL(key)})
}

// wholeRowLookup judges the search for a row that equals the old one in every
// column but the generated ones.
func (p *path) wholeRowLookup(target *catalog.Table) {
	for i := range target.Columns {
		to := p.to.Column(target.Columns[i].Name)
		name, object := ident.Quote(to.Name), columnObject(p.from.Name, to.Name)
		switch {
		case to.Computed() || p.renamed[to.Name]:
		case !p.receives(to.Name):
			if !p.staysNull(to) {
				repair := p.keyInstead(target)
				if repair == nil {
					repair = append(p.leaveNull(to, "A primary key on both sides would do instead, if the table can have one."), Step{
						Side: Subscriber, Action: AlterType, Object: p.alterable(p.to, to.Name), Definition: typeSQL(to.Type) + " USING NULL",
						Note: "Old rows must have NULL there too.",
					})
				}
				p.report(rowsNotFound, object, p.lookupFinding(
					fmt.Sprintf("With no key on %s, the subscriber looks for a row that has NULL in %s, which it fills itself. "+
						"It finds none, and skips the change.", target.Name, name),
					append(repair, p.recopy())...))
			}
		case !values.Of(p.Subscriber, to.Type).HasEquality():
			f := p.lookupFinding(
				fmt.Sprintf("With no key on %s, the subscriber compares whole rows. It cannot compare %s, as %s has no equality.", target.Name, name, to.Type.SQL),
				p.keyInstead(target)...)
			if f.Repair == nil {
				f.Repair = []Step{p.storeAsText(to.Name)}
			}
			f.Error = "could not identify an equality operator for type " + to.Type.SQL
			p.suspect(p.report(unusableIdentity, object, f), rowLookups)
		}
	}
}
