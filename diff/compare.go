package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// Result is the judgement of one link.
type Result struct {
	// Findings are in [Order], harmless ones included.
	Findings []Finding
	// Tables counts the published tables that were judged.
	Tables int
	// Wanted lists, by side, the expressions whose text would settle a finding
	// or complete a repair. Pass them to [catalog.Deparse], and compare again.
	Wanted map[Side][]*catalog.Expr
	// WantsHistory is set where something is missing that may have been renamed,
	// which [Pair.Earlier] could tell.
	WantsHistory bool
	// Risks can tell whether a real change sets a finding off.
	Risks []*Risk
	// Gauges are the columns whose headroom is worth measuring, for [Link.Headroom].
	Gauges []Gauge
	// Live holds the link's sightings that still count.
	Live []Sighting

	// quiet is for [Recompare], and may be nil.
	quiet *quiet
}

// comparison is one run of the rules over one link.
type comparison struct {
	Link
	pub, sub *side
	// sent is the writer projection, and subscribed the reader's.
	sent       []*sentTable
	subscribed map[catalog.Name]*catalog.SubscribedTable

	result Result
	// found locates each finding in result, and counts what was merged into it.
	found  map[ID]*merged
	wanted map[*catalog.Expr]bool
	// remarks counts the times that a rule has reported or asked for something, new or not.
	remarks   int
	unchanged *unchanged
	memo
}

type merged struct{ at, count int }

// path is the way that one table's rows take, from the name they are sent under
// to the subscriber's table of that name.
type path struct {
	*comparison
	from *sentTable
	to   *catalog.Table
	// renamed holds the subscriber's columns that seem to be sent under another name.
	renamed map[string]bool
	// blind is set once the text of an expression was wanted in vain.
	blind bool
	// settled is set where the local rules are known to have nothing to say.
	settled bool
}

// Compare judges a link.
func Compare(link Link) Result { return newComparison(link).run() }

func (c *comparison) run() Result {
	c.tables()
	c.unsentTables()
	c.subscription()
	c.sightings()
	c.stall()
	c.rows()
	slices.SortFunc(c.result.Findings, Order)
	return c.result
}

func newComparison(link Link) *comparison {
	c := &comparison{
		Link: link, pub: newSide(Publisher, link.Publisher), sub: newSide(Subscriber, link.Subscriber),
		found: map[ID]*merged{}, wanted: map[*catalog.Expr]bool{},
		result: Result{Wanted: map[Side][]*catalog.Expr{}}, memo: newMemo(),
	}
	c.sent = c.pub.resolve(link.Sends())
	if link.Reader != nil {
		c.subscribed = make(map[catalog.Name]*catalog.SubscribedTable, len(link.Reader.Tables))
		for i, t := range link.Reader.Tables {
			c.subscribed[t.Name] = &link.Reader.Tables[i]
		}
	}
	return c
}

func (c *comparison) tables() {
	rest := c.sub.Tables // sorted alike
	paths := make([]quietPath, 0, len(c.sent))
	for _, from := range c.sent {
		for len(rest) > 0 && rest[0].Name.Compare(from.Name) < 0 {
			rest = rest[1:]
		}
		if !c.includes(from.Name) || !from.operations.Any() {
			continue
		}
		p := &path{comparison: c, from: from}
		if len(rest) > 0 && rest[0].Name == from.Name {
			p.to = rest[0]
		}
		p.settled = c.unchanged.has(p)
		c.result.Tables++
		before := c.remarks
		if p.judge(); c.remarks == before {
			paths = append(paths, quietPath{from.Table, p.to, from.operations})
		}
	}
	if c.encodingFinding == nil { // else the first table has spoken for the others
		c.result.quiet = &quiet{Link{Pair: Pair{Publisher: c.Publisher, Subscriber: c.Subscriber, Publications: c.Publications}, Reader: c.Reader}, paths}
	}
}

