package diff

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

var stricterUnique = define(Rule{
	Name: "stricter-unique", Impact: Halts,
	Summary: "A unique or exclusion constraint on the subscriber refuses rows that the publisher can hold together.",
	Explanation: "It is harmless only if the publisher has one that is at least as strict: on the same columns or fewer, " +
		"over the same rows or more, with NULLs, letter case and rounding treated alike, and checked at once. " +
		"The subscriber checks row by row, so a constraint that the publisher defers does not count. " +
		`From PostgreSQL 18 on the error reads: conflict detected on relation "…".`,
	Error:  `duplicate key value violates unique constraint "…"`,
	Remedy: "Drop it on the subscriber. To tighten instead, add it on the publisher, let the backlog drain, and on the subscriber last.",
})

// freshValues matches the defaults that never give one value twice.
var freshValues = regexp.MustCompile(`^\(*(nextval|gen_random_uuid|uuidv[47]|[\w"]+\.uuid_generate_v[14]\w*)\(`)

// total lists functions that give NULL for NULL alone.
var total = []string{"lower", "upper", "btrim", "ltrim", "rtrim", "trim", "md5", "abs", "date_trunc", "left"}

func enforces(x *catalog.Index) bool { return (x.Unique || x.Exclusion) && !x.Deferrable && !x.Unready }

func (p *path) uniqueness(origin, target *catalog.Table, x *catalog.Index) {
	if !p.foldsMore(x) && findIndex(origin, func(y *catalog.Index) bool {
		return y.Unique == x.Unique && y.Exclusion == x.Exclusion && (!y.Deferrable || x.Deferrable) && (!y.Invalid || x.Invalid) &&
			(y.NullsNotDistinct || !x.NullsNotDistinct) && p.sameEntries(y, x)
	}) != nil {
		return
	}
	p.emptyPeriod(origin, target, x)
	object := p.object(indexReads(x))
	if x.Deferrable {
		p.harmless(impliedConstraint, object, fmt.Sprintf("The subscriber's %s is deferrable, and the apply worker never comes back to check it.", ident.Quote(x.Name)))
		return
	}
	u := uniqueQuestion{path: p, x: x, keys: p.keys(p.sub, x)}
	if p.read(p.sub, x.Predicate); p.foldsMore(x) {
		u.reason = "Its database changes the case of letters beyond ASCII, such as É and é, and the publisher's does not."
	}
	what := "the unique index " + describeIndex(x)
	if !x.Unique {
		what = "the exclusion constraint " + describeIndex(x)
	}
	switch {
	case u.neverCollides() || u.impliedIn(origin):
		p.harmless(impliedConstraint, object, fmt.Sprintf("The subscriber has %s. No two rows that are sent can break it.", what))
	case p.blind:
		p.unreadable(object, "what bears on the subscriber's index "+ident.Quote(x.Name))
	case u.doubt != "":
		p.report(unknownConstraint, object, Finding{
			Message:  fmt.Sprintf("The subscriber has %s. Whether the publisher's implies it is not known: %s.", what, u.doubt),
			Evidence: p.between("nothing is known to imply it", what), Probe: "Make the two constraints and their columns' types the same.",
		})
	default:
		f := Finding{
			When: SomeValues, Error: p.conflictError(target, x), Evidence: p.between("nothing implies "+what, what),
			Message: fmt.Sprintf("The subscriber has %s. %s", what, u.why()),
			Example: fmt.Sprintf("two rows that agree in %s", ident.List(indexReads(x))),
			Repair:  p.dropIndex(target, x, writerFirst),
		}
		if u.example != "" {
			f.Example = u.example
		}
		if x == lookupIndex(target) && findsRows(p.from.operations) {
			f.Repair = p.replaceKey(target, x)
		}
		f.Rerun = fmt.Sprintf("write %s to %s", f.Example, p.from.Name)
		p.suspect(p.report(stricterUnique, object, f), rowWrites)
	}
}

// foldsMore reports whether an index changes the case of letters that the
// publisher's database leaves alone.
func (p *path) foldsMore(x *catalog.Index) bool {
	return x.Exprs != nil && p.pub.asciiOnly() && !p.sub.asciiOnly() &&
		slices.ContainsFunc(p.keys(p.sub, x), func(k indexKey) bool {
			return k.Collation.IsZero() && (k.function == "lower" || k.function == "upper")
		})
}

// period returns the column of WITHOUT OVERLAPS, or "".
func period(x *catalog.Index) string {
	if !x.Unique || !x.Exclusion {
		return ""
	}
	return x.Keys[len(x.Keys)-1].Column
}

