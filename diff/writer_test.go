package diff

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const forest = `
CREATE SCHEMA other;
CREATE TABLE plain (id int PRIMARY KEY, a int, g int GENERATED ALWAYS AS (id) STORED);
CREATE TABLE heir () INHERITS (plain);
CREATE UNLOGGED TABLE scratch (id int, a int);
CREATE TABLE other.alone (id int, a int);
CREATE TABLE root (id int, a int) PARTITION BY RANGE (id);
CREATE TABLE leaf PARTITION OF root FOR VALUES FROM (0) TO (10);
CREATE TABLE other.branch PARTITION OF root FOR VALUES FROM (10) TO (20) PARTITION BY LIST (a);
CREATE TABLE twig PARTITION OF other.branch FOR VALUES IN (1);
CREATE TABLE other.twig PARTITION OF other.branch DEFAULT;
CREATE TABLE childless (id int, a int) PARTITION BY HASH (id);
CREATE VIEW seen AS TABLE plain;
`

func drawPublication(r *rand.Rand, major int, name string) string {
	viaRoot := r.IntN(2) == 0
	with := fmt.Sprintf(" WITH (publish_via_partition_root = %t", viaRoot)
	if major >= 18 && r.IntN(2) == 0 {
		with += ", publish_generated_columns = stored"
	}
	var parts []string
	bySchema := major >= 15 && r.IntN(3) == 0
	for _, table := range []string{"plain", "other.alone", "root", "leaf", "other.branch", "twig", "childless"} {
		if r.IntN(3) > 0 {
			continue
		}
		part := "TABLE ONLY " + table
		if partitioned := table == "root" || table == "other.branch" || table == "childless"; major >= 15 && !bySchema && (viaRoot || !partitioned) && r.IntN(2) == 0 {
			part += " (id)"
		}
		if major < 15 && parts != nil {
			part = strings.TrimPrefix(part, "TABLE ")
		}
		parts = append(parts, part)
	}
	if bySchema {
		parts = append(parts, "TABLES IN SCHEMA "+[]string{"public", "other"}[r.IntN(2)])
	}
	if parts == nil {
		parts = []string{"ALL TABLES"}
	}
	return "CREATE PUBLICATION " + name + " FOR " + strings.Join(parts, ", ") + with + ");"
}

// The view takes a lock on every table, which is why it is not used.
func TestWriterAgreesWithPgPublicationTables(t *testing.T) {
	t.Parallel()
	db := pgtest.Publisher(t).NewDB(t)
	r := rand.New(rand.NewPCG(1, 2))
	statements := make([]string, 150)
	for i := range statements {
		statements[i] = drawPublication(r, db.Server.Major, fmt.Sprint("p", i))
	}
	db.Exec(t, forest+strings.Join(statements, "\n"))
	columns := "NULL"
	if db.Server.Major >= 15 { // before 18 the view lists generated columns that are not sent
		columns = "array_to_string(array_remove(attnames, CASE WHEN current_setting('server_version_num')::int < 180000 THEN 'g' END::name), ',')"
	}
	expected := map[string][]string{}
	for line := range strings.Lines(db.Value(t, "SELECT DISTINCT pubname, schemaname || '.' || tablename, "+columns+" FROM pg_publication_tables")) {
		name, table, _ := strings.Cut(strings.TrimSpace(line), "|")
		expected[name] = append(expected[name], table)
	}
	s := newSide(Publisher, read(t, db, false))
	for i := 1; i < len(statements); i++ {
		link := Link{Pair: Pair{Publisher: s.Snapshot, Publications: []string{fmt.Sprint("p", i-1), fmt.Sprint("p", i)}[i%2:]}}
		all, lookup := link.Sent(), link.SentLookup()
		for _, table := range s.Tables {
			whole, sent := all[table.Name]
			if alone, found := lookup(table.Name); found != sent || !reflect.DeepEqual(alone, whole) {
				t.Errorf("%s alone is sent by %v as %+v, and among all as %+v", table.Name, link.Publications, alone, whole)
			}
		}
	}
	for i, statement := range statements {
		var got []string
		name := fmt.Sprint("p", i)
		for _, table := range s.resolve([]string{name}) {
			var sent []string
			for _, c := range table.Columns {
				if db.Server.Major >= 15 && table.sends(&c) {
					sent = append(sent, c.Name)
				}
			}
			got = append(got, table.Name.String()+"|"+strings.Join(sent, ","))
		}
		if slices.Sort(expected[name]); !slices.Equal(slices.Sorted(slices.Values(got)), expected[name]) {
			t.Errorf("%s\n resolves to %v\n and the view has %v", statement, got, expected[name])
		}
	}
}