// judge follows a change as PostgreSQL does, and stops where the change would.
func (p *path) judge() {
	p.local((*path).publisherIdentity, (*path).columnLists, (*path).rowFilters)
	if !p.table() {
		return
	}
	p.local((*path).sentColumns)
	if !p.isSubscribed() {
		return
	}
	p.rights()
	p.heirs()
	p.silentPartitions()
	p.overlap()
	p.local((*path).triggers, (*path).types)
	if writesRows(p.from.operations) {
		p.local((*path).unsentColumns, (*path).routing, (*path).constraints, (*path).indexes, (*path).formulas, (*path).functions)
	}
	if p.from.operations.Truncate {
		p.truncation()
	}
	if findsRows(p.from.operations) {
		p.local((*path).subscriberIdentity, (*path).republication)
	}
}

// local runs rules that [Recompare] may skip. Whether such a rule speaks must
// depend on nothing but the two tables, their partition trees and [surroundings].
func (p *path) local(rules ...func(*path)) {
	if p.settled {
		return
	}
	for _, rule := range rules {
		rule(p)
	}
}

func (c *comparison) includes(table catalog.Name) bool { return c.Include == nil || c.Include(table) }

// sentAs returns what is sent under a name, or nil.
func (c *comparison) sentAs(name catalog.Name) *sentTable {
	i, ok := slices.BinarySearchFunc(c.sent, name, func(t *sentTable, n catalog.Name) int { return t.Name.Compare(n) })
	if !ok {
		return nil
	}
	return c.sent[i]
}

// text returns an expression's SQL, or notes that it is wanted.
func (c *comparison) text(s *side, e *catalog.Expr) (sql string, ok bool) {
	if e.SQL != "" {
		return e.SQL, true
	}
	if c.remarks++; !c.wanted[e] {
		c.wanted[e] = true
		c.result.Wanted[s.name] = append(c.result.Wanted[s.name], e)
	}
	return "", false
}

// read is text for an expression, which may be nil, that a verdict rests on.
func (p *path) read(s *side, e *catalog.Expr) *catalog.Expr {
	if e != nil {
		_, ok := p.text(s, e)
		p.blind = p.blind || !ok
	}
	return e
}

// maxMerged bounds how many messages one finding strings together.
const maxMerged = 3

// complete fills in what follows from a finding's rule and object.
func (c *comparison) complete(rule *Rule, object Object, f Finding) Finding {
	f.ID, f.Link, f.Rule, f.Object = newID(c.key(), rule.Name, object), c.Title(), rule.Name, object
	if f.Impact == "" {
		f.Impact = rule.Impact
	}
	if f.Status == "" {
		f.Status = Predicted
	}
	if f.Cause == "" {
		f.Cause = string(rule.Name) + " " + object.String()
	}
	return f
}

// report completes a finding, adds it and returns it.
func (c *comparison) report(rule *Rule, object Object, f Finding) Finding {
	f = c.complete(rule, object, f)
	c.add(f)
	return f
}

// add merges a second finding for the same rule and object into the first.
func (c *comparison) add(f Finding) {
	c.remarks++
	m := c.found[f.ID]
	if m == nil {
		c.found[f.ID] = &merged{at: len(c.result.Findings), count: 1}
		c.result.Findings = append(c.result.Findings, f)
		return
	}
	first := &c.result.Findings[m.at]
	if Order(f, *first) < 0 {
		f, *first = *first, f
	}
	if f.Message == first.Message {
		return
	}
	switch m.count++; {
	case m.count <= maxMerged:
		first.Message += " " + f.Message
		first.Evidence = slices.Concat(first.Evidence, f.Evidence)
	case m.count == maxMerged+1:
		first.Message += " There are more of this kind."
	}
	for _, step := range f.Repair {
		if !slices.Contains(first.Repair, step) {
			first.Repair = append(slices.Clip(first.Repair), step)
		}
	}
}

// harmless reports a difference that cannot hurt, with the reason.
func (c *comparison) harmless(rule *Rule, object Object, reason string) {
	c.report(rule, object, Finding{Message: reason})
}

// observed turns a fact about a projection into evidence.
func (c *comparison) observed(projection Projection, fact string) Evidence {
	if projection == Writer {
		return Evidence{projection, PublisherCatalog, c.pub.TakenAt, c.pub.LSN, fact}
	}
	return Evidence{projection, SubscriberCatalog, c.sub.TakenAt, c.sub.LSN, fact}
}

// between is the evidence of most findings: what is sent, and what it meets.
func (c *comparison) between(sent, met string) []Evidence {
	return []Evidence{c.observed(Writer, sent), c.observed(Environment, met)}
}
