package twin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// staysHome is the refusal of a statement that would make the twin connect elsewhere.
const staysHome = "a twin connects to no other server, so it runs neither CREATE SUBSCRIPTION nor ALTER SUBSCRIPTION ... CONNECTION"

// Failure is a statement that the twin refused.
type Failure struct {
	Statement migration.Statement
	// Line is the file's line at which PostgreSQL points, or the statement's first.
	Line int
	Err  *pgconn.PgError
	// NeedsSuperuser is set where [Options.Superuser] could help, and Forbidden
	// where no twin runs the statement. Neither tells what production would do.
	NeedsSuperuser, Forbidden bool
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%s:%d: %s", f.Statement.File, f.Line, f.Err.Message)
}

// Run runs a transaction of a migration. Each side has one session, so settings
// and temporary tables last from one call to the next. The error is a [*Failure]
// if a statement is refused, and then the transaction is rolled back; it is an
// [*Unbuildable] for an extension that this machine lacks.
func (s *Stage) Run(ctx context.Context, side diff.Side, tx migration.Transaction) error {
	s.running.Lock()
	defer s.running.Unlock()
	if len(tx.Statements) == 0 {
		return nil
	}
	d := s.database(side)
	if err := do(ctx, d.session.conn, when(tx.Block, "BEGIN")); err != nil {
		return err
	}
	var err error
	for _, statement := range tx.Statements {
		if err = s.runStatement(ctx, d, statement); err != nil {
			break
		}
	}
	if err == nil && tx.Block {
		last := tx.Statements[len(tx.Statements)-1]
		err = s.failure(d, last, d.session.send(ctx, migration.Statement{SQL: "COMMIT"}))
	}
	if err == nil {
		if d.session.inBlock() { // The caller has sent BEGIN itself.
			return nil
		}
		return d.handOver(ctx, d.keeper)
	}
	if !d.session.conn.IsClosed() {
		_ = do(ctx, d.session.conn, "ROLLBACK") // The first error says more.
	}
	return err
}

func (s *Stage) runStatement(ctx context.Context, d *database, statement migration.Statement) error {
	if statement.Begins("CREATE SUBSCRIPTION") || statement.Begins("ALTER SUBSCRIPTION") && slices.Index(statement.Words, "CONNECTION") == 3 {
		// The rest of it may hold a password.
		statement.Words = statement.Words[:min(3, len(statement.Words))]
		statement.SQL = strings.Join(statement.Words[:2], " ") + " …"
		return s.failure(d, statement, &pgconn.PgError{Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: featureNotSupported, Message: staysHome})
	}
	err := d.session.run(ctx, statement)
	if refused := pgerr.Refusal(err); refused != nil && statement.Begins("CREATE EXTENSION") &&
		(strings.HasSuffix(refused.Message, "is not available") || strings.HasPrefix(refused.Message, "could not open extension control file")) {
		return d.missingExtension(nameAfter(statement, "EXTENSION"), "it is not installed")
	}
	return s.failure(d, statement, err)
}

func (s *Stage) failure(d *database, statement migration.Statement, err error) error {
	refused := pgerr.Refusal(err)
	switch {
	case err == nil:
		return nil
	case refused == nil:
		return fmt.Errorf("%s: on the twin's %s: %w", statement.Place, d.side, err)
	}
	return &Failure{
		Statement: statement, Line: statement.LineOf(refused.Position), Err: s.discreet(refused),
		NeedsSuperuser: d.needsSuperuser(refused), Forbidden: refused.Message == staysHome,
	}
}
