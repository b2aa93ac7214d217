package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func snapshot(t *testing.T, db *pgtest.DB) *catalog.Snapshot {
	t.Helper()
	return db.Snapshot(t, "app")
}

// inSchema gives each case of a test a schema of its own in one database.
func inSchema(i int, sql string) string {
	return fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS s%[1]d; SET search_path = s%[1]d; %[2]s; RESET search_path;"+
		"GRANT USAGE ON SCHEMA s%[1]d TO app;", i, sql)
}

// version returns a contract on the table t of a case's schema. table is YAML in flow style, without its braces.
func version(t *testing.T, i int, version, table string) *contract.Contract {
	t.Helper()
	c, err := contract.Parse("c.yaml", fmt.Sprintf("{apiVersion: v3.1.0, kind: DataContract, id: c, version: %s, status: active, "+
		"schema: [{name: t, physicalName: s%d.t, %s}]}", version, i, strings.Join(strings.Fields(table), " ")))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func newRun(t *testing.T, db *pgtest.DB, snap *catalog.Snapshot, role string) *contract.Run {
	t.Helper()
	login, err := dsn.Parse(db.DSN(role))
	if err != nil {
		t.Fatal(err)
	}
	run := contract.NewRun(contract.Site{File: catalog.File{Subscriber: snap}}, contract.Options{SubscriberLogin: login, Timeout: time.Minute, Rows: 100})
	t.Cleanup(run.Close)
	return run
}

// expect compares findings with lines of the form "rule object: parts … of the message", in any order.
func expect(t *testing.T, findings []diff.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, fmt.Sprintf("%s %s: %s", strings.TrimPrefix(string(f.Rule), "contract-"), strings.TrimSuffix(f.Object.Name+"."+f.Object.Column, "."), f.Message))
		if f.Impact == diff.Open && f.Probe == "" || f.Impact != diff.Open && (f.Impact != diff.Breaks || f.Repair == nil || f.Rerun == "") {
			t.Errorf("it does not say what to do: %+v", f)
		}
	}
	for _, line := range want {
		head, parts, _ := strings.Cut(line, ": ")
		i := slices.IndexFunc(got, func(g string) bool {
			return strings.HasPrefix(g, head+": ") && !slices.ContainsFunc(strings.Split(parts, " … "), func(p string) bool { return !strings.Contains(g, p) })
		})
		if i < 0 {
			t.Errorf("missing: %s", line)
			continue
		}
		got = slices.Delete(got, i, i+1)
	}
	for _, line := range got {
		t.Errorf("unwanted: %s", line)
	}
}
