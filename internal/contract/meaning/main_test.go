package meaning_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// version is a contract about public.payments.
type version struct {
	number, status string
	// custom has the contract's custom properties, as "key: value".
	custom  []string
	columns []string
}

func (v version) parse(t *testing.T) *contract.Contract {
	t.Helper()
	text := fmt.Sprintf("{apiVersion: v3.1.0, kind: DataContract, id: payments, version: %q, status: %s, customProperties: %s,\n"+
		"schema: [{name: payments, properties: [\n%s]}]}", cmp.Or(v.number, "1"), cmp.Or(v.status, "active"), properties(v.custom), strings.Join(v.columns, ",\n"))
	c, err := contract.Parse("payments.yaml", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return c
}

func properties(custom []string) string {
	var entries []string
	for _, entry := range custom {
		key, value, _ := strings.Cut(entry, ": ")
		if key == "writer" || key == "reader" {
			value = fmt.Sprintf("%q", value)
		}
		entries = append(entries, fmt.Sprintf("{property: %s, value: %s}", key, value))
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

// column takes the name, with any standard fields after it, and custom properties as "key: value".
func column(head string, custom ...string) string {
	return fmt.Sprintf("{name: %s, customProperties: %s}", head, properties(custom))
}

// database is one side of a test's site.
type database struct {
	*pgtest.DB
	snapshot *catalog.Snapshot
}

func newDatabase(t *testing.T, schema string) *database {
	t.Helper()
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO app; ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO app;"+schema)
	snapshot, err := catalog.Read(t.Context(), db.Connect(t, "app"))
	if err != nil {
		t.Fatal(err)
	}
	return &database{db, snapshot}
}

// newRun returns a run on the databases that are not nil.
func newRun(t *testing.T, pub, sub *database, role string) *contract.Run {
	t.Helper()
	side := func(db *database) (*catalog.Snapshot, dsn.DSN) {
		if db == nil {
			return nil, dsn.DSN{}
		}
		login, err := dsn.Parse(db.DSN(role))
		if err != nil {
			t.Fatal(err)
		}
		return db.snapshot, login
	}
	site, options := contract.Site{}, contract.Options{Timeout: time.Minute, Rows: 10_000}
	site.Publisher, options.PublisherLogin = side(pub)
	site.Subscriber, options.SubscriberLogin = side(sub)
	run := contract.NewRun(site, options)
	t.Cleanup(run.Close)
	return run
}

// tell has a line for each finding and note, and ends with the count of what holds.
func tell(result contract.Result) (text string) {
	for _, f := range result.Findings {
		text += fmt.Sprintf("%s %s %s: %s %s\n", f.Rule, f.Status, f.Object, f.Message, f.Example)
	}
	for _, note := range result.Notes {
		text += "note: " + note + "\n"
	}
	return text + fmt.Sprint("held ", result.Held)
}

// expect wants as many lines as tell gives, each with its parts, which " … " separates.
func expect(t *testing.T, result contract.Result, want ...string) {
	t.Helper()
	got := strings.Split(tell(result), "\n")
	ok := len(got) == len(want)
	for i := 0; ok && i < len(want); i++ {
		for part := range strings.SplitSeq(want[i], " … ") {
			ok = ok && strings.Contains(got[i], part)
		}
	}
	if !ok {
		t.Errorf("got\n%s\nwant\n%s", tell(result), strings.Join(want, "\n"))
	}
}
