package diff

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
)

func TestEqualSchemasNeedNoText(t *testing.T) {
	t.Parallel()
	result := Compare(plan(t, `CREATE TYPE e AS ENUM ('a'); CREATE DOMAIN d AS int CHECK (VALUE > 0);
		CREATE TABLE t (id serial PRIMARY KEY, e e DEFAULT 'a' CHECK (e = 'a'), d d, s text CHECK (s <> ''), g int GENERATED ALWAYS AS (id + 1) STORED);
		CREATE UNIQUE INDEX ON t (lower(s)) WHERE id > 0`).link(t, false))
	if len(result.Findings) > 0 || len(result.Wanted) > 0 || len(result.Risks) > 0 || result.Tables != 1 {
		t.Errorf("%+v", result)
	}
}

func TestMissingTextOpensOnlyItsOwnQuestion(t *testing.T) {
	t.Parallel()
	p := plan(t, "CREATE TABLE t (id int PRIMARY KEY, n int)")
	p.pub.Exec(t, "ALTER TABLE t ADD note text")
	p.sub.Exec(t, "ALTER TABLE t ADD CHECK (n > 0)")
	link := p.link(t, false)
	result := Compare(link)
	only(t, result.Findings, missingColumn)
	if f := only(t, result.Findings, tableLocked); f.Impact != Open || f.Object.String() != "public.t.n" {
		t.Errorf("%+v", f)
	}
	if err := catalog.Deparse(t.Context(), p.sub.Connect(t, "app"), slices.Values(result.Wanted[Subscriber])); err != nil {
		t.Fatal(err)
	}
	if f := only(t, Compare(link).Findings, stricterCheck); f.When != SomeValues || f.Example == "" {
		t.Errorf("%+v", f)
	}
}

func TestRequiredColumnIsAddedNullableFilledAndRequiredLast(t *testing.T) {
	t.Parallel()
	p := plan(t, `CREATE TABLE "T" (id int PRIMARY KEY) PARTITION BY HASH (id);
		CREATE TABLE a PARTITION OF "T" FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE b PARTITION OF "T" FOR VALUES WITH (MODULUS 2, REMAINDER 1)`)
	p.pub.Exec(t, `CREATE TYPE zone AS ENUM ('e''u'); ALTER TABLE "T" ADD "user" zone NOT NULL DEFAULT 'e''u'`)
	findings := Compare(p.link(t, true)).Findings
	if len(findings) != 2 || findings[0].Cause != findings[1].Cause || findings[0].ID == findings[1].ID {
		t.Fatalf("want one cause for both partitions, got %+v", findings)
	}
	wantScript(t, findings[0], `CREATE TYPE public.zone AS ENUM ('e''u');`, `ALTER TABLE public."T" ADD COLUMN "user" public.zone;`,
		"backfill", `ALTER TABLE public."T" ALTER COLUMN "user" SET NOT NULL;`)
}

func TestRenameIsToldFromDropAndAdd(t *testing.T) {
	t.Parallel()
	rename := []string{"wait", "ALTER TABLE public.t RENAME COLUMN old TO fresh;"}
	add := []string{"ALTER TABLE public.t ADD COLUMN fresh text;"}
	for name, c := range map[string]struct {
		subscriber, drift string
		blind, knowing    []string
	}{
		"renamed":           {"id int PRIMARY KEY, old text", "RENAME old TO fresh", append(slices.Clip(rename), "backfill"), rename},
		"dropped and added": {"id int PRIMARY KEY, old text", "DROP old, ADD fresh text", add, add},
		"numbered apart":    {"old text, id int PRIMARY KEY", "RENAME old TO fresh", add, rename},
		"a local column":    {"id int PRIMARY KEY, old text, mine text", "ADD fresh text", []string{"wait", "ALTER TABLE public.t RENAME COLUMN mine TO fresh;", "backfill"}, add},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := plan(t, "SELECT")
			p.pub.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, old text)")
			p.sub.Exec(t, "CREATE TABLE t ("+c.subscriber+")")
			before := read(t, p.pub, false)
			p.pub.Exec(t, "ALTER TABLE t "+c.drift)
			link := p.link(t, true)
			result := Compare(link)
			wantScript(t, only(t, result.Findings, missingColumn), c.blind...)
			link.Earlier = []catalog.File{{Publisher: before}}
			wantScript(t, only(t, Compare(link).Findings, missingColumn), c.knowing...)
			if !result.WantsHistory {
				t.Error("history was not asked for")
			}
		})
	}
}

func TestHeadroomIsAShare(t *testing.T) {
	t.Parallel()
	p := plan(t, "CREATE TABLE t (id int PRIMARY KEY)")
	p.pub.Exec(t, "ALTER TABLE t ALTER id TYPE bigint")
	link := p.link(t, true)
	id := Object{"public", "t", "id"}
	if gauges := Compare(link).Gauges; !slices.Equal(gauges, []Gauge{{id, true}}) {
		t.Fatalf("gauges %v", gauges)
	}
	link.Headroom = map[Object]int64{id: 2_000_000_001}
	if message := only(t, Compare(link).Findings, narrowerType).Message; !strings.HasSuffix(message, "at 93% of the subscriber's integer.") {
		t.Error(message)
	}
}

func TestGapAmongManyPartitions(t *testing.T) {
	t.Parallel()
	partitions := func(from, to, step int) string {
		return fmt.Sprintf(`SELECT format('CREATE TABLE t_%%s_%[3]d PARTITION OF t FOR VALUES FROM (%%s) TO (%%s)', n, n, n + %[3]d)
			FROM generate_series(%[1]d, %[2]d - 1, %[3]d) n \gexec
			`, from, to, step)
	}
	p := plan(t, "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id)")
	p.pub.Exec(t, partitions(0, 2000, 10)+"ALTER PUBLICATION pub SET (publish_via_partition_root)")
	p.sub.Exec(t, partitions(0, 700, 20)+partitions(710, 2010, 20))
	wantScript(t, only(t, Compare(p.link(t, true)).Findings, missingPartition),
		"CREATE TABLE public.t_700_10 PARTITION OF public.t FOR VALUES FROM (700) TO (710);")
}

func TestFindingSurvivesJSON(t *testing.T) {
	t.Parallel()
	p := plan(t, `CREATE SCHEMA "a.b"; CREATE TABLE "a.b"."c""d" (id int PRIMARY KEY)`)
	p.pub.Exec(t, `ALTER TABLE "a.b"."c""d" ADD "E" int NOT NULL`)
	f := only(t, Compare(p.link(t, true)).Findings, missingColumn)
	var back Finding
	data, err := json.Marshal(f)
	if err == nil {
		err = json.Unmarshal(data, &back)
	}
	if d := cmp.Diff(f, back); err != nil || d != "" {
		t.Error(err, d)
	}
}

func TestEveryRuleHasItsPage(t *testing.T) {
	t.Parallel()
	kebab, seen := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`), map[RuleName]bool{}
	for _, rule := range Rules() {
		if !kebab.MatchString(string(rule.Name)) || seen[rule.Name] || rule.Summary == "" || rule.Explanation == "" ||
			rule.Impact != Compatible && rule.Remedy == "" {
			t.Errorf("%+v", rule)
		}
		// Only where a halt has no cause of its own is there no error to quote.
		if rule.Impact.Worse(Diverges) && rule.Error == "" && rule.Name != unexplainedHalt.Name && rule.Name != subscriptionDisabled.Name {
			t.Errorf("%s does not quote PostgreSQL's error", rule.Name)
		}
		seen[rule.Name] = true
	}
}
