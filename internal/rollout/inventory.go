package rollout

import (
	"context"
	_ "embed"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
)

//go:embed sql/inventory.sql
var inventorySQL string

// item is one thing of a schema, in words that are the same on every stage.
type item struct {
	What string
	// Place is the dotted name of its table, column, constraint or index, and SQL
	// makes it. They are empty for what a plan never makes again.
	Place, SQL string
}

// inventory lists the subscriber's schema, each item after those that it needs.
func (b bench) inventory(ctx context.Context) (items []item, err error) {
	err = pgx.BeginFunc(ctx, b.Admin(diff.Subscriber), func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL search_path = ''"); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, inventorySQL)
		items, err = pgx.CollectRows(rows, pgx.RowToStructByPos[item])
		return err
	})
	return items, err
}

func without(items, others []item) []item {
	there := map[string]bool{}
	for _, other := range others {
		there[other.What] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(i item) bool { return there[i.What] })
}

func differences(meant, have []item) (lines []string) {
	for _, extra := range without(have, meant) {
		lines = append(lines, "the subscriber has "+extra.What)
	}
	for _, lost := range without(meant, have) {
		lines = append(lines, "the subscriber lacks "+lost.What)
	}
	return lines
}
