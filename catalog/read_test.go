package catalog_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// byText compares expressions and type references as DDL spells them.
var byText = cmp.Options{
	cmp.Comparer(func(a, b *catalog.Expr) bool { return a == nil && b == nil || a != nil && b != nil && a.SQL == b.SQL }),
	cmp.Comparer(func(a, b *catalog.TypeRef) bool {
		return a == nil && b == nil || a != nil && b != nil && a.SQL == b.SQL && a.Collation == b.Collation
	}),
	cmpopts.IgnoreTypes(catalog.OID(0)), cmpopts.IgnoreUnexported(catalog.Snapshot{}), cmpopts.EquateEmpty(),
}

func sql(text string) *catalog.Expr    { return &catalog.Expr{SQL: text} }
func typ(text string) *catalog.TypeRef { return &catalog.TypeRef{SQL: text} }

func want[T any](t *testing.T, what string, got, expected T) {
	t.Helper()
	if d := cmp.Diff(expected, got, byText); d != "" {
		t.Errorf("%s (-want +got):\n%s", what, d)
	}
}

func TestReadTables(t *testing.T) {
	t.Parallel()
	snap := readWhole(t, newDB(t, shop))
	c := catalog.Name{Schema: "pg_catalog", Name: "C"}
	want(t, "orders", snap.Table(public("orders")), &catalog.Table{
		Name: public("orders"), Kind: catalog.OrdinaryTable, Owner: "postgres", Comment: "What was bought", Identity: catalog.IdentityFull,
		Columns: []catalog.Column{
			{Name: "id", Number: 1, NotNull: true, Type: typ("bigint"), Generated: catalog.IdentityAlways},
			{Name: "customer", Number: 3, NotNull: true, Type: &catalog.TypeRef{SQL: "character varying(80)", Collation: c}, Default: sql("'nobody'::character varying")},
			{Name: "amount", Number: 4, Type: typ("numeric(10,2)"), Comment: "In euros"},
			{Name: "cents", Number: 5, Type: typ("numeric"), Generated: catalog.Stored, Default: sql("(amount * (100)::numeric)")},
			{Name: "state", Number: 6, Type: typ("public.state")},
			{Name: "n", Number: 7, Type: typ("public.qty")},
			{Name: "ship", Number: 8, Type: typ("public.addr")},
			{Name: "mail", Number: 9, Type: typ("public.citext")},
			{Name: "during", Number: 10, Type: typ("tstzrange")},
			{Name: "body", Number: 11, Type: typ("json")},
		},
		Checks: []catalog.Check{
			{Name: "amount_ok", Expr: sql("(amount >= (0)::numeric)")},
			{Name: "later", Expr: sql("((state <> 'new'::public.state) OR ((n)::integer < 10))"), NotValid: true},
		},
		Indexes: []catalog.Index{
			{Name: "apart", Method: "gist", Keys: []catalog.IndexKey{{Column: "during", Operator: "&&"}}, Exclusion: true, Constraint: true},
			{
				Name: "by_slug", Method: "btree", Keys: []catalog.IndexKey{{Type: typ("text"), Collation: c}, {Column: "id"}}, Include: []string{"amount"},
				Exprs: sql("public.slug((customer)::text)"), Predicate: sql("(amount > (0)::numeric)"), Unique: true,
			},
			{Name: "one_mail", Method: "btree", Keys: []catalog.IndexKey{{Column: "mail"}}, Unique: true, Deferrable: true, Constraint: true},
			{Name: "orders_pkey", Method: "btree", Keys: []catalog.IndexKey{{Column: "id"}}, Unique: true, Primary: true, Constraint: true},
		},
		Triggers: []catalog.Trigger{
			{Name: "touch", Function: "public.touch()", Fires: catalog.FiresAlways, On: catalog.Operations{Update: true}, Before: true, PerRow: true},
		},
	})
	events := snap.Table(catalog.Name{Schema: "Sales Dept", Name: "Events; --"})
	want(t, "partition key", events.PartitionKey, &catalog.PartitionKey{Strategy: catalog.ByRange, Columns: []string{"day"}})
	want(t, "foreign key", events.ForeignKeys, []catalog.ForeignKey{{Name: "Events; --_order_id_fkey", Columns: []string{"order_id"}, References: public("orders")}})
	leaf := snap.Table(public("events_jan"))
	want(t, "partition", []string{leaf.PartitionOf.String(), leaf.Bound}, []string{`"Sales Dept"."Events; --"`, "FOR VALUES FROM ('2026-01-01') TO ('2026-02-01')"})
	want(t, "view", snap.Table(public("recent")).Kind, catalog.View)
	want(t, "schemas", snap.Schemas, []string{"Sales Dept", "public"})
	want(t, "what the index calls", snap.Table(public("orders")).Indexes[1].Exprs.Functions, []catalog.Signature{"public.slug(text)"})
}

