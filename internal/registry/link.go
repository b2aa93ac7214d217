package registry

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// linkName is that of the subscription and the publication between two versions.
const linkName = "registry"

// server is what both versions are taken to run on.
var server = catalog.Server{
	Database: linkName, Version: 180000, Encoding: "UTF8", Collation: "c:en_US.UTF-8", TimeZone: "UTC", Monetary: "C", WALLevel: "logical",
}

// snapshot returns a database that holds a copy of the version, and that copy.
func (v *Version) snapshot() (*catalog.Snapshot, *Version) {
	v = v.clone()
	for _, e := range v.exprs() {
		e.Fingerprint = meaning(e.SQL)
	}
	for i := range v.Columns {
		v.Columns[i].Number = int16(i + 1)
	}
	snap := &catalog.Snapshot{Server: server, Types: v.Types, Functions: v.Functions, Collations: v.Collations}
	if !v.Gone {
		snap.Tables = []*catalog.Table{v.table()}
	}
	return snap, v
}

// writer returns a publisher on the version.
func (v *Version) writer() *catalog.Snapshot {
	snap, v := v.snapshot()
	filters := v.Filters
	if len(filters) == 0 {
		filters = []*catalog.Expr{nil}
	}
	for i, filter := range filters {
		p := &catalog.Publication{Name: linkName, Operations: v.Operations, Generated: v.SendsGenerated}
		if i > 0 {
			p.Name += fmt.Sprint(i + 1)
		}
		if !v.Gone {
			p.Tables = []catalog.PublishedTable{{Name: v.Subject, Columns: v.ColumnList, Filter: filter}}
		}
		snap.Publications = append(snap.Publications, p)
	}
	return snap
}

// reader returns a subscriber on the version. It has plain columns for all that
// is sent, and computes the generated ones that no column list leaves out.
func (v *Version) reader() *catalog.Snapshot {
	snap, v := v.snapshot()
	if v.Gone {
		return snap
	}
	if v.ColumnList != nil {
		v.keep(v.ColumnList)
	}
	for i := range v.Columns {
		if c := &v.Columns[i]; c.Computed() && v.sends(c) {
			c.Generated, c.Default = "", nil
		}
	}
	snap.Tables = []*catalog.Table{v.table()}
	return snap
}

// play returns what is not harmless about a link from one version to another.
func play(from, to *Version) []diff.Finding {
	pub, sub := from.writer(), to.reader()
	if from.Gone { // to diff, a dropped table is harmless: it cannot know that someone relies on it
		kept, _ := to.snapshot()
		pub.Tables, pub.Types = kept.Tables, kept.Types
	}
	reader := &catalog.Subscription{Name: linkName, Enabled: true, Publications: publicationsOf(pub)}
	if !to.Gone {
		reader.Tables = []catalog.SubscribedTable{{Name: to.Subject, State: catalog.SyncReady}}
	}
	findings := diff.Compare(diff.Link{Pair: diff.Pair{Publisher: pub, Subscriber: sub}, Reader: reader}).Findings
	if !from.Gone && !to.Gone && from.ByPartition != "" && from.ByPartition != to.ByPartition {
		findings = append(findings, finding("missing-table", diff.Halts, from.Subject, "", fmt.Sprintf(
			"The publisher sends the rows under the names of its partitions by %s. The subscriber has no such tables.", from.ByPartition)))
	}
	return slices.DeleteFunc(findings, func(f diff.Finding) bool { return f.Impact == diff.Compatible })
}

// madeUp returns a finding for each column that the old version sends and
// requires, and the next does not send, unless one of found tells of it already.
func madeUp(old, next *Version, found []diff.Finding) (findings []diff.Finding) {
	types, table := catalog.Snapshot{Types: old.Types}, next.table()
	for _, c := range old.Columns {
		required := c.NotNull
		for t := types.Type(c.Type.Name); t.Kind == catalog.DomainType; t = types.Type(t.Of.Name) {
			required = required || t.NotNull
		}
		if now := table.Column(c.Name); next.Gone || !required || !old.sends(&c) || now != nil && next.sends(now) ||
			slices.ContainsFunc(found, func(f diff.Finding) bool {
				// Where a column is missing too, as after a rename, no row gets this far.
				return f.Impact.Trouble() && f.Object.Column == c.Name || f.Rule == "missing-column"
			}) {
			continue
		}
		findings = append(findings, finding("required-column-dropped", diff.Diverges, old.Subject, c.Name, fmt.Sprintf(
			"The subscriber requires %s, and the publisher no longer sends it. Readers would get made-up or stale values, and no error.", ident.Quote(c.Name))))
	}
	return findings
}

func finding(rule diff.RuleName, impact diff.Impact, table catalog.Name, column, message string) diff.Finding {
	return diff.Finding{
		Rule: rule, Object: diff.Object{Schema: table.Schema, Name: table.Name, Column: column},
		Impact: impact, Status: diff.Predicted, When: diff.AnyWrite, Message: message,
	}
}
