package rows

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// compared returns the reports by table name.
func compared(t *testing.T, link *pgtest.Link, role string, options Options) map[string]diff.RowReport {
	t.Helper()
	conns := each(both[*pgtest.DB]{link.Pub, link.Sub}, func(db *pgtest.DB) *connection { return connect(t, db, role) })
	links, _ := diff.Match(diff.Pair{Publisher: conns[publisher].snap, Subscriber: conns[subscriber].snap})
	reports, err := Compare(t.Context(), links[0], conns[publisher].Conn, conns[subscriber].Conn, options)
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]diff.RowReport{}
	for _, r := range reports {
		byName[r.Table.Name] = r
	}
	return byName
}

func want(t *testing.T, got, expected diff.RowReport) {
	t.Helper()
	if d := cmp.Diff(expected, got, cmpopts.IgnoreFields(diff.RowReport{}, "Table", "At", "Estimated"), cmpopts.EquateEmpty()); d != "" {
		t.Errorf("%s (-want +got):\n%s", got.Table, d)
	}
}

func TestLargeTablesByRangeAndByBucket(t *testing.T) {
	t.Parallel()
	const n = 3 * chunkRows
	link := pgtest.NewLink(t, fmt.Sprintf(`
		CREATE TABLE keyed (zone text, id int, amount numeric, note text, PRIMARY KEY (zone, id));
		INSERT INTO keyed SELECT n %% 3, n, n, 'x' FROM generate_series(1, %d) n;
		CREATE TABLE keyless AS SELECT id / 2 AS id, 0 AS amount FROM keyed; ALTER TABLE keyless REPLICA IDENTITY FULL;
		CREATE TABLE rewritten AS SELECT n, 0 AS same, 1 AS v FROM generate_series(1, 2500) n;
		CREATE TABLE swollen (id int PRIMARY KEY); ANALYZE`, n))
	link.Sub.Exec(t, fmt.Sprintf(`
		UPDATE keyed SET amount = -amount WHERE id IN (1, 70000); UPDATE keyed SET note = NULL WHERE id = 1;
		DELETE FROM keyed WHERE id = 99999; INSERT INTO keyed VALUES ('', 0), ('9', 0);
		DELETE FROM keyless WHERE ctid = (SELECT min(ctid) FROM keyless WHERE id = 7);
		ALTER TABLE rewritten ALTER v TYPE int USING 2; INSERT INTO swollen SELECT generate_series(1, %d)`, n))
	var last int64
	reports := compared(t, link, "monitor", Options{Progress: func(done, _ int64) { last = done }})
	want(t, reports["keyed"], diff.RowReport{Compared: n, Whole: true, Missing: 1, Extra: 2, Changed: 2, Columns: map[string]int64{"amount": 2, "note": 1}})
	want(t, reports["keyless"], diff.RowReport{Compared: n, Whole: true, Missing: 1})
	want(t, reports["swollen"], diff.RowReport{Whole: true, Extra: 2 * enough, AtLeast: true})
	want(t, reports["rewritten"], diff.RowReport{Compared: 2500, Whole: true, Missing: 2 * enough, Extra: 2 * enough, AtLeast: true})
	if last != 2*n+2500 {
		t.Errorf("progress ended at %d", last)
	}
}