func TestReadTypes(t *testing.T) {
	t.Parallel()
	snap := readWhole(t, newDB(t, shop))
	want(t, "enum", snap.Type(public("state")).Labels, []catalog.Label{{Text: "new"}, {Text: "paid"}})
	want(t, "domain", snap.Type(public("qty")), &catalog.Type{
		Name: public("qty"), Kind: catalog.DomainType, Of: typ("integer"), NotNull: true, Default: sql("1"), Size: 4,
		Checks: []catalog.Check{{Name: "positive", Expr: sql("(VALUE > 0)")}},
	})
	fields := snap.Type(public("addr")).Fields
	want(t, "composite", fields, []catalog.Field{{Name: "street", Type: typ("character varying(40)")}, {Name: "zips", Type: typ("integer[]")}})
	want(t, "array", snap.Type(fields[1].Type.Name).Of, typ("integer"))
	want(t, "extension", snap.Type(public("citext")).Extension, "citext")
	builtIn := func(name string) *catalog.Type { return snap.Type(catalog.Name{Schema: "pg_catalog", Name: name}) }
	want(t, "range", builtIn("tstzrange").Of, typ("timestamp with time zone"))
	want(t, "equality of json and varchar", []bool{builtIn("json").NoEquality, builtIn("varchar").NoEquality}, []bool{true, false})
}

func TestReadReplication(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE orders (id int PRIMARY KEY, note text)")
	second := &catalog.Publication{Name: "second", Operations: catalog.Operations{Insert: true}, ViaRoot: true, Tables: []catalog.PublishedTable{{Name: public("orders")}}}
	if link.Pub.Server.Major < 15 {
		link.Pub.Exec(t, "CREATE PUBLICATION second FOR TABLE orders WITH (publish = insert, publish_via_partition_root)")
	} else {
		link.Pub.Exec(t, `CREATE SCHEMA more; CREATE PUBLICATION second FOR TABLE orders (id) WHERE (id > 5) WITH (publish = insert, publish_via_partition_root);
			CREATE PUBLICATION third FOR TABLES IN SCHEMA more`)
		second.Tables[0].Columns, second.Tables[0].Filter = []string{"id"}, sql("(id > 5)")
		want(t, "schemas", read(t, link.Pub).Publication("third").Schemas, []string{"more"})
	}
	pub, sub := readWhole(t, link.Pub), read(t, link.Sub)
	want(t, "publication", pub.Publication("second"), second)
	want(t, "all tables", pub.Publication("pub").AllTables, true)
	if slot := pub.Slot(link.Name); slot == nil || !slot.Active || slot.Confirmed == 0 || pub.LSN < slot.Restart {
		t.Errorf("slot %+v at %s", slot, pub.LSN)
	}
	want(t, "subscriptions", sub.Subscriptions, []*catalog.Subscription{{
		Name: link.Name, Owner: catalog.Role{Name: "postgres", Superuser: true, BypassRLS: true}, Enabled: true, Slot: link.Name,
		Publications: []string{"pub"}, RunAsOwner: link.Sub.Server.Major < 16, Receiving: true,
		Tables: []catalog.SubscribedTable{{Name: public("orders"), State: catalog.SyncReady}},
	}})
	if pub.Server.SystemID == "" || pub.Server.SystemID == sub.Server.SystemID {
		t.Errorf("system identifiers %q and %q", pub.Server.SystemID, sub.Server.SystemID)
	}
}

