package catalog

import (
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// Read takes a snapshot of the database that conn is connected to. The
// expressions in it have no text yet: see [Deparse].
func Read(ctx context.Context, conn *pgx.Conn) (*Snapshot, error) {
	return read(ctx, conn, func(r *reader) error { return run(r.server, r.names, r.readTables, r.readRest) })
}

// read gives work a reader in a new session, and returns its snapshot.
func read(ctx context.Context, conn *pgx.Conn, work func(*reader) error) (*Snapshot, error) {
	snap := &Snapshot{TakenAt: time.Now().UTC().Truncate(time.Millisecond)}
	snap.Server.Address = net.JoinHostPort(conn.Config().Host, strconv.Itoa(int(conn.Config().Port)))
	if err := inSession(ctx, conn, catalogLockWait, func(s *session) error { return work(newReader(s, snap)) }); err != nil {
		return nil, err
	}
	return snap, nil
}

// reader builds one snapshot. Its maps turn the server's OIDs into names.
type reader struct {
	*session
	*basis
	snap *Snapshot

	collations map[OID]Collation
	superusers map[string]bool
	types      map[OID]*Type
	labels     map[OID]string
	// fresh are the tables that are being read. The others are shared with an
	// earlier snapshot, as are keptRefs, and must not be written to.
	fresh    []*Table
	keptRefs map[typeKey]*TypeRef
	// keptRefsDiffer is set where one of keptRefs no longer names its type.
	keptRefsDiffer bool

	keyTypes       map[indexKey]*TypeRef
	domainDefaults map[OID][]byte
	usedFuncs      map[OID]*Function
	// canon is the buffer in which expressions are normalised.
	canon []byte
	// columnsRead gathers the columns of one expression.
	columnsRead []string
	pool
}

func newReader(s *session, snap *Snapshot) *reader {
	return &reader{
		session: s, snap: snap, basis: newBasis(), pool: newPool(),
		collations: map[OID]Collation{}, superusers: map[string]bool{}, types: map[OID]*Type{}, labels: map[OID]string{},
		keyTypes: map[indexKey]*TypeRef{}, domainDefaults: map[OID][]byte{}, usedFuncs: map[OID]*Function{},
	}
}

func run(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// readTables reads the tables in the session's scope, and all types and functions.
func (r *reader) readTables() error {
	return run(r.relations, r.columns, r.indexTypes, r.loadTypes, r.functions,
		r.defaults, r.indexes, r.constraints, r.partitions, r.triggers, r.comments)
}

// readRest reads what is no part of a table, and completes the snapshot.
func (r *reader) readRest() error {
	err := run(r.extensions, r.searchPaths, r.dependents, r.publications, r.subscriptions, r.slots)
	if err == nil {
		r.finish()
	}
	return err
}

func (r *reader) server() error {
	s := &r.snap.Server
	s.Version = r.version
	var lsn string
	var mayReadID bool
	err := r.one("server", &s.Database, &r.origin.database, &s.Encoding, &s.Collation, &s.TimeZone, &s.Monetary,
		&s.WALLevel, &s.Standby, &s.Prepares, &lsn, &mayReadID, &r.origin.started, &r.horizon)
	if err == nil && mayReadID {
		err = r.one("system_id", &s.SystemID)
	}
	if err != nil {
		return err
	}
	if r.origin.server = *s; r.snap.LSN != 0 { // the transaction's first statement has given it
		return nil
	}
	return r.snap.LSN.UnmarshalText([]byte(lsn))
}

func (r *reader) names() error {
	var kind, name string
	var oid, schema OID
	var flag bool // of a superuser, or a nondeterministic collation
	// Schemas come first, so that the later rows can name theirs.
	return r.each("names", []any{&kind, &oid, &name, &schema, &flag}, func() {
		switch kind {
		case "n":
			r.schemas[oid] = name
			if !strings.HasPrefix(name, "pg_") && name != "information_schema" {
				r.snap.Schemas = append(r.snap.Schemas, name)
			}
		case "r":
			r.roles[oid], r.superusers[name] = name, flag
		case "a":
			r.methods[oid] = name
		case "o":
			r.classes[oid] = Name{r.schemas[schema], name}
		case "c":
			r.collations[oid] = Collation{Name{r.schemas[schema], name}, flag}
		}
	})
}

// collation names a collation, and notes that the snapshot uses it. The
// database's default has no name.
func (r *reader) collation(oid OID) Name {
	c, ok := r.collations[oid]
	if ok {
		r.usedCollations[oid] = c
	}
	return c.Name
}

// keyCollation is collation for a key of a table's index or partitioning.
func (r *reader) keyCollation(t *Table, oid OID) Name {
	name := r.collation(oid)
	if !name.IsZero() {
		r.cite(t, citesCollation, oid)
	}
	return name
}

func (r *reader) extensions() error {
	var e Extension
	var schema OID
	return r.each("extensions", []any{&e.Name, &schema, &e.Version}, func() {
		e.Schema = r.schemas[schema]
		r.snap.Extensions = append(r.snap.Extensions, e)
	})
}

func (r *reader) comments() error {
	var onType bool
	var oid OID
	var number int16
	var text string
	defer r.editor.close()
	return r.each("comments", []any{&onType, &oid, &number, &text}, func() {
		if !onType {
			r.count(oid, rowCount{others: 1})
		}
		switch table, typ := r.tables[oid], r.types[oid]; {
		case onType && typ != nil:
			typ.Comment = text
		case onType || table == nil:
		case number == 0:
			table.Comment = text
		case table.numbered(number) != nil:
			r.editor.open(table)
			table.numbered(number).Comment = text
		}
	})
}

func (r *reader) finish() {
	for _, t := range r.fresh {
		t.normalize()
	}
	slices.SortFunc(r.fresh, compareTables)
	r.sorted = merge(r.sorted, r.fresh)
	r.snap.Tables, r.snap.basis = slices.Clone(r.sorted), r.basis
	r.snap.Types = slices.Collect(maps.Values(r.types))
	r.snap.Functions = slices.Collect(maps.Values(r.usedFuncs))
	r.snap.Collations = slices.Collect(maps.Values(r.usedCollations))
	r.snap.normalizeRest()
}
