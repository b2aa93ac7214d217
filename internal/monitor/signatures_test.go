package monitor

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

func questionAbout(table, column string, at time.Time) signature.Question {
	return signature.Question{
		At: at, Object: diff.Object{Schema: "public", Name: table, Column: column}, Seen: "It moved.", Ask: "Why?", Owner: "role shop",
	}
}

func TestQuestionsGoToTheirOwners(t *testing.T) {
	var questions []signature.Question
	for _, object := range [][2]string{{"payments", "amount"}, {"payments", "fee"}, {"orders", "total"}, {"stock", "grams"}} {
		questions = append(questions, questionAbout(object[0], object[1], time.Now()))
	}
	address(questions, []diff.Promise{
		{Object: diff.Object{Schema: "public", Name: "payments"}, Owner: "payments-team", Channel: "#payments"},
		{Object: questions[0].Object, Owner: "risk", Channel: "#risk"},
		{Object: questions[2].Object, Owner: "sales"},
	})
	var got []string
	for _, m := range questionMessages(questions, nil) {
		got = append(got, fmt.Sprint(m.Channel, " | ", m.Headline))
		for _, item := range m.Items {
			got = append(got, item.Consequence)
		}
	}
	want := []string{
		"#risk | has public.payments.amount changed its meaning?", "It moved. Why? (For risk.)",
		"#payments | has public.payments.fee changed its meaning?", "It moved. Why? (For payments-team.)",
		" | have 2 columns changed their meaning? The first is public.orders.total", "It moved. Why? (For sales.)", "It moved. Why? (For role shop.)",
	}
	if delta := cmp.Diff(want, got); delta != "" {
		t.Error(delta)
	}
}

func TestSignatureNotes(t *testing.T) {
	ctx, now := t.Context(), time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	state, err := store.Open(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close()
	database := func(name string) *catalog.Snapshot {
		return &catalog.Snapshot{Server: catalog.Server{Address: "db1:5432", Database: name}}
	}
	result := signature.Result{
		Questions: []signature.Question{questionAbout("payments", "amount", now), questionAbout("payments", "fee", now.AddDate(0, 0, -8))},
		Asking:    []*signature.Signature{{Table: catalog.Name{Schema: "public", Name: "wages"}, Hidden: true}},
	}
	if _, err = state.AddHistory(ctx, "shop", diff.Publisher, database("shop"), database("shop").Digest()); err == nil {
		err = state.Signatures("shop").Ask(ctx, store.Origin{}, result, func([]signature.Question) []notify.Message { return nil }, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]string{
		"shop":  {"A question of 2026-03-09 12:00 UTC about public.payments.amount: It moved. Why? (For role shop.)", hiddenNote([]catalog.Name{result.Asking[0].Table})},
		"other": nil,
	} {
		out := Outcome{File: catalog.File{Publisher: database(name), Subscriber: database("copy")}}
		if delta := cmp.Diff(want, SignatureNotes(ctx, state, out, now)); delta != "" {
			t.Errorf("%s: %s", name, delta)
		}
	}
}
