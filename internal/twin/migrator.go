package twin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// migrator is a session that runs users' statements.
type migrator struct {
	*host
	conn *pgx.Conn
}

var missingRole = regexp.MustCompile(`^role "(.*)" does not exist$`)

// run runs a statement as it is. If that is refused, it makes a role that a dump
// could not show, or lends a superuser's rights to a harmless statement.
func (m *migrator) run(ctx context.Context, s migration.Statement) error {
	liftable := !m.options.Superuser && harmless(s, m.admin)
	namesRoles := m.site.Snapshot == nil && s.Begins("GRANT", "REVOKE", "CREATE POLICY", "ALTER POLICY", "ALTER DEFAULT", "CREATE SCHEMA", "SET ROLE") ||
		m.site.Snapshot == nil && changesOwner(s)
	if !liftable && !namesRoles {
		return m.send(ctx, s)
	}
	inBlock := m.inBlock()
	if err := do(ctx, m.conn, when(inBlock, "SAVEPOINT schemalag")); err != nil {
		return err
	}
	undo := when(inBlock, "ROLLBACK TO schemalag;") + hearNews
	err := m.send(ctx, s)
	for namesRoles && pgerr.Code(err) == undefinedObject && missingRole.MatchString(pgerr.Refusal(err).Message) {
		name := missingRole.FindStringSubmatch(pgerr.Refusal(err).Message)[1]
		if do(ctx, m.home, "CREATE ROLE "+ident.Quote(name)+" LOGIN;"+m.adoption()) != nil {
			return err
		}
		if err = do(ctx, m.conn, undo); err == nil {
			err = m.send(ctx, s)
		}
	}
	if liftable && pgerr.Code(err) == insufficientPrivilege && (!changesOwner(s) || !strings.HasPrefix(pgerr.Refusal(err).Message, "must be owner")) {
		err = m.lifted(ctx, s, undo)
	}
	if err != nil {
		return err
	}
	return do(ctx, m.conn, when(inBlock, "RELEASE schemalag"))
}

// hearNews takes a new lock, at which a session learns of changes to roles also
// within a transaction.
const hearNews = "SELECT pg_catalog.pg_relation_size('pg_catalog.pg_ts_parser'::pg_catalog.regclass)"

// lifted makes the migrator a superuser for one statement. The session stays the
// same, and so do its transaction and settings.
func (m *migrator) lifted(ctx context.Context, s migration.Statement, undo string) error {
	if err := do(ctx, m.home, "ALTER ROLE "+migratorRole+" SUPERUSER"); err != nil {
		return err
	}
	err := do(ctx, m.conn, undo)
	if err == nil {
		err = m.send(ctx, s)
	}
	if err == nil && s.Begins("CREATE ROLE", "CREATE USER", "CREATE GROUP") && m.inBlock() {
		err = do(ctx, m.conn, "GRANT "+ident.Quote(nameAfter(s, s.Words[1]))+" TO "+migratorRole)
	}
	lowering := do(context.WithoutCancel(ctx), m.home, "ALTER ROLE "+migratorRole+" NOSUPERUSER")
	if lowering == nil && err == nil {
		lowering = m.confirmOrdinary(ctx)
	}
	if lowering != nil {
		m.conn.Close(ctx)
		return fmt.Errorf("take the superuser's rights back: %s", lowering.Error())
	}
	return err
}

func (m *migrator) confirmOrdinary(ctx context.Context) error {
	var super bool
	err := do(ctx, m.conn, hearNews)
	if err == nil {
		err = m.conn.QueryRow(ctx, "SELECT pg_catalog.pg_has_role($1::pg_catalog.name, 'USAGE'::pg_catalog.text)", m.admin).Scan(&super)
	}
	if super {
		return errors.New("the session still has them")
	}
	return err
}

func (m *migrator) inBlock() bool { return m.conn.PgConn().TxStatus() != 'I' }

// send runs a statement under the time limit, which no SET can lift.
func (m *migrator) send(ctx context.Context, s migration.Statement) error {
	limited, cancel := context.WithTimeout(ctx, m.options.StatementLimit)
	defer cancel()
	err := s.Exec(limited, m.conn.PgConn())
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return fmt.Errorf("the statement was stopped after %s", m.options.StatementLimit)
	}
	return err
}

// needsSuperuser reports whether [Options.Superuser] could help.
func (h *host) needsSuperuser(refused *pgconn.PgError) bool {
	return !h.options.Superuser && refused.Code == insufficientPrivilege && !strings.Contains(refused.Message, "row-level security")
}
