package diff

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

var (
	ddlRounds = flag.Int("rounds", 1, "how often TestRecompareEqualsCompare goes through its kinds of DDL")
	ddlSeed   = flag.Uint64("seed", 1, "the seed of that DDL")
)

// followed is a database on a server of its own, with its latest snapshot.
type followed struct {
	reader, writer *pgx.Conn
	snap           *catalog.Snapshot
}

func (f *followed) reread(t *testing.T) {
	snap, err := catalog.Reread(t.Context(), f.reader, f.snap)
	if err == nil {
		err = catalog.Deparse(t.Context(), f.reader, snap.Exprs())
	}
	if err != nil {
		t.Fatal(err)
	}
	f.snap = snap
}

// subscribedTo returns a subscription that has all tables of a snapshot.
func subscribedTo(snap *catalog.Snapshot) *catalog.Subscription {
	s := &catalog.Subscription{Name: "sub", Enabled: true, Publications: []string{"everything"}}
	s.Owner.Name = "app" // no superuser, so that rights count
	for _, table := range snap.Tables {
		if table.IsTable() {
			s.Tables = append(s.Tables, catalog.SubscribedTable{Name: table.Name, State: catalog.SyncReady})
		}
	}
	return s
}

func described(t *testing.T, r Result) string {
	var risks []ID
	for _, risk := range r.Risks {
		risks = append(risks, risk.Finding.ID)
	}
	text, err := json.MarshalIndent(r.Findings, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintln(string(text), r.Tables, risks, r.Gauges, r.WantsHistory, len(r.Wanted[Publisher]), len(r.Wanted[Subscriber]))
}

// Most statements run on both sides, some of them late, so that tables differ for a while and are then alike again.
func TestRecompareEqualsCompare(t *testing.T) {
	t.Parallel()
	var sides [2]followed
	var m *pgtest.Monkey
	for i := range sides {
		db := pgtest.Start(t, map[string]string{"autovacuum": "off", "wal_level": "logical"}).NewDB(t)
		db.Exec(t, "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app; CREATE PUBLICATION everything FOR ALL TABLES WITH (publish = 'insert, truncate');"+
			"CREATE PUBLICATION roots FOR ALL TABLES WITH (publish_via_partition_root)")
		m = pgtest.NewMonkey(t, *ddlSeed, db.Server.Major)
		sides[i] = followed{reader: db.Connect(t, "app"), writer: m.Connect(db)}
	}
	var results [4]Result
	judged, spared := 0, 0
	check := func(after string) {
		sides[0].reread(t)
		sides[1].reread(t)
		pair := Pair{Publisher: sides[0].snap, Subscriber: sides[1].snap}
		links := [len(results)]Link{{Pair: pair}, {Pair: pair}, {Pair: pair}, {Pair: pair, Reader: subscribedTo(pair.Subscriber)}}
		links[0].Publications, links[1].Publications, links[2].Publications = []string{"everything"}, []string{"roots"}, []string{"p0", "p1", "p2"}
		for i, link := range links {
			before := results[i]
			results[i] = Recompare(link, before)
			if a, b := described(t, Compare(link)), described(t, results[i]); a != b {
				t.Fatalf("link %d after %s (-Compare +Recompare):\n%s", i, after, cmp.Diff(a, b))
			}
			if judged++; before.quiet != nil && before.quiet.surroundsAlike(link) &&
				slices.ContainsFunc(before.quiet.paths, func(p quietPath) bool { return slices.Contains(results[i].quiet.paths, p) }) {
				spared++
			}
		}
	}
	for range *ddlRounds {
		for _, kind := range slices.Concat(m.Kinds("CREATE"), m.Kinds("")) {
			first := m.IntN(2)
			sql := m.Try(sides[first].writer, kind)
			if sql == "" {
				continue
			}
			if check(sql); m.IntN(12) > 0 && m.Run(sides[1-first].writer, sql) {
				check(sql + " on the other side too")
			}
		}
	}
	if t.Logf("%d of %d comparisons were spared a table", spared, judged); spared < judged/10 {
		t.Error("that proves little")
	}
}
