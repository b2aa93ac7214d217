package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
)

//go:embed sql/rows.sql
var rowsSQL string

// maxTableGrants is how many tables of a schema get a grant each. More get one for the whole schema.
const maxTableGrants = 20

// unreadTable says what keeps the role from a table's rows.
type unreadTable struct {
	Schema bool `json:"schema"`
	Table  bool `json:"table"`
	Policy bool `json:"policy"`
}

func (e *exam) askUnreadTables(ctx context.Context) {
	if e.snapshot == nil {
		return
	}
	if err := e.ask(ctx, rowsSQL, &e.unread); err != nil {
		e.unread = nil
		e.note(Rows, Unknown, "The role's rights on tables could not be read: %v", err)
	}
}

// checkRows asks whether the role can read the tables that a comparison of rows would.
func checkRows(pair config.Pair, links []diff.Link, publisher, subscriber *exam) {
	var names []catalog.Name
	for _, link := range links {
		for _, m := range link.Mirrors() {
			if name := m.To.Name; pair.Filter.Admits(name.Schema, name.Name) {
				names = append(names, name)
			}
		}
	}
	slices.SortFunc(names, catalog.Name.Compare)
	names = slices.Compact(names)
	for _, e := range []*exam{publisher, subscriber} {
		if e.unread != nil && len(names) > 0 {
			e.rows(names)
		}
	}
}

func (e *exam) rows(names []catalog.Name) {
	var unread []catalog.Name
	var grants []string
	denied := map[string]int{}
	for _, name := range names {
		if why, ok := e.unread[e.snapshot.Table(name).OID]; ok {
			if unread = append(unread, name); why.Table {
				denied[name.Schema]++
			}
		}
	}
	if len(unread) == 0 {
		e.note(Rows, OK, "The role can read every replicated table, so rows can be compared and read back.")
		return
	}
	grant := func(needed bool, format, object string) {
		if !needed {
			return
		}
		if sql := fmt.Sprintf(format, object, e.quotedRole()); !slices.Contains(grants, sql) {
			grants = append(grants, sql)
		}
	}
	for _, name := range unread {
		why, schema := e.unread[e.snapshot.Table(name).OID], ident.Quote(name.Schema)
		grant(why.Schema, "GRANT USAGE ON SCHEMA %s TO %s;", schema)
		grant(why.Table && denied[name.Schema] > maxTableGrants, "GRANT SELECT ON ALL TABLES IN SCHEMA %s TO %s;", schema)
		grant(why.Table && denied[name.Schema] <= maxTableGrants, "GRANT SELECT ON %s TO %s;", name.String())
		grant(why.Policy, "ALTER ROLE %[2]s %[1]s;", "BYPASSRLS")
	}
	e.note(Rows, Advice, "Optional: check --rows, the daemon's comparison of rows and verify need to read the tables. "+
		"The role cannot read %d of %d, such as %s.", len(unread), len(names), unread[0]).Grants = grants
}
