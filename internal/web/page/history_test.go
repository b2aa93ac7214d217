package page_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/web/page"
	"github.com/schemalag/schemalag/notify"
)

// snapshot stores one with that many tables, of which the first few have the comment.
func (s *site) snapshot(pair string, tables, commented int, comment string) {
	snap := &catalog.Snapshot{TakenAt: time.Now(), Server: catalog.Server{Address: "db1", Database: "shop", Version: 180000}}
	for i := range tables {
		table := &catalog.Table{Name: catalog.Name{Schema: "public", Name: fmt.Sprintf("t%05d", i)}, OID: catalog.OID(i + 1)}
		table.Kind, table.Identity = catalog.OrdinaryTable, catalog.IdentityDefault
		if i < commented {
			table.Comment = comment
		}
		snap.Tables = append(snap.Tables, table)
	}
	must(s.Store.AddHistory(s.Context(), pair, diff.Publisher, snap, snap.Digest()))
}

func TestHistoryIsPagedAndFiltered(t *testing.T) {
	s := newSite(t)
	s.shows("/history", "No snapshot is on record")
	for i := range 22 {
		s.snapshot("shop", 30, 1, fmt.Sprint("take ", i))
	}
	s.snapshot("shop", 30, 30, "all")
	question := signature.Question{Object: diff.Object{Schema: "public", Name: "t00000", Column: "amount"}, At: time.Now(), Ask: "Is it in dollars now?"}
	check(t, s.Store.Signatures("shop").Ask(t.Context(), store.Origin{}, signature.Result{Questions: []signature.Question{question}},
		func([]signature.Question) []notify.Message { return nil }, nil))
	s.shows("/history", "questions, not proof", "Is it in dollars now?", "18 more changes", "take 21", "take 20", "Next")
	s.shows("/history?pair=shop&page=2", "take 3", "The first snapshot", "Previous")
	s.shows("/history?entry=23", "public.t00000", "public.t00029")
	s.lacks("/history?pair=other", "take")

	s.Filter = func(string) pattern.Filter { return must(pattern.NewFilter(nil, []string{"t00000"})) }
	s.handler = page.New(s.Source)
	s.lacks("/history", "t00000")
}

func TestLargeSnapshotsAreComparedAFewAtATime(t *testing.T) {
	s := newSite(t)
	for i := range 4 {
		s.snapshot("shop", 2000, 1, fmt.Sprint("take ", i))
	}
	for _, want := range []int{2, 1, 0, 0} {
		if got := strings.Count(s.html("/history"), "Not compared yet"); got != want {
			t.Fatalf("%d snapshots are not compared, want %d", got, want)
		}
	}
	s.shows("/history", "take 3", "take 2", "take 1")
}

func TestADamagedSnapshotHidesNoOther(t *testing.T) {
	s := newSite(t)
	odd := &catalog.Snapshot{Tables: []*catalog.Table{{Kind: "odd"}}, TakenAt: time.Now()}
	must(s.Store.AddHistory(t.Context(), "shop", diff.Publisher, odd, odd.Digest()))
	s.snapshot("shop", 1, 1, "first")
	s.snapshot("shop", 1, 1, "second")
	s.shows("/history", "second", "could not be compared", "damaged snapshot")
}
