package values

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestRepertoiresAgreeWithPostgreSQL(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, `CREATE FUNCTION repertoire(encoding name) RETURNS SETOF int LANGUAGE plpgsql AS $$
		BEGIN
		  FOR b IN 128..255 LOOP
		    BEGIN
		      RETURN NEXT ascii(convert_from(set_byte('x', 0, b), encoding));
		    EXCEPTION WHEN untranslatable_character THEN
		    END;
		  END LOOP;
		END $$`)
	conn := db.Connect(t, "postgres")
	for encoding := range singleByte {
		rows, _ := conn.Query(t.Context(), "SELECT repertoire($1)", encoding)
		held, err := pgx.CollectRows(rows, pgx.RowTo[rune])
		if err != nil {
			t.Fatal(err)
		}
		for r := rune(0x80); r <= 0xffff; r++ {
			if got := lacks(encoding, r); got != Unknown && (got == Kept) != slices.Contains(held, r) {
				t.Errorf("%s: %U is %s", encoding, r, got)
			}
		}
	}
}

// Here real replication is the judge, as it is the publisher that converts.
func TestReplicationAgrees(t *testing.T) {
	for _, c := range []struct {
		fromEncoding, toEncoding, from, to string
		wire                               Wire
		want                               Kind
	}{
		{"UTF8", "LATIN1", "text", "text", Wire{}, Encoding},
		{"SQL_ASCII", "UTF8", "text[]", "text[]", Wire{}, Encoding},
		{"UTF8", "SQL_ASCII", "varchar(3)", "varchar(3)", Wire{}, Length},
		{"UTF8", "UTF8", "bigint", "int", Wire{Binary: true}, BinaryFormat},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			column := func(server *pgtest.Server, encoding, typ string) (*pgtest.DB, Set) {
				db := server.NewDB(t, "TEMPLATE template0 LOCALE 'C' ENCODING '"+encoding+"'")
				db.Exec(t, "CREATE TABLE t (v "+typ+"); CREATE PUBLICATION pub FOR ALL TABLES")
				snap, err := catalog.Read(t.Context(), db.Connect(t, "postgres"))
				if err != nil {
					t.Fatal(err)
				}
				return db, Of(snap, snap.Tables[0].Columns[0].Type)
			}
			pub, sent := column(pgtest.Publisher(t), c.fromEncoding, c.from)
			sub, kept := column(pgtest.Subscriber(t), c.toEncoding, c.to)
			v := Carry(sent, kept, c.wire)
			if v.Outcome != Refused || v.Kind != c.want {
				t.Fatalf("got %s", summary(v))
			}
			link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: fmt.Sprint("binary = ", c.wire.Binary)})
			link.Settle(t)
			pub.Exec(t, fmt.Sprintf("INSERT INTO t VALUES (%s::%s)", v.Example.SQL(), c.from))
			if halt, ok := errors.AsType[*pgtest.WorkerError](link.TrySettle()); !ok || !strings.Contains(halt.Message, v.Error) {
				t.Errorf("we say %q, and the subscriber %v", v.Error, halt)
			}
		})
	}
}

func TestEncodingsOfALink(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"UTF8", "UTF8"}: "kept", {"LATIN1", "UTF8"}: "kept", {"UTF8", "SQL_ASCII"}: "kept",
		{"UTF8", "LATIN1"}: "refused encoding '東'", {"UTF8", "EUC_JP"}: "refused encoding '😀'",
		{"SQL_ASCII", "UTF8"}: "refused encoding chr(255)", {"LATIN1", "LATIN9"}: "refused encoding always 'a'",
		{"SQL_ASCII", "LATIN1"}: "unknown encoding",
	} {
		if got := summary(CarryEncoding(catalog.Server{Encoding: pair[0]}, catalog.Server{Encoding: pair[1]})); got != want {
			t.Errorf("%v: got %s, want %s", pair, got, want)
		}
	}
}
