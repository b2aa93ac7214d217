// Package dump turns the files of pg_dump --schema-only into snapshots, for diff.
// It restores them on a twin and reads that twin's catalogs.
package dump

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/sqlparse"
	"github.com/schemalag/schemalag/internal/twin"
)

// Dump is the schema of one side.
type Dump struct {
	twin.Dump
	// Side is empty until it is known.
	Side         diff.Side
	publications []string
	subscribes   bool
}

// Parse reads the text of a file.
func Parse(name, text string) (*Dump, error) {
	statements, err := migration.ReadDump(name, text)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(statements, func(s migration.Statement) bool { return s.Begins("CREATE", "SET") }) {
		return nil, fmt.Errorf("%s is not a snapshot file, a bundle or the output of pg_dump --schema-only", name)
	}
	d := &Dump{Dump: twin.Dump{Name: name, Text: text}}
	for _, s := range statements {
		if s.Begins("CREATE PUBLICATION") && len(s.Words) > 2 {
			d.publications = append(d.publications, slices.Collect(sqlparse.Tokens(s.Words[2]))[0].Name())
		}
		d.subscribes = d.subscribes || s.Begins("CREATE SUBSCRIPTION")
	}
	return d, nil
}

func opposite(side diff.Side) diff.Side {
	if side == diff.Publisher {
		return diff.Subscriber
	}
	return diff.Publisher
}

// Oppose gives two dumps the sides that they lack, and takes them for the two ends
// of a link. It reports false if only their order decided, first for the publisher.
func Oppose(first, second *Dump) (sure bool) {
	// A subscriber often has a copy of the publications, and a dump that no superuser took lacks the subscriptions.
	downstream := func(d *Dump) (rank int) {
		if len(d.publications) == 0 {
			rank = 2
		}
		if d.subscribes {
			rank++
		}
		return rank
	}
	sure = first.Side != "" || second.Side != "" || downstream(first) != downstream(second)
	switch {
	case first.Side != "":
	case second.Side != "":
		first.Side = opposite(second.Side)
	case downstream(first) > downstream(second):
		first.Side = diff.Subscriber
	default:
		first.Side = diff.Publisher
	}
	if second.Side == "" {
		second.Side = opposite(first.Side)
	}
	return sure
}

// Complement gives a dump the side that snapshots lack, or else the one that its
// content shows. It reports false if that could be either.
func (d *Dump) Complement(snapshots catalog.File) bool {
	switch {
	case d.Side != "":
	case snapshots.Publisher == nil:
		d.Side = diff.Publisher
	case snapshots.Subscriber == nil || len(d.publications) == 0:
		d.Side = diff.Subscriber
	case !d.subscribes && len(snapshots.Subscriber.Publications) == 0:
		d.Side = diff.Publisher
	}
	return d.Side != ""
}

// Shown drops the changes that could be the twin's doing.
func Shown(changes []history.Change) []history.Change {
	unseen := []history.Class{history.Server, history.Owner, history.Denial, history.Subscription, history.SubscribedTable}
	return slices.DeleteFunc(changes, func(c history.Change) bool {
		return slices.Contains(unseen, c.Class) || c.Class == history.Extension && c.Kind == history.Altered
	})
}
