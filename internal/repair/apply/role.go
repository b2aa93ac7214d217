package apply

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/repair"
)

// becomeSQL takes role $1 if we may, and if it has the rights that the statement needs
// beside owning its table. It is not tried and given up, since the table's own
// functions could then ask for our rights by failing.
const becomeSQL = `SELECT set_config('role', coalesce((
	SELECT rolname FROM pg_roles r LEFT JOIN pg_namespace n ON nspname = $2
	WHERE rolname = $1 AND pg_has_role(session_user, r.oid, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END)
	AND CASE WHEN n.oid IS NULL THEN has_database_privilege(r.oid, current_database(), 'CREATE')
		ELSE has_schema_privilege(r.oid, n.oid, 'USAGE') AND (NOT $3 OR has_schema_privilege(r.oid, n.oid, 'CREATE')) END
	AND NOT EXISTS (SELECT FROM pg_namespace named WHERE named.nspname = ANY ($4) AND NOT has_schema_privilege(r.oid, named.oid, 'USAGE'))
	), 'none'), true)`

// exposedSQL tells whether we are a superuser, in a database where some other role has written a function.
const exposedSQL = `SELECT current_setting('is_superuser')::bool AND EXISTS (
	SELECT FROM pg_proc p JOIN pg_roles r ON r.oid = proowner WHERE NOT rolsuper
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype IN ('e', 'i')))`

var (
	// creating are the actions that need CREATE on the schema.
	creating = []diff.Action{diff.CreateType, diff.CreateDomain, diff.CreateTable, diff.RenameTable, diff.RenameType}
	// buildsIndex matches the other statements that do. PostgreSQL builds an index as its table's owner.
	buildsIndex = regexp.MustCompile(`(?s)^CREATE (UNIQUE )?INDEX |^ALTER TABLE .* ADD (CONSTRAINT .* )?(PRIMARY KEY|UNIQUE|EXCLUDE) `)
	// evaluating are the actions that compute a table's or a domain's expressions.
	evaluating = []diff.Action{diff.AlterType, diff.AddConstraint, diff.AttachPartition, diff.AddDomainCheck}
)

// become takes the role that one of a step's statements is to run as. Where that
// is not possible, it refuses to run what may call a user's function as a superuser.
func become(ctx context.Context, tx pgx.Tx, link diff.Link, step repair.Step, sql string) error {
	role, object := step.Role, step.Do.Object
	if step.Do.Action == diff.AddDomainCheck {
		const owner = "SELECT pg_get_userbyid(typowner) FROM pg_type WHERE oid = $1::text::regtype"
		if err := tx.QueryRow(ctx, owner, object.String()).Scan(&role); err != nil {
			return err
		}
	}
	if role == "" {
		return nil
	}
	creates := slices.Contains(creating, step.Do.Action) || buildsIndex.MatchString(sql)
	named := slices.DeleteFunc(slices.Concat(link.Publisher.Schemas, link.Subscriber.Schemas), func(schema string) bool {
		return !strings.Contains(sql, " "+ident.Quote(schema)+".") && !strings.Contains(sql, "("+ident.Quote(schema)+".")
	})
	var taken string
	err := tx.QueryRow(ctx, becomeSQL, role, object.Schema, creates, named).Scan(&taken)
	evaluates := slices.Contains(evaluating, step.Do.Action) || step.Do.Action == diff.AddColumn && step.Rewrites
	if err != nil || taken == role || creates || !evaluates {
		return err
	}
	var exposed bool
	if err := tx.QueryRow(ctx, exposedSQL).Scan(&exposed); err != nil || !exposed {
		return err
	}
	slices.Sort(named)
	return refused{fmt.Errorf("it could run a user's function as a superuser, unless %s has USAGE on schema %s", ident.Quote(role), ident.List(slices.Compact(named)))}
}