// emptyPeriod judges what WITHOUT OVERLAPS asks beyond an exclusion constraint.
func (p *path) emptyPeriod(origin, target *catalog.Table, x *catalog.Index) {
	column := period(x)
	if column == "" || findIndex(origin, func(y *catalog.Index) bool { return period(y) == column }) != nil {
		return
	}
	what := "WITHOUT OVERLAPS in " + describeIndex(x)
	p.enforce(target, demand{
		what: what, condition: logic.Parse("(NOT isempty(x))").Substitute("x", logic.Col(column)), columns: []string{column}, rule: stricterUnique, quiet: true,
		finding: Finding{
			Message: fmt.Sprintf("The subscriber has %s, which refuses an empty range. The publisher accepts one.", what),
			Error:   fmt.Sprintf(`empty WITHOUT OVERLAPS value found in column "%s" in relation "%s"`, column, target.Name.Name),
			Example: assignment(column, "'empty'"),
			Repair:  p.dropIndex(target, x, writerFirst),
		},
	})
}

// replaceKey drops the index that rows are found by, and leaves a way to find them.
func (p *path) replaceKey(target *catalog.Table, x *catalog.Index) []Step {
	steps, key := p.dropIndex(target, x, ""), keyColumns(identityIndex(p.from.Table))
	switch {
	case key == nil:
		return steps
	case outside(key, keyColumns(x)) == nil && p.retype(key) != nil:
		return p.retype(key)
	case !x.Primary && primaryKey(target) != nil:
		return append([]Step{{Side: Subscriber, Action: SetIdentity, Object: tableObject(target.Name), Definition: "DEFAULT"}}, steps...)
	case x.Inherited || x.Primary && outside(key, keyColumns(x)) == nil && !x.Exclusion:
		return []Step{{
			Side: Subscriber, Action: Decide, Object: tableObject(target.Name),
			Note: fmt.Sprintf("Replace %s by a key like the publisher's, on (%s) and of the same types.", ident.Quote(x.Name), ident.List(key)),
		}}
	case !x.Primary:
		steps = append([]Step{{Side: Subscriber, Action: SetIdentity, Object: tableObject(target.Name), Definition: "DEFAULT"}}, steps...)
	}
	return append(steps, Step{Side: Subscriber, Action: AddConstraint, Object: tableObject(target.Name), Definition: primaryKeySQL(key)})
}

func (c *comparison) conflictError(t *catalog.Table, x *catalog.Index) string {
	switch {
	case x.Exclusion:
		return fmt.Sprintf(`conflicting key value violates exclusion constraint "%s"`, x.Name)
	case c.sub.Server.Major() >= 18:
		return fmt.Sprintf(`conflict detected on relation "%s.%s": conflict=…`, t.Name.Schema, t.Name.Name)
	}
	return fmt.Sprintf(`duplicate key value violates unique constraint "%s"`, x.Name)
}

// uniqueQuestion asks whether two rows that conflict under the subscriber's index
// x would have conflicted on the publisher too.
type uniqueQuestion struct {
	*path
	x    *catalog.Index
	keys []indexKey
	// These say why the nearest of the publisher's indexes did not do.
	reason, example, doubt string
}

func (u *uniqueQuestion) why() string {
	if u.reason != "" {
		return u.reason
	}
	return "The publisher accepts rows that conflict under it."
}

// neverCollides reports whether the index is safe whatever the publisher allows.
func (u *uniqueQuestion) neverCollides() bool {
	for _, key := range u.keys {
		if key.Column == "" || u.receives(key.Column) || key.operator() != "=" {
			continue
		}
		c := u.to.Column(key.Column)
		switch fill := u.fill(c); {
		case c.Computed():
		case c.Generated != "", fill == nil && !u.x.NullsNotDistinct, fill != nil && freshValues.MatchString(u.read(u.sub, fill).SQL):
			return true
		}
	}
	return u.x.Predicate != nil && u.meets(logic.Not(logic.IsTrue(logic.Of(u.x.Predicate)))).Verdict == logic.Implied
}

func (u *uniqueQuestion) impliedIn(t *catalog.Table) bool {
	for i := range t.Indexes {
		if y := &t.Indexes[i]; (y.Unique || y.Exclusion) && !y.Invalid && u.impliedBy(t, y) {
			return true
		}
	}
	// Rows of different partitions differ in the partition key.
	partitions := u.pub.partitions[t.Name]
	return t.PartitionKey != nil &&
		(len(partitions) < 2 || !slices.ContainsFunc(keyReads(t.PartitionKey), func(column string) bool { return !u.fixes(column, catalog.Name{}) })) &&
		!slices.ContainsFunc(partitions, func(partition *catalog.Table) bool { return !u.impliedIn(partition) })
}

