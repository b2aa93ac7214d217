package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
)

// Record is the result of incidents show.
type Record record.Record

func (r Record) page() page {
	return page{
		kind: "record", headline: fmt.Sprintf("%s: %s on %s", r.Status, join(" of ", string(r.Rule), r.Object.String()), r.Link), body: r.layOut,
		json: func(e envelope) any {
			return struct {
				envelope
				Record
			}{e, r}
		},
	}
}

func (r Record) layOut(w writer, _ bool) {
	w.prose("", "Schema Drift Failure Record v1"+when(r.Incident != "", fmt.Sprintf(" of incident %s, since %s", r.Incident, stamp(r.Since)))+".")
	if c := r.Closure; c != nil {
		w.prose("Closed", fmt.Sprintf("%s%s: %s", stamp(c.At), when(c.By != "", ", by "+c.By), c.Reason))
	}
	for i, part := range []struct {
		title  string
		layOut func(writer)
	}{
		{"Schema projections", r.projections}, {"Reader/writer boundary", r.boundary}, {"Compatibility class", r.class},
		{"Failure reproduction", r.reproduction}, {"Affected path", r.path}, {"Containment", r.containment},
		{"Repair order", r.repair}, {"Rerun oracle", r.oracle},
	} {
		w.section(fmt.Sprintf("Part %d: %s", i+1, part.title))
		part.layOut(w)
	}
	w.section("Ruled out")
	w.prose("Weaker explanation", r.RuledOut.Explanation)
	w.prose("", "The evidence against it:")
	w.list(r.RuledOut.Against)
	if len(r.Timeline) > 0 {
		w.section("Timeline")
		var rows [][]string
		for _, e := range r.Timeline {
			rows = append(rows, []string{stamp(e.At), string(e.Kind), e.Note})
		}
		w.table([]string{"Time", "Event", "Note"}, rows)
	}
}

func (r Record) projections(w writer) {
	names := []string{"writer", "reader", "environment"}
	for i, p := range []*incident.Projection{r.Projections.Writer, r.Projections.Reader, r.Projections.Environment} {
		if p == nil {
			w.item("", names[i], "not read")
			continue
		}
		w.item("", names[i], fmt.Sprintf("%s of %s/%s", p.Source, p.Address, p.Database), stamp(p.At), "LSN "+p.LSN.String())
		w.prose("", p.Summary)
		var columns []string
		for _, c := range p.Columns {
			columns = append(columns, ident.Quote(c.Name)+" "+c.Type+when(c.NotNull, " NOT NULL"))
		}
		labelled(w, "Columns", strings.Join(columns, ", ")+when(p.Omitted > 0, fmt.Sprintf(", and %d more", p.Omitted)))
	}
}

func (r Record) boundary(w writer) {
	b := r.Boundary
	w.prose("Stage", map[record.Stage]string{
		record.NoStage:   "none, as the sides do not differ",
		record.Publish:   "between the publisher's table and its publication",
		record.Subscribe: "between the publication and the subscription",
		record.Apply:     "where the subscription writes into the subscriber's table",
		record.Consume:   "between the stored value and the consumer that reads it",
		record.Mapper:    "event-to-mapper, between the event's payload and the mapper that fills columns from it",
		record.Unplaced:  "not known",
	}[b.Stage])
	w.list([]string{"writer: " + cmp.Or(b.Writer, "not read"), "reader: " + cmp.Or(b.Reader, "not read"), "environment: " + cmp.Or(b.Environment, "not read")})
	labelled(w, "Unknown", b.Unknown)
	labelled(w, "Smallest probe", b.Probe)
}

func (r Record) class(w writer) {
	c := r.Compatibility
	w.prose("", fmt.Sprintf("Class %s, impact %s. %s", c.Class, c.Impact, c.Reason))
}

func (r Record) reproduction(w writer) {
	p := r.Reproduction
	w.prose("", map[record.Outcome]string{
		record.NoFailure:  "There is no failure to reproduce.",
		record.Predicted:  "Predicted from the catalogs. No real write was seen to set it off.",
		record.Reproduced: "Reproduced on the running link.",
		record.Untested:   "It is not known whether anything fails.",
	}[p.Outcome])
	var lines []string
	if t := p.Transaction; t != nil {
		lines = append(lines, fmt.Sprintf("transaction %d at LSN %s%s", t.XID, t.LSN, when(!t.CommittedAt.IsZero(), ", committed "+stamp(t.CommittedAt))))
	}
	for _, e := range p.Evidence {
		lines = append(lines, fmt.Sprintf("%s, %s: %s", e.Source, stamp(e.At), e.Fact))
	}
	listed(w, append(lines, when(p.Error != "", "PostgreSQL's error: "+p.Error), when(p.Example != "", "for example: "+p.Example)))
}

