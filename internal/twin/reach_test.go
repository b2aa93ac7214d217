package twin_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

func TestTwinDoesNotReachProduction(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE orders (id int PRIMARY KEY)")
	production := ident.Literal(link.Pub.DSN("postgres"))
	link.Sub.Exec(t, `CREATE EXTENSION postgres_fdw; CREATE EXTENSION dblink; GRANT EXECUTE ON FUNCTION dblink_connect_u(text) TO app;
		CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host 'hush1');
		CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (password 'hush2');
		CREATE FOREIGN TABLE remote (id int OPTIONS (column_name 'hush3')) SERVER far OPTIONS (table_name 'hush4');
		CREATE VIEW near AS TABLE remote;
		CREATE FUNCTION native(int) RETURNS int LANGUAGE internal AS 'int4abs';
		ALTER DATABASE `+link.Sub.Name+` SET app.token = 'hush5'`)
	b := draw(t, link, 0)
	bundle, err := b.Encode()
	must(t, err)
	if text := string(bundle); strings.Contains(text, "hush") || strings.Contains(text, "postgres://") || b.Sampled() {
		t.Errorf("the bundle has a secret: %s", text)
	}
	b, err = twin.Decode(bundle)
	must(t, err)
	b.Subscriber.Database.Name = "postgres" // which a new server has already
	built := build(t, b, twin.Options{StatementLimit: 3 * time.Second})
	if doubts := built.Doubts(); len(doubts) != 1 || doubts[0].Object.String() != "public.native" || !strings.Contains(doubts[0].Remedy, "--superuser") {
		t.Errorf("doubts: %v", doubts)
	}
	s := deal(t, built, twin.Rows{})

	// The twin's server could write there, were it asked to.
	marker := filepath.Join(filepath.Dir(link.Pub.Server.Socket()), "reached-"+link.Name)
	program := "COPY orders TO PROGRAM " + ident.Literal("touch "+marker)
	for _, sql := range []string{
		program,
		"COPY orders TO " + ident.Literal(marker),
		"SET ROLE postgres; " + program,
		"RESET ROLE; RESET SESSION AUTHORIZATION; " + program,
		"BEGIN; CREATE EXTENSION pg_buffercache; " + program + "; COMMIT",
		"CREATE FUNCTION sly() RETURNS void SECURITY DEFINER LANGUAGE sql AS $$ " + program + " $$; SELECT sly()",
		"SELECT dblink_exec(" + production + ", 'DROP TABLE orders')",
		"CREATE SERVER again FOREIGN DATA WRAPPER postgres_fdw",
		"CREATE EXTENSION file_fdw",
		"GRANT pg_execute_server_program TO app",
		"ALTER ROLE app SUPERUSER",
		"ALTER FUNCTION pg_read_file(text) OWNER TO app",
	} {
		if f := s.refused(t, sub, sql); !f.NeedsSuperuser {
			t.Errorf("%s: %v", sql, f)
		}
	}
	if _, err := os.Stat(marker); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a statement has written %s: %v", marker, err)
	}
	if f := s.refused(t, sub, "TABLE near"); !strings.Contains(f.Error(), "has no handler") {
		t.Errorf("the foreign table: %v", f)
	}

	redirect := "ALTER SUBSCRIPTION " + link.Name + " CONNECTION " + production
	for _, sql := range []string{redirect, "CREATE SUBSCRIPTION other CONNECTION " + production + " PUBLICATION pub"} {
		if f := s.refused(t, sub, sql); !f.Forbidden || strings.Contains(f.Statement.SQL, "postgres://") {
			t.Errorf("%s: %v", f.Statement.SQL, f)
		}
		if f := s.refused(t, sub, "DO $$ BEGIN "+sql+"; END $$"); !f.Forbidden && !f.NeedsSuperuser {
			t.Errorf("%s in a DO block: %v", sql, f)
		}
	}

	s.run(t, sub, "DROP SUBSCRIPTION "+link.Name)
	s.expect(t, pub, "SELECT count(*) FROM pg_replication_slots", "0")
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1)")
	link.Settle(t)
	if got := link.Sub.Value(t, "TABLE orders"); got != "1" {
		t.Errorf("production's subscriber has %q", got)
	}

	if err := s.try(t, pub, "SET statement_timeout = 0; SELECT pg_sleep(600)"); err == nil || !strings.Contains(err.Error(), "stopped after 3s") {
		t.Errorf("a statement without end gives %v", err)
	}
	deal(t, built, twin.Rows{}).expect(t, sub, "SELECT count(*) FROM orders", "3")
}
