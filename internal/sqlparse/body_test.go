package sqlparse

import (
	"slices"
	"strings"
	"testing"
)

// bodies gives each body's tables. A star marks one that is used whole.
var bodies = map[string]string{
	`SELECT a, b FROM s.t, "U" u JOIN v ON x = y, w WHERE f(a, b) ORDER BY a, b`: "U s.t v w",
	`SELECT count(*), a * b FROM t WHERE EXISTS (SELECT * FROM u)`:               "t u",
	`SELECT DISTINCT * FROM (t JOIN u USING (id))`:                               "t* u*",
	`SELECT x.*, to_jsonb(u), v.id FROM t AS x, u, v`:                            "t* u* v",
	`INSERT INTO t VALUES (1, a); INSERT INTO u (a, b) SELECT 1, c`:              "t* u",
	`INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 1, b = 2`:    "t",
	`WITH c AS (SELECT a FROM t) SELECT a INTO n FROM c, unnest(z) FOR UPDATE`:   "t",
	`DELETE FROM t USING u, v WHERE a IS DISTINCT FROM b; TRUNCATE w, x`:         "t u v w x",
	`DECLARE r s.t%ROWTYPE; n u.a%TYPE; BEGIN REFRESH MATERIALIZED VIEW m; END`:  "m s.t u",
	`EXECUTE format($q$SELECT a FROM t$q$) USING x, y; RAISE 'not FROM u'`:       "t",
	`-- FROM t
	 SELECT 'FROM u' /* FROM v */ ))) "`: "",
}

func TestScanBodyFindsTables(t *testing.T) {
	for text, want := range bodies {
		whole := map[string]bool{}
		for _, table := range ScanBody(text).Tables {
			name := strings.TrimPrefix(table.Schema+"."+table.Name, ".")
			whole[name] = whole[name] || table.Whole
		}
		var got []string
		for name := range whole {
			if whole[name] {
				name += "*"
			}
			got = append(got, name)
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s\nhas %q, want %q", text, got, want)
		}
	}
}

func FuzzScanBody(f *testing.F) {
	for text := range bodies {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if body := ScanBody(text); len(body.Names)+len(body.Calls) > len(text) {
			t.Errorf("%q has more names than bytes", text)
		}
	})
}
