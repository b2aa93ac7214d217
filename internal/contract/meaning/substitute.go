package meaning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

const (
	// rowName is the WITH query that stands for the table.
	rowName = "schemalag_row"
	// maxRelations bounds the tables and views that one reader is followed through.
	maxRelations = 100
)

// With an empty search_path, a name with no schema is a WITH query's or a catalog's. There is no row for a table.
const definitionSQL = `SELECT CASE WHEN pg_catalog.set_config('search_path', '', true) = '' THEN pg_catalog.pg_get_viewdef(c.oid) END
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('v', 'm')`

// substitution puts one row in place of a reader's table. Each view on the way
// to the table becomes a WITH query, and every other relation stays what it is.
type substitution struct {
	*player
	reader *reader
	// standIns has the WITH query for each relation that was met, or nothing for one that stays.
	standIns map[catalog.Name]string
	reach    reach
}

// rewriteReader rewrites a contract's own SQL. A name with no schema is hidden behind a WITH
// query of that name, which leaves it to PostgreSQL to tell it from the SQL's own WITH queries.
func (s *substitution) rewriteReader(ctx context.Context, q sqlparse.Query) (failed *setback) {
	var hiding []string
	var rest []sqlparse.Mention
	for _, m := range q.Relations {
		var standIn string
		switch {
		case m.Schema != "":
		case m.Name == s.reader.table.Name:
			standIn = rowName
		default:
			if standIn, failed = s.standIn(ctx, s.Find(catalog.Name{Name: m.Name})); failed != nil {
				return failed
			}
		}
		if standIn == "" {
			rest = append(rest, m)
		} else if with := fmt.Sprintf("%s AS NOT MATERIALIZED (TABLE %s)", ident.Quote(m.Name), standIn); !slices.Contains(hiding, with) {
			hiding = append(hiding, with)
		}
	}
	q.Relations = rest
	s.reader.sql, failed = s.rewrite(ctx, q)
	s.reader.with = append(s.reader.with, hiding...)
	return failed
}

// rewrite replaces each relation that is named with its schema and has a stand-in.
func (s *substitution) rewrite(ctx context.Context, q sqlparse.Query) (string, *setback) {
	var staying []sqlparse.Mention
	mentions := map[int]sqlparse.Mention{}
	for _, m := range q.Relations {
		standIn, failed := s.standIn(ctx, catalog.Name{Schema: m.Schema, Name: m.Name})
		if failed != nil {
			return "", failed
		}
		if mentions[m.Start] = m; standIn == "" {
			staying = append(staying, m)
		}
	}
	s.reach.add(q, staying)
	s.reader.note(q)

	var out strings.Builder
	tokens, copied := slices.Collect(sqlparse.Tokens(q.SQL)), 0
	for i := 0; i+2 < len(tokens); i++ {
		schema, name := tokens[i], tokens[i+2]
		standIn := s.standIns[catalog.Name{Schema: schema.Name(), Name: name.Name()}]
		if standIn == "" || tokens[i+1].Text != "." {
			continue
		}
		switch m, isRelation := mentions[schema.Start]; {
		case isRelation && !m.Aliased && tokens[i-1].Upper() != "TABLE":
			standIn += " AS " + name.Text
		case isRelation:
		case i+3 < len(tokens) && tokens[i+3].Text == ".": // schema.table.column
			standIn = name.Text
		default: // a type or a function of that name
			continue
		}
		out.WriteString(q.SQL[copied:schema.Start] + standIn)
		copied, i = name.End(), i+2
	}
	return out.String() + q.SQL[copied:], nil
}

// standIn returns the WITH query for the table or for a view that reads it, and nothing for any other relation.
func (s *substitution) standIn(ctx context.Context, name catalog.Name) (string, *setback) {
	if standIn, met := s.standIns[name]; met || name.Schema == "" {
		return standIn, nil
	}
	refuse := func(why string) *setback {
		return &setback{at: s.reader.at, message: s.reader.title + " could not be run: " + why, probe: "Use a reader expression, or a simpler view."}
	}
	if s.standIns[name] = ""; len(s.standIns) > maxRelations {
		return "", refuse(fmt.Sprintf("it reads more than %d tables and views", maxRelations))
	}
	result, err := s.query(ctx, s.reading, definitionSQL, &name.Schema, &name.Name)
	if err != nil {
		return "", s.setback(s.reader.part, err)
	}
	if len(result.Rows) == 0 {
		return "", nil
	}
	definition, err := fence.Vet(*cmp.Or(result.Rows[0][0], new(""))) // NULL if it was dropped just now
	if err != nil {
		return "", refuse(fmt.Sprintf("in %s, %v", name, err))
	}
	sql, failed := s.rewrite(ctx, definition)
	if failed != nil || sql == definition.SQL {
		return "", failed
	}
	standIn := fmt.Sprint("schemalag_view_", len(s.reader.with))
	s.standIns[name], s.reader.rewritten = standIn, true
	s.reader.with = append(s.reader.with, fmt.Sprintf("%s AS (%s\n)", standIn, sql))
	return standIn, nil
}