func TestReadThroughPgbouncer(t *testing.T) {
	t.Parallel()
	db := newDB(t, shop)
	direct, pooled := readWhole(t, db), db.Pgbouncer(t, "app")
	// Two clients take turns on the pool's server connections.
	for range 2 {
		conn, err := pgx.Connect(t.Context(), pooled)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close(t.Context()) }()
		snap, err := catalog.Read(t.Context(), conn)
		if err == nil {
			err = catalog.Deparse(t.Context(), conn, snap.Exprs())
		}
		if err == nil {
			_, err = catalog.Probe(t.Context(), conn, catalog.Mark{})
		}
		if err != nil {
			t.Fatal(err)
		}
		want(t, "tables", snap.Tables, direct.Tables)
		var path string
		if err := conn.QueryRow(t.Context(), "SHOW search_path", pgx.QueryExecModeSimpleProtocol).Scan(&path); err != nil || !strings.Contains(path, "public") {
			t.Errorf("the pool's session was left with search_path %q: %v", path, err)
		}
	}
}

func TestLockedTableCostsOnlyItsTexts(t *testing.T) {
	t.Parallel()
	db := newDB(t, shop+"CREATE TABLE free (n int CHECK (n > 7));")
	before := read(t, db)
	if _, err := db.Connect(t, "postgres").Exec(t.Context(), `BEGIN; LOCK orders, "Sales Dept"."Events; --"`); err != nil {
		t.Fatal(err)
	}
	snap := readWhole(t, db)
	orders := snap.Table(public("orders"))
	want(t, "locked CHECK", orders.Checks[0].Expr.SQL, "")
	want(t, "its fingerprint", orders.Checks[0].Expr.Same(before.Table(public("orders")).Checks[0].Expr), true)
	want(t, "a default, which needs no lock", orders.Column("customer").Default.SQL, "'nobody'::character varying")
	want(t, "another table's CHECK", snap.Table(public("free")).Checks[0].Expr.SQL, "(n > 7)")
	if _, err := catalog.Probe(t.Context(), db.Connect(t, "app"), catalog.Mark{}); err != nil {
		t.Error(err)
	}
}

func TestTextOfRenamedColumnIsNotTaken(t *testing.T) {
	t.Parallel()
	db := newDB(t, "CREATE TABLE t (before int CHECK (before > 0))")
	snap := read(t, db)
	db.Exec(t, "ALTER TABLE t RENAME before TO later")
	if err := catalog.Deparse(t.Context(), db.Connect(t, "app"), snap.Exprs()); err != nil {
		t.Fatal(err)
	}
	want(t, "text", snap.Table(public("t")).Checks[0].Expr.SQL, "")
}

func TestUnqualifiedNames(t *testing.T) {
	t.Parallel()
	snap := read(t, newDB(t, `
		CREATE TABLE rates (r int);
		CREATE FUNCTION leaf(t text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT t';
		CREATE FUNCTION bare(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN PERFORM 1 FROM rates; RETURN Leaf (t); END $$;
		CREATE FUNCTION outer_one(t text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT public.bare(t)';
		CREATE FUNCTION pinned(t text) RETURNS text LANGUAGE sql IMMUTABLE SET search_path = public AS 'SELECT leaf(t)';
		CREATE FUNCTION careful(t text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT lower(public.leaf(t)) || 'leaf(' -- leaf(t) $$;
		CREATE TABLE t (v text CHECK (outer_one(v) || pinned(v) || careful(v) <> ''))`))
	for signature, names := range map[catalog.Signature][]string{
		"public.outer_one(text)": {"leaf", "rates"}, "public.pinned(text)": nil, "public.careful(text)": nil,
	} {
		want(t, string(signature), snap.Function(signature).Unqualified, names)
	}
}

func TestQuotingAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	pairs := newDB(t, "").Value(t, `SELECT word, quote_ident(word) FROM (SELECT word FROM pg_get_keywords()
		UNION ALL VALUES ('Order'), ('größe'), ('a b'), ('a"b'), ('_a1'), ('1a'), ('a$')) words`)
	for line := range strings.Lines(pairs) {
		word, quoted, _ := strings.Cut(strings.TrimSpace(line), "|")
		// A word that only a later version reserves is quoted on all.
		if got := ident.Quote(word); got != quoted && (got == word || pgtest.Publisher(t).Major >= 18) {
			t.Errorf("Quote(%q) = %s, and the server says %s", word, got, quoted)
		}
	}
}
