package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// Actor is the role that writes a table of the subscriber. It is the apply worker's, so that
// the table's checks, defaults and triggers run with the rights that they always have.
type Actor struct {
	table *catalog.Table
	role  string
	// schemas are those that our statements name.
	schemas []string
}

// ActorOf returns the actor of one of the subscriber's tables.
func ActorOf(link diff.Link, t *catalog.Table) Actor {
	a := Actor{table: t, role: t.Owner, schemas: []string{t.Name.Schema}}
	if r := link.Reader; r != nil && (r.RunAsOwner || link.Subscriber.Server.Major() < 16) {
		a.role = r.Owner.Name
	}
	for _, c := range t.Columns {
		a.use(link.Subscriber, c.Type)
	}
	return a
}

func (a *Actor) use(snap *catalog.Snapshot, ref *catalog.TypeRef) {
	if !slices.Contains(a.schemas, ref.Name.Schema) {
		a.schemas = append(a.schemas, ref.Name.Schema)
	}
	if t := snap.Type(ref.Name); t != nil && t.Of != nil {
		a.use(snap, t.Of)
	} else if t != nil {
		for _, field := range t.Fields {
			a.use(snap, field.Type)
		}
	}
}

// becomeSQL asks for more than the apply worker needs, as our statements name the table and its types.
const becomeSQL = `SELECT set_config('role', rolname, true) FROM pg_roles r, pg_class c WHERE rolname = %s AND c.oid = %d
	AND pg_has_role(session_user, r.oid, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END)
	AND (rolsuper OR rolbypassrls OR NOT relrowsecurity OR relowner = r.oid AND NOT relforcerowsecurity)
	AND (SELECT bool_and(has_table_privilege(r.oid, c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p)
	AND (SELECT bool_and(has_schema_privilege(r.oid, n.oid, 'USAGE')) FROM pg_namespace n WHERE nspname = ANY (ARRAY[%s]::text[]))`

// SQL is a query that takes the role until the transaction ends, where that is possible.
// It is read with an empty search_path.
func (a Actor) SQL() string {
	schemas := make([]string, len(a.schemas))
	for i, name := range a.schemas {
		schemas[i] = ident.Literal(name)
	}
	return fmt.Sprintf(becomeSQL, ident.Literal(a.role), a.table.OID, strings.Join(schemas, ", "))
}