func (r Record) path(w writer) {
	var hops, related []string
	for _, hop := range r.Path.Hops {
		hops = append(hops, hop.Kind+" "+hop.Name)
	}
	for _, other := range r.Path.Related {
		related = append(related, fmt.Sprintf("%s (%s)", other.Object, other.Rule))
	}
	labelled(w, "Path", strings.Join(hops, " → "))
	w.prose("Affected", map[record.Reach]string{
		record.Nothing:         "nothing",
		record.OneTable:        "this table's rows on the subscriber",
		record.WholeLink:       "every table of the subscription",
		record.PublisherWrites: "the application's writes on the publisher",
		record.Consumers:       "the consumers of the contract, though the rows arrive",
		record.UnknownReach:    "not known",
	}[r.Path.Reach])
	labelled(w, "Same cause", strings.Join(related, ", "))
	var dependents []string
	for _, d := range r.Path.Dependents {
		dependents = append(dependents, d.String())
	}
	labelled(w, "Depends on it", strings.Join(dependents, "; "))
}

func (r Record) containment(w writer) {
	c := r.Containment
	for _, taken := range c.Taken {
		w.prose("Done", fmt.Sprintf("%s (%s, %s)", taken.Note, taken.By, stamp(taken.At)))
	}
	if len(c.Options) == 0 {
		w.prose("", "No measure is suggested.")
		return
	}
	w.prose("", when(len(c.Taken) == 0, "None was recorded. ")+"Any of these limits the harm, and repairs nothing:")
	var steps []step
	for _, m := range c.Options {
		steps = append(steps, step{cmp.Or(string(m.Side), "people"), m.SQL, join(" To undo it: ", m.What, m.Undo)})
	}
	w.steps(steps)
}

func (r Record) repair(w writer) {
	var steps []step
	for _, s := range r.Repair.Steps {
		steps = append(steps, step{string(s.Side), s.SQL(), s.Note + when(s.SQL()+s.Note == "", string(s.Action)+" "+s.Object.String())})
	}
	switch {
	case len(steps) > 0:
		w.prose("", "As the finding called for:")
		w.steps(steps)
	case r.Boundary.Probe != "":
		w.prose("", "No repair is proposed until the probe has been run.")
	default:
		w.prose("", "No step is proposed.")
	}
	if len(r.Repair.Applied) > 0 {
		var lines []string
		for _, e := range r.Repair.Applied {
			lines = append(lines, stamp(e.At)+": "+e.Note)
		}
		w.prose("", "Carried out by schemalag repair --apply:")
		w.list(lines)
	}
}

func (r Record) oracle(w writer) {
	o := r.Oracle
	if stage := r.Boundary.Stage; stage == record.Consume || stage == record.Mapper {
		w.prose("", map[record.Verdict]string{
			record.Pending: "Pending: the promise is still broken. schemalag contract check is the rerun.",
			record.Passed:  "Passed: the same check of the contract holds now.",
			record.Waived:  "Waived: the incident is over, and the promise was not shown to hold.",
		}[o.Verdict])
		return
	}
	w.prose("", map[record.Verdict]string{
		record.NotNeeded: "Not needed.",
		record.Blocked:   "Blocked, until the probe shows what has to cross.",
		record.Pending:   "Pending: no write has been shown to cross. schemalag verify asks now.",
		record.Passed:    "Passed.",
		record.Failed:    "Failed.",
		record.Waived:    "Waived: the incident is over, and no write was shown to cross.",
	}[o.Verdict])
	lines := []string{when(o.Mutation != "", "the write to rerun: "+o.Mutation)}
	if p := o.Proof; p != nil {
		lines = append(lines, fmt.Sprintf("%s, %s: %s", p.Grade.Words(), stamp(p.At), p.Detail), when(p.Lost != "", "lost: "+p.Lost))
		if t := p.Transaction; t != nil {
			lines = append(lines, fmt.Sprintf("followed transaction %d at LSN %s", t.XID, t.LSN))
		}
	}
	listed(w, lines)
}

// listed writes the lines that are not empty, if there are any.
func listed(w writer, lines []string) {
	if lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" }); len(lines) > 0 {
		w.list(lines)
	}
}
