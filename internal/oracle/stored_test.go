package oracle_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/oracle"
)

func TestTheSampleExhibitStaysReadable(t *testing.T) {
	data, err := os.ReadFile("testdata/exhibit-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	e, err := oracle.Decode(data)
	if err != nil || !bytes.Equal(e.Encode(), bytes.TrimSpace(data)) {
		t.Fatalf("%v: it comes back as %s", err, e.Encode())
	}
	for _, bad := range []string{`{"version": 2}`, `{"version": 1, "failed": "private"}`, string(data[:100])} {
		if _, err := oracle.Decode([]byte(bad)); err == nil || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestAnExhibitHoldsKeysAndNoOtherValue(t *testing.T) {
	b, f := halting{
		schema: "CREATE TABLE t (id text PRIMARY KEY)", write: addNote + "INSERT INTO t VALUES ('the key', 'a secret')",
	}.play(t)
	data, err := b.state.Exhibit(t.Context(), b.verify(f.Rule).Incident)
	if err != nil || !bytes.Contains(data, []byte("the key")) || bytes.Contains(data, []byte("a secret")) {
		t.Errorf("%v: %s", err, data)
	}
}

func TestReadScript(t *testing.T) {
	read := func(text string) (oracle.Script, error) {
		path := filepath.Join(t.TempDir(), "rerun.sql")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return oracle.ReadScript(path)
	}
	for text, want := range map[string]string{
		"insert into t values (1)":                                      "insert into t values (1)",
		"\ufeffBEGIN;\r\n-- a; b\r\nDELETE FROM t;;\r\ncommit; -- done": "DELETE FROM t",
		"\xff\xfeC\x00A\x00L\x00L\x00 \x00\xe4\x00(\x00)\x00":           "CALL ä()",
		"DO $$ BEGIN x; END $$; /* ; */ SELECT ';', U&'\\0061'":         "DO $$ BEGIN x; END $$|SELECT ';', U&'\\0061'",
	} {
		script, err := read(text)
		var got []string
		for _, s := range script.Statements {
			got = append(got, s.SQL)
		}
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                                 "it has no statement",
		"BEGIN; COMMIT":                    "it has no statement",
		"BEGIN;\nDELETE FROM t;\nROLLBACK": "line 1: the file is run as one transaction",
		"SELECT 1;\nCOMMIT;\nSELECT 2":     "line 2: the file is run as one transaction",
		"SELECT 'ä';\n\nDROP TABLE t":      "line 3: a rerun changes rows",
		"COPY t FROM stdin;\n\\.":          "line 1: a rerun changes rows",
		"\n\\set a 1":                      "line 2: psql's backslash",
		"SELECT 'ää';\nSELECT 'private":    "line 2: unterminated quoted string",
		"SELECT 1;\nSELECT '\xe4'":         "line 2 is not valid UTF-8",
		strings.Repeat(" ", 1<<20+1):       "larger than the limit of 1.0 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), "rerun.sql: "+want) || strings.Contains(err.Error(), "private") {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}
