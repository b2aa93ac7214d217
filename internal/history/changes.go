package history

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Changes lists what differs between two snapshots, but for their times,
// positions, addresses, slots and whether subscriptions were receiving. A
// table counts if the filter admits its old or its new name.
//
// If both are of one database, by system identifier and name, then tables,
// columns, types, labels and subscriptions are followed by their numbers, so a
// rename is told from a drop and an add. What has no number in a snapshot, such
// as an index, counts as renamed if its name alone differs. Snapshots of two
// databases are matched by name.
//
// A change stands once, and not again for the indexes, expressions, partitions
// and publications that follow suit. An expression with no text that may name
// something renamed is taken to have changed by that rename alone.
func Changes(before, after *catalog.Snapshot, filter pattern.Filter) []Change {
	a, b := before.Server, after.Server
	c := &comparison{
		before: before, after: after, filter: filter,
		numbered: a.SystemID != "" && a.SystemID == b.SystemID && a.Database == b.Database,
	}
	c.follow()
	c.server(a, b)
	c.schemas()
	c.extensions()
	c.collations()
	c.compareTypes()
	c.compareFunctions()
	c.compareTables()
	c.publications()
	c.subscriptions()
	return c.changes
}

type comparison struct {
	before, after *catalog.Snapshot
	filter        pattern.Filter
	// numbered is set if OIDs and attnums mean the same in both snapshots.
	numbered bool

	tables    []pair[*catalog.Table]
	types     []pair[*catalog.Type]
	functions []pair[*catalog.Function]
	renames

	changes []Change
}

func (c *comparison) server(a, b catalog.Server) {
	setting := func(name, before, after string) {
		if before != "" && after != "" { // else one of them could not be read
			c.setting(Server, subject{object: name, words: name}, before, after)
		}
	}
	version := func(s catalog.Server) string { return fmt.Sprintf("%d.%d", s.Major(), s.Version%10000) }
	setting("system_identifier", a.SystemID, b.SystemID)
	setting("database", a.Database, b.Database)
	setting("server_version", version(a), version(b))
	setting("server_encoding", a.Encoding, b.Encoding)
	setting("lc_collate", a.Collation, b.Collation)
	setting("timezone", a.TimeZone, b.TimeZone)
	setting("lc_monetary", a.Monetary, b.Monetary)
	setting("wal_level", a.WALLevel, b.WALLevel)
	setting("in_hot_standby", onOff(a.Standby), onOff(b.Standby))
	setting("prepared transactions", onOff(a.Prepares), onOff(b.Prepares))
}

func (c *comparison) schemas() {
	for _, p := range matchNames(c.before.Schemas, c.after.Schemas, c.schema) {
		c.presence(Schema, named("schema", ident.Quote(*p.latest())), p.kind(), "")
		if p.both() {
			c.rename(Schema, named("schema", ident.Quote(*p.now)), ident.Quote(*p.old), ident.Quote(*p.now))
		}
	}
}

func (c *comparison) extensions() {
	byName := func(e *catalog.Extension, _ bool) string { return e.Name }
	for _, p := range match(refs(c.before.Extensions), refs(c.after.Extensions), byName) {
		s := named("extension", ident.Quote(p.latest().Name))
		if c.presence(Extension, s, p.kind(), "version "+p.latest().Version) {
			continue
		}
		c.setting(Extension, s.aspect("version of"), p.old.Version, p.now.Version)
		c.setting(Extension, s.aspect("schema of"), ident.Quote(c.schema(p.old.Schema)), ident.Quote(p.now.Schema))
	}
}

// collations come and go with the columns that use them, which say so already.
func (c *comparison) collations() {
	byName := func(k *catalog.Collation, _ bool) string { return k.Name.String() }
	for _, p := range match(refs(c.before.Collations), refs(c.after.Collations), byName) {
		if p.both() {
			c.setting(Collation, named("collation", p.now.Name.String()).aspect("option deterministic of"),
				strconv.FormatBool(!p.old.Nondeterministic), strconv.FormatBool(!p.now.Nondeterministic))
		}
	}
}

func (c *comparison) compareFunctions() {
	for _, p := range c.functions {
		f := p.latest()
		s := named("function", string(f.Signature))
		switch {
		case f.Extension != "" && !p.both():
		case p.old == nil: // a snapshot has only the functions that something calls
			c.add(Added, Function, s, "", "", "is now in use")
		case p.now == nil:
			c.add(Removed, Function, s, "", "", "is no longer in use")
		default:
			if before, after := functionName(p.old), functionName(p.now); f.Extension == "" && c.moved(before) != after {
				c.rename(Function, s, string(p.old.Signature), string(p.now.Signature))
			}
			if p.old.Body != p.now.Body || p.old.Language != p.now.Language {
				c.add(Altered, Function, s, p.old.Body, p.now.Body, "redefined")
			} else {
				c.setting(Function, s.aspect("names left to search_path by"), strings.Join(p.old.Unqualified, ", "), strings.Join(p.now.Unqualified, ", "))
				c.setting(Denial, s.aspect("roles that may not execute"), strings.Join(p.old.DeniedTo, ", "), strings.Join(p.now.DeniedTo, ", "))
			}
		}
	}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
