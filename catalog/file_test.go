package catalog_test

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

var writeSample = flag.String("write-sample", "", "write a snapshot of this format version to that file")

func encode(t *testing.T, file catalog.File) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := file.Encode(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestFileRoundTrip(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	file := catalog.File{Label: "before", Publisher: readWhole(t, link.Pub), Subscriber: readWhole(t, link.Sub)}
	file.Publisher.Server.Address, file.Subscriber.Server.Address = "db1", "db2"
	data := encode(t, file)
	back, err := catalog.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	want(t, "file", back, file)
	want(t, "digest", back.Publisher.Digest(), file.Publisher.Digest())
	if *writeSample != "" {
		if err := os.WriteFile(*writeSample, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDigestFollowsTheSchemaAlone(t *testing.T) {
	t.Parallel()
	db := newDB(t, shop)
	first := readWhole(t, db).Digest()
	db.Exec(t, "INSERT INTO orders DEFAULT VALUES")
	want(t, "digest after a write", readWhole(t, db).Digest(), first)
	db.Exec(t, "ALTER TABLE orders ADD note text")
	want(t, "digest is the same after DDL", readWhole(t, db).Digest() == first, false)
}

func sample(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/snapshot-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Nothing in a file of a released version may be lost on the way in.
func TestVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	file, err := catalog.Decode(sample(t))
	if err != nil {
		t.Fatal(err)
	}
	want(t, "the file written again", string(encode(t, file)), string(sample(t)))
	want(t, "its dependents are unknown", file.Subscriber.Dependents == nil, true)
}

func TestNoDependentsIsNotUnknown(t *testing.T) {
	t.Parallel()
	file, err := catalog.Decode(encode(t, catalog.File{Subscriber: read(t, newDB(t, "CREATE TABLE t ()"))}))
	if err != nil || file.Subscriber.Dependents == nil {
		t.Errorf("the dependents are unknown, or %v", err)
	}
}

func TestDecodeNamesTheDamage(t *testing.T) {
	t.Parallel()
	good := string(sample(t))
	edit := func(old, replacement string) string {
		if !strings.Contains(good, old) {
			t.Fatalf("the sample lacks %s", old)
		}
		return strings.Replace(good, old, replacement, 1)
	}
	for cause, text := range map[string]string{
		"not a snapshot file: line 1":      good[:len(good)/2],
		"not a snapshot file: line 2":      "\nCREATE TABLE t ();",
		"its format is not":                `{"version": 1}`,
		"format version 2":                 edit(`"version":1,`, `"version":2,`),
		"neither a publisher nor":          `{"format": "schemalag-snapshot", "version": 1}`,
		`unknown field "colums"`:           edit(`"columns":`, `"colums":`),
		"a list holds null":                edit(`"tables":[`, `"tables":[null,`),
		"is not known":                     edit(`"kind":"view"`, `"kind":"vue"`),
		`the type of column "order_id"`:    edit(`"type":{"name":"pg_catalog.int8"`, `"type":{"name":"pg_catalog.int9"`),
		"types nest more than 64 deep":     edit(`"kind":"domain","of":{"name":"pg_catalog.int4"`, `"kind":"domain","of":{"name":"public.qty"`),
		"is missing, or partitions nest":   edit(`"partition_of":"\"Sales Dept\".`, `"partition_of":"other.`),
		"has a column that the table lack": edit(`{"column":"mail"}`, `{"column":"post"}`),
		`dependent v: kind "vue"`:          edit(`"tables":[`, `"dependents":[{"kind":"vue","name":"v"}],"tables":[`),
		"exceeded max depth":               strings.Repeat("[", 1<<20),
	} {
		if _, err := catalog.Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error with %q, got %v", cause, err)
		}
	}
}