// Each value crosses by real replication. The second is another one, that a
// careless comparison takes for it.
func TestTypesCompareByMeaning(t *testing.T) {
	t.Parallel()
	columns := []struct{ from, to, value, other string }{
		{"int", "bigint", "-7", "7"},
		{"int", "numeric(12,2)", "100", "10"},
		{"numeric(10,2)", "numeric(14,4)", "-1.50", "1.5"},
		{"numeric", "numeric", "NaN", "Infinity"},
		{"real", "double precision", "0.1", "0.10000001"},
		{"numeric(10,2)", "text", "1.50", "1.51"},
		{"text", "numeric(6,2)", "1.5", "1.51"},
		{"boolean", "text", "t", "f"},
		{"inet", "varchar(50)", "10.0.0.1", "10.0.0.2"},
		{"char(3)", "char(5)", "ab", "a"},
		{"citext", "text", "Robin", "robin"},
		{"mood", "text", "glad", "sad"},
		{"mood", "mood", "glad", "sad"},
		{"date", "timestamp", "2026-01-01", "2026-01-01 00:00:01"},
		{"interval", "interval", "1 day", "24 hours"},
		{"json", "jsonb", `{"b": 1,  "a": 2}`, `{"a": 2}`},
		{"numeric(4,1)[]", "numeric(6,3)[]", "{1.5,NULL}", "{1.5}"},
		{"cidr", "inet", "10.0.0.1/32", "10.0.0.0/8"},
		{"spot", "spot", "(1,)", "(,1)"},
		{"text", "text", "", " "},
	}
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	var schemas both[string]
	var values, changes []string
	differing := map[string]int64{}
	for i, c := range columns {
		schemas[publisher] += fmt.Sprintf(", c%d %s", i, c.from)
		schemas[subscriber] += fmt.Sprintf(", c%d %s", i, c.to)
		values, changes = append(values, "'"+c.value+"'"), append(changes, fmt.Sprintf("c%d = '%s'", i, c.other))
		differing[fmt.Sprint("c", i)] = 1
	}
	const types = "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE spot AS (x int, y int);"
	pub.Exec(t, types+"CREATE TABLE t (id int PRIMARY KEY"+schemas[publisher]+"); CREATE PUBLICATION pub FOR ALL TABLES")
	sub.Exec(t, types+"CREATE TABLE t (id bigint PRIMARY KEY"+schemas[subscriber]+")")
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{})
	pub.Exec(t, "INSERT INTO t VALUES (1, "+strings.Join(values, ", ")+"); INSERT INTO t VALUES (2)")
	link.Settle(t)
	want(t, compared(t, link, "monitor", Options{})["t"], diff.RowReport{Compared: 2, Whole: true})
	sub.Exec(t, "UPDATE t SET "+strings.Join(changes, ", ")+" WHERE id = 1")
	want(t, compared(t, link, "monitor", Options{Keys: true})["t"],
		diff.RowReport{Compared: 2, Whole: true, Changed: 1, Columns: differing, Keys: []string{"(id) = (1)"}})
}

func TestOneOddValueIsFound(t *testing.T) {
	t.Parallel()
	link := unlike(t, `CREATE TABLE nan (v numeric); INSERT INTO nan VALUES ('NaN'); CREATE TABLE zero AS SELECT 0.0 AS v;
		CREATE TABLE cut (id int PRIMARY KEY, v text); INSERT INTO cut VALUES (1, '1.4');
		CREATE TABLE keyed (id int PRIMARY KEY, v int); INSERT INTO keyed VALUES (1, 0)`+publishAll,
		`CREATE TABLE nan (v numeric); INSERT INTO nan VALUES ('Infinity'); CREATE TABLE zero AS SELECT NULL::numeric AS v;
		CREATE TABLE cut (id int PRIMARY KEY, v numeric(5,0)); INSERT INTO cut VALUES (1, 1);
		CREATE TABLE keyed (id int UNIQUE, v int); INSERT INTO keyed VALUES (NULL, 0)`)
	reports := compared(t, link, "monitor", Options{})
	for _, name := range []string{"nan", "zero", "keyed"} {
		want(t, reports[name], diff.RowReport{Compared: 1, Whole: true, Missing: 1, Extra: 1})
	}
	want(t, reports["cut"], diff.RowReport{Compared: 1, Whole: true, Changed: 1, Columns: map[string]int64{"v": 1}})
}

func TestExchangedValuesAreFound(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 10, 0), (2, 20, 0), (3, 4, 5)")
	link.Sub.Exec(t, "UPDATE t SET a = 30 - a WHERE id < 3")
	want(t, compared(t, link, "monitor", Options{})["t"], diff.RowReport{Compared: 3, Whole: true, Changed: 2, Columns: map[string]int64{"a": 2}})
	link.Sub.Exec(t, "UPDATE t SET a = 30 - a WHERE id < 3; UPDATE t SET a = b, b = a WHERE id = 3")
	want(t, compared(t, link, "monitor", Options{})["t"], diff.RowReport{Compared: 3, Whole: true, Changed: 1, Columns: map[string]int64{"a": 1, "b": 1}})
}

