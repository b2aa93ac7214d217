package apply

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/repair"
)

var (
	//go:embed definition.sql
	definitionSQL string
	//go:embed views.sql
	viewsSQL string
)

// survey is a [repair.Survey] of a live subscriber. It gives way to locks.
type survey struct {
	ctx context.Context
	*servers
}

func (s survey) ask(sql string, args, dest []any, row func()) error {
	conn, err := s.conn(s.ctx, diff.Subscriber)
	if err != nil {
		return err
	}
	for range 5 {
		if err = peek.Query(s.ctx, conn, 10*time.Second, sql, args, dest, row); !errors.Is(err, peek.ErrGaveUp) {
			break
		}
	}
	return err
}

func (s survey) HasRows(table *catalog.Table) bool {
	filled := true
	_ = s.ask("SELECT EXISTS (SELECT FROM "+peek.From(table)+")", nil, []any{&filled}, func() {})
	return filled
}

func (s survey) Definition(drop diff.Step) (definition string) {
	name := drop.Name
	if drop.Object.Column != "" {
		name = drop.Object.Column
	}
	_ = s.ask(definitionSQL, []any{string(drop.Action), ident.Join(drop.Object.Schema, drop.Object.Name), name}, []any{&definition}, func() {})
	return definition
}

// Views returns none if they cannot be read. PostgreSQL then refuses the step, and says why.
func (s survey) Views(column diff.Object) (views []repair.View) {
	var v repair.View
	dest := []any{&v.Object.Schema, &v.Object.Name, &v.Kind, &v.Definition, &v.Rest, &v.Obstacle}
	if s.ask(viewsSQL, []any{column.Table().String(), column.Column}, dest, func() { views, v = append(views, v), repair.View{} }) != nil {
		return nil
	}
	return views
}