func (u *uniqueQuestion) impliedBy(t *catalog.Table, y *catalog.Index) bool {
	// A column that the subscriber's index leaves out must be the same in all rows.
	others := outside(indexReads(y), append(indexReads(u.x), u.formulaReads()...))
	if others != nil && (len(others) == len(indexReads(y)) || t.PartitionOf.IsZero() && u.from.filters() == nil && len(t.Checks) == 0) {
		return false
	}
	row := u.row(t)
	if slices.ContainsFunc(others, func(column string) bool {
		bounds := row.Bounds(column)
		return bounds.Null || !bounds.Finite || len(bounds.Values) > 1
	}) {
		return false
	}
	// What is true of both rows of a conflict, and what must then be true for y to see them.
	var given, needed []logic.Expr
	if u.x.Predicate != nil {
		given = append(given, logic.IsTrue(logic.Of(u.x.Predicate)))
	}
	for _, key := range u.keys {
		if key.Column != "" && !u.x.NullsNotDistinct {
			given = append(given, logic.NotNull(key.Column))
		}
	}
	for _, key := range u.path.keys(u.pub, y) {
		if key.Column != "" && key.Column == period(y) && key.operator() != "=" && u.fixes(key.Column, key.Collation) {
			continue // equal ranges overlap, as none is empty
		}
		if (key.operator() != "=" || !slices.Contains(others, key.Column)) && !u.determines(row, key) {
			return false
		}
		if u.x.NullsNotDistinct && !y.NullsNotDistinct {
			for _, column := range key.expr.Columns() {
				needed = append(needed, logic.NotNull(column))
			}
		}
	}
	if y.Predicate != nil {
		needed = append(needed, logic.IsTrue(logic.Of(u.read(u.pub, y.Predicate))))
	}
	if y.Deferrable {
		u.reason = fmt.Sprintf("The publisher defers its %s, so rows can conflict within a transaction. The subscriber checks each row.", ident.Quote(y.Name))
		u.example = fmt.Sprintf("an UPDATE that swaps %s between two rows", ident.List(indexReads(y)))
		return false
	}
	if needed == nil {
		return true
	}
	result := row.Implies(logic.Or(logic.Not(u.stored(logic.And(given...))), logic.And(needed...)))
	switch result.Verdict {
	case logic.Unknown:
		u.doubt = result.Reason
	case logic.Broken:
		u.reason = fmt.Sprintf("The publisher's %s does not cover all the rows that it does.", describeIndex(y))
		if shown := example(result.Example); shown != "" {
			u.example = fmt.Sprintf("two rows with %s that agree in %s", shown, ident.List(indexReads(u.x)))
		}
	case logic.Implied:
	}
	return result.Verdict == logic.Implied
}

// formulaReads returns the columns behind the index's generated ones.
func (u *uniqueQuestion) formulaReads() []string {
	var columns []string
	for _, name := range indexReads(u.x) {
		if c := u.to.Column(name); c.Computed() {
			columns = append(columns, c.Default.Columns...)
		}
	}
	return columns
}

// determines reports whether rows that conflict under x also do in a key of the publisher's.
func (u *uniqueQuestion) determines(row *logic.Row, key indexKey) bool {
	for _, own := range u.keys {
		switch {
		case own.operator() != key.operator():
		case key.Column != "" && own.Column == key.Column && key.operator() != "=":
			return u.alike([]string{key.Column})
		case (key.Column == "" || own.Column == "") && u.sameCollation(key.Collation, own.Collation) && row.Same(key.expr, u.stored(own.expr)):
			return true
		}
	}
	if key.operator() != "=" || key.Column == "" && !slices.Contains(total, key.function) {
		return false
	}
	return !slices.ContainsFunc(key.expr.Columns(), func(column string) bool { return !u.fixes(column, key.Collation) })
}

// fixes reports whether rows that conflict under x have equal values in a
// publisher's column, compared under that collation.
func (u *uniqueQuestion) fixes(column string, collation catalog.Name) bool {
	i := slices.IndexFunc(u.keys, func(k indexKey) bool { return k.Column == column && k.operator() == "=" })
	switch {
	case i < 0 || !u.receives(column) && !u.alike([]string{column}):
		return false
	case !u.sameCollation(collation, u.keys[i].Collation):
		u.reason = fmt.Sprintf("Under its collation %s, values of %s are equal that the publisher tells apart.", u.keys[i].Collation, ident.Quote(column))
		return false
	}
	k := u.carry(u.from.Column(column).Type, u.to.Column(column).Type)
	if k.alike {
		return true
	}
	switch collision := values.Collide(k.sent, k.kept); collision.Outcome {
	case values.Kept:
		return true
	case values.Changed:
		u.reason = fmt.Sprintf("In the subscriber's type, values of %s are equal that the publisher tells apart.", ident.Quote(column))
		u.example = fmt.Sprintf("two rows with %s and %s", assignment(column, ident.Literal(collision.A)), ident.Literal(collision.B))
	case values.Unknown, values.Refused:
		u.doubt = fmt.Sprintf("distinct values of %s may be equal in the subscriber's type", ident.Quote(column))
	}
	return false
}

// sameCollation reports whether strings that are equal under the subscriber's
// collation are so under the publisher's.
func (c *comparison) sameCollation(sent, kept catalog.Name) bool {
	loose := func(s *side, name catalog.Name) bool {
		return slices.Contains(s.Collations, catalog.Collation{Name: name, Nondeterministic: true})
	}
	return !loose(c.sub, kept) || sent == kept && loose(c.pub, sent)
}
