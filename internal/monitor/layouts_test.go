package monitor

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestWhatCountsAsARewrite(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, n int, s varchar(5)); INSERT INTO t VALUES (1, 1);
		CREATE TABLE root (id int, n int) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF root DEFAULT`)
	address, err := dsn.Parse(db.DSN("app"))
	if err != nil {
		t.Fatal(err)
	}
	s := &server{dsn: address}
	defer s.close()
	look := func() layouts {
		now, err := s.layouts(t.Context())
		if err == nil {
			err = s.read(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		return now
	}
	before := look()
	for _, c := range [][2]string{
		{"VACUUM FULL t", ""},
		{"CLUSTER t USING t_pkey", ""},
		{"TRUNCATE t, root", ""},
		{"ALTER TABLE t ALTER s TYPE varchar(9)", ""},
		{"ALTER TABLE t ADD plain int", ""},
		{"ALTER TABLE t ALTER plain SET DEFAULT 1, ALTER n SET NOT NULL", ""},
		{"CREATE TABLE fresh (id int DEFAULT 1)", ""},
		{"ALTER TABLE t ALTER n TYPE int USING n * 100", "t"},
		{"ALTER TABLE t ALTER n TYPE bigint", "t"},
		{"ALTER TABLE t ADD drawn float DEFAULT random()", "t"},
		{"ALTER TABLE t ADD numbered serial", "t"},
		{"ALTER TABLE t ADD filled int DEFAULT 1; ALTER TABLE t ALTER filled DROP DEFAULT", "t"},
		{"ALTER TABLE t ADD later int", ""},
		{"ALTER TABLE root ALTER n TYPE int USING -n", "leaf root"},
	} {
		db.Exec(t, c[0])
		after := look()
		var got []string
		for _, name := range slices.SortedFunc(maps.Keys(rewritten(s.snap, before, after)), catalog.Name.Compare) {
			got = append(got, name.Name)
		}
		if before = after; strings.Join(got, " ") != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}
