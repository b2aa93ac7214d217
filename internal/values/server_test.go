package values

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

//go:embed testdata/types.sql
var typesSQL string

// A side is a database that runs the real input and receive functions of some types.
type side struct {
	conn  *pgx.Conn
	snap  *catalog.Snapshot
	types []string
	read  map[typed]answer
}

type typed struct{ typ, text string }

// An answer is what the server made of a value.
type answer struct {
	stored, error string
	sent          []byte // the binary form, or nil if there is none
}

func newSide(t *testing.T, db *pgtest.DB, zone string, types []string) *side {
	t.Helper()
	script := []string{typesSQL, fmt.Sprintf("ALTER DATABASE %s SET timezone = '%s';", db.Name, zone)}
	for i, typ := range types {
		script = append(script, fmt.Sprintf("CALL wrap(%d, %s);", i, ident.Literal(typ)))
	}
	db.Exec(t, strings.Join(script, "\n"))
	s := &side{conn: db.Connect(t, "postgres"), types: types, read: map[typed]answer{}}
	var err error
	if s.snap, err = catalog.Read(t.Context(), s.conn); err != nil {
		t.Fatal(err)
	}
	const asWorker = `SET search_path = ''; SET datestyle = ISO; SET intervalstyle = postgres; SET extra_float_digits = 3;
		SET client_encoding = UTF8; SET log_min_messages = panic; SET client_min_messages = error`
	if _, err := s.conn.Exec(t.Context(), asWorker); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *side) wrapper(typ string) *catalog.Type {
	return s.snap.Type(catalog.Name{Schema: "public", Name: fmt.Sprint("wrapper", slices.Index(s.types, typ))})
}

func (s *side) set(typ string) Set { return Of(s.snap, s.wrapper(typ).Fields[0].Type) }

// load has the type's input function read the texts that it has not yet seen.
func (s *side) load(t *testing.T, typ string, texts []string) {
	t.Helper()
	texts = slices.DeleteFunc(unique(slices.Clone(texts)), func(text string) bool {
		_, seen := s.read[typed{typ, text}]
		return seen
	})
	if len(texts) == 0 {
		return
	}
	rows, _ := s.conn.Query(t.Context(), fmt.Sprintf("SELECT * FROM public.read%d($1)", slices.Index(s.types, typ)), texts)
	var a answer
	_, err := pgx.ForEachRow(rows, []any{&a.stored, &a.error, &a.sent}, func() error {
		s.read[typed{typ, texts[0]}], texts = a, texts[1:]
		return nil
	})
	if err != nil {
		t.Fatalf("read into %s: %v", typ, err)
	}
}

func (s *side) input(t *testing.T, typ, text string) answer {
	t.Helper()
	s.load(t, typ, []string{text})
	return s.read[typed{typ, text}]
}

// receive has the type's receive function read binary values.
func (s *side) receive(t *testing.T, typ string, values [][]byte) []answer {
	t.Helper()
	const batch = 100
	answers := make([]answer, 0, len(values))
	header := binary.BigEndian.AppendUint32([]byte{0, 0, 0, 1}, uint32(s.set(typ).oid()))
	name := fmt.Sprint("receive", slices.Index(s.types, typ))
	if _, err := s.conn.Prepare(t.Context(), name, fmt.Sprintf("SELECT format('%%s', ($1::%s).v)", s.wrapper(typ).Name)); err != nil {
		t.Fatal(err)
	}
	for chunk := range slices.Chunk(values, batch) {
		pipeline := s.conn.PgConn().StartPipeline(t.Context())
		for _, value := range chunk {
			record := append(binary.BigEndian.AppendUint32(slices.Clone(header), uint32(len(value))), value...)
			pipeline.SendQueryPrepared(name, [][]byte{record}, []int16{1}, nil)
			pipeline.SendPipelineSync()
		}
		if err := pipeline.Flush(); err != nil {
			t.Fatal(err)
		}
		for range chunk {
			answers = append(answers, nextAnswer(t, pipeline))
		}
		if err := pipeline.Close(); err != nil {
			t.Fatal(err)
		}
	}
	return answers
}

func nextAnswer(t *testing.T, pipeline *pgconn.Pipeline) (a answer) {
	t.Helper()
	for {
		result, err := pipeline.GetResults()
		if reader, ok := result.(*pgconn.ResultReader); ok {
			read := reader.Read()
			if err = read.Err; err == nil {
				a.stored = string(read.Rows[0][0])
			}
		}
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			a.error = refusal.Message
		} else if err != nil {
			t.Fatal(err)
		}
		if _, done := result.(*pgconn.PipelineSync); done {
			return a
		}
	}
}

// text returns an example's text, which the server works out if it is an expression.
func (s *side) text(t *testing.T, e *Example) string {
	t.Helper()
	text := e.Text
	if e.Expr != "" {
		if err := s.conn.QueryRow(t.Context(), "SELECT "+e.SQL()).Scan(&text); err != nil {
			t.Fatalf("%s: %v", e.SQL(), err)
		}
	}
	return text
}

// sameError compares our message with the server's. The wrapper, and not the
// apply worker, notices bytes that are left over.
func sameError(ours, theirs string) bool {
	return ours == theirs || strings.Contains(ours, "…") ||
		ours == "incorrect binary data format" && strings.HasPrefix(theirs, "improper binary format in ")
}
