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
	snap := &Snapshot{TakenAt: time.Now().UTC().Truncate(time.Millisecond)}
	snap.Server.Address = net.JoinHostPort(conn.Config().Host, strconv.Itoa(int(conn.Config().Port)))
	err := inSession(ctx, conn, catalogLockWait, func(s *session) error {
		r := newReader(s, snap)
		for _, step := range []func() error{
			r.server, r.names, r.extensions, r.relations, r.columns, r.indexTypes, r.loadTypes, r.functions,
			r.defaults, r.indexes, r.constraints, r.partitions, r.triggers, r.comments,
			r.searchPaths, r.dependents, r.publications, r.subscriptions, r.slots,
		} {
			if err := step(); err != nil {
				return err
			}
		}
		r.finish()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return snap, nil
}

// reader builds one snapshot. Its maps turn the server's OIDs into names.
type reader struct {
	*session
	snap *Snapshot

	database   OID
	schemas    map[OID]string
	roles      map[OID]string
	methods    map[OID]string
	classes    map[OID]Name
	collations map[OID]Collation
	tables     map[OID]*Table
	others     map[OID]relation
	types      map[OID]*Type
	labels     map[OID]string
	refs       map[typeKey]*TypeRef
	funcs      map[OID]*Function

	keyTypes       map[indexKey]*TypeRef
	domainDefaults map[OID][]byte
	usedCollations map[OID]Collation
	usedFuncs      map[OID]*Function
	// salt goes into the fingerprints that hold for this database alone.
	salt []byte
	// canon is the buffer in which expressions are normalised.
	canon []byte
}

func newReader(s *session, snap *Snapshot) *reader {
	return &reader{
		session: s, snap: snap,
		schemas: map[OID]string{}, roles: map[OID]string{}, methods: map[OID]string{}, classes: map[OID]Name{},
		collations: map[OID]Collation{}, tables: map[OID]*Table{}, others: map[OID]relation{},
		types: map[OID]*Type{}, labels: map[OID]string{}, refs: map[typeKey]*TypeRef{}, funcs: map[OID]*Function{},
		keyTypes: map[indexKey]*TypeRef{}, domainDefaults: map[OID][]byte{}, usedCollations: map[OID]Collation{}, usedFuncs: map[OID]*Function{},
	}
}

func (r *reader) server() error {
	s := &r.snap.Server
	s.Version = r.version
	var lsn string
	var mayReadID bool
	err := r.one("server", &s.Database, &r.database, &s.Encoding, &s.Collation, &s.TimeZone, &s.Monetary,
		&s.WALLevel, &s.Standby, &s.Prepares, &lsn, &mayReadID)
	if err == nil && mayReadID {
		err = r.one("system_id", &s.SystemID)
	}
	if err != nil {
		return err
	}
	return r.snap.LSN.UnmarshalText([]byte(lsn))
}

func (r *reader) names() error {
	var kind, name string
	var oid, schema OID
	var loose bool
	// Schemas come first, so that the later rows can name theirs.
	return r.each("names", []any{&kind, &oid, &name, &schema, &loose}, func() {
		switch kind {
		case "n":
			r.schemas[oid] = name
			if !strings.HasPrefix(name, "pg_") && name != "information_schema" {
				r.snap.Schemas = append(r.snap.Schemas, name)
			}
		case "r":
			r.roles[oid] = name
		case "a":
			r.methods[oid] = name
		case "o":
			r.classes[oid] = Name{r.schemas[schema], name}
		case "c":
			r.collations[oid] = Collation{Name{r.schemas[schema], name}, loose}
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
	return r.each("comments", []any{&onType, &oid, &number, &text}, func() {
		switch table, typ := r.tables[oid], r.types[oid]; {
		case onType && typ != nil:
			typ.Comment = text
		case onType || table == nil:
		case number == 0:
			table.Comment = text
		default:
			if column := table.numbered(number); column != nil {
				column.Comment = text
			}
		}
	})
}

func (r *reader) finish() {
	r.snap.Tables = slices.Collect(maps.Values(r.tables))
	r.snap.Types = slices.Collect(maps.Values(r.types))
	r.snap.Functions = slices.Collect(maps.Values(r.usedFuncs))
	r.snap.Collations = slices.Collect(maps.Values(r.usedCollations))
	r.snap.normalize()
}