func TestRowsInFlightAreNoAlarm(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE hot (id int PRIMARY KEY, flag boolean); INSERT INTO hot SELECT n, false FROM generate_series(1, 200) n;
		CREATE TABLE queue (id int); ALTER TABLE queue REPLICA IDENTITY FULL`)
	link.Sub.Exec(t, "UPDATE hot SET flag = true WHERE id = 200")
	ctx, stop := context.WithCancel(t.Context())
	writer := link.Pub.Connect(t, "postgres")
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			if _, err := writer.Exec(t.Context(), fmt.Sprintf(`SET synchronous_commit = off;
				UPDATE hot SET flag = NOT flag WHERE id = %d; INSERT INTO queue VALUES (%d); DELETE FROM queue WHERE id = %[2]d - 3`, 1+i%150, i)); err != nil {
				t.Error(err)
				return
			}
			time.Sleep(time.Millisecond) // paces the load
		}
	})
	defer writing.Wait()
	defer stop()
	for range 5 {
		reports := compared(t, link, "monitor", Options{})
		want(t, reports["hot"], diff.RowReport{Compared: 200, Whole: true, Changed: 1, Columns: map[string]int64{"flag": 1}})
		want(t, reports["queue"], diff.RowReport{Compared: reports["queue"].Compared, Whole: true})
	}
}

func TestRowsThatAreWrittenAllTheTimeAreJudgedToo(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE t (id int PRIMARY KEY, n int, flag boolean, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t SELECT n, 0, false, repeat('x', 9000) FROM generate_series(1, 20) n`)
	link.Sub.Exec(t, "UPDATE t SET body = NULL WHERE id = 1; DELETE FROM t WHERE id = 2")
	bench(t, link, 1000, "UPDATE t SET n = n + 1, flag = NOT flag")
	pgtest.Eventually(t, "writes", func() bool { return link.Sub.Value(t, "SELECT min(n) > 0 FROM t") == "t" })
	want(t, compared(t, link, "monitor", Options{})["t"], diff.RowReport{Compared: 20, Whole: true, Missing: 1, Changed: 1, Columns: map[string]int64{"body": 1}})
}

func TestWhatIsNotPublishedIsNoDrift(t *testing.T) {
	t.Parallel()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	const schema = "CREATE TABLE t (id int PRIMARY KEY, n int);"
	pub.Exec(t, schema+"CREATE PUBLICATION pub FOR TABLE t WITH (publish = insert)")
	sub.Exec(t, schema)
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{})
	pub.Exec(t, "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3); UPDATE t SET n = 9 WHERE id = 1; DELETE FROM t WHERE id = 2")
	link.Settle(t)
	want(t, compared(t, link, "monitor", Options{})["t"], diff.RowReport{Compared: 2, Whole: true})
	sub.Exec(t, "DELETE FROM t WHERE id = 3")
	want(t, compared(t, link, "monitor", Options{})["t"], diff.RowReport{Compared: 2, Whole: true, Missing: 1})
}

func TestWhatWasNotComparedSaysWhy(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE closed (id int PRIMARY KEY); CREATE TABLE locked (LIKE closed INCLUDING ALL);
		CREATE TABLE policed (LIKE closed INCLUDING ALL); ALTER TABLE policed ENABLE ROW LEVEL SECURITY;
		CREATE TABLE behind (LIKE closed INCLUDING ALL); CREATE TABLE fine (LIKE closed INCLUDING ALL);
		GRANT SELECT ON locked, policed, behind, fine TO app`)
	disable(t, link)
	link.Pub.Exec(t, "INSERT INTO behind VALUES (1)")
	if _, err := link.Sub.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK locked"); err != nil {
		t.Fatal(err)
	}
	reports := compared(t, link, "app", Options{})
	for name, why := range map[string]string{"closed": "may not read", "policed": "may not read", "locked": "gave way", "behind": "not catching up"} {
		if r := reports[name]; !strings.Contains(r.Unchecked, why) || r.Whole || r.Missing > 0 {
			t.Errorf("%s: %+v", name, r)
		}
	}
	want(t, reports["fine"], diff.RowReport{Whole: true})
	want(t, compared(t, link, "app", Options{Budget: time.Nanosecond})["fine"], diff.RowReport{Unchecked: "the time ran out before their turn"})
}

func TestBudgetLeavesASample(t *testing.T) {
	t.Parallel()
	const n = 4 * chunkRows
	link := pgtest.NewLink(t, fmt.Sprintf("CREATE TABLE t AS SELECT generate_series(1, %d) AS id; ALTER TABLE t ADD PRIMARY KEY (id); ANALYZE t", n))
	pub, sub := connect(t, link.Pub, "monitor"), connect(t, link.Sub, "monitor")
	links, _ := diff.Match(diff.Pair{Publisher: pub.snap, Subscriber: sub.snap})
	r := &run{link: links[0], conns: both[*pgx.Conn]{pub.Conn, sub.Conn}, deadline: time.Now().Add(time.Hour)}
	r.Progress = func(int64, int64) { r.deadline = time.Now().Add(-time.Second) }
	reports, err := r.compareAll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := reports[0]; got.Whole || got.Unchecked != "" || got.Compared == 0 || got.Compared > n*3/4 || got.Estimated != n {
		t.Errorf("%+v", got)
	}
}

type connection struct {
	*pgx.Conn
	snap *catalog.Snapshot
}

func connect(t *testing.T, db *pgtest.DB, role string) *connection {
	t.Helper()
	conn := db.Connect(t, role)
	snap, err := catalog.Read(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	return &connection{conn, snap}
}
