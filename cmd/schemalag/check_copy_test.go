package main

import (
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// The copy is held up on the subscriber, as a large table's would be by its size.
func TestCopyIntoATableThatHoldsRows(t *testing.T) {
	t.Parallel()
	link := linkOf(t, pgtest.Start(t, nil), pgtest.Start(t, nil))
	const late = "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1);"
	link.Pub.Exec(t, late)
	link.Sub.Exec(t, late)
	if _, err := link.Sub.Connect(t, "postgres").Exec(t.Context(), "BEGIN; UPDATE late SET id = 1"); err != nil {
		t.Fatal(err)
	}
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" REFRESH PUBLICATION")
	pgtest.Eventually(t, "the copy to wait for the row", func() bool {
		return link.Sub.Value(t, "SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'") == "1"
	})
	dbaOf(t, link, "monitor").finds(3, words("check"), "copy-into-rows public.late")
}
