package migration

import (
	"strings"
	"testing"
)

func TestReadDump(t *testing.T) {
	const head, tail = "--\n-- PostgreSQL database dump\n--\n\\restrict 0a\n", "--\n-- PostgreSQL database dump complete\n--\n\\unrestrict 0a\n"
	for text, want := range map[string]string{
		head + "\\connect shop\nCREATE TABLE t ();\nCOPY t FROM stdin;\n'\n\\.\n" + tail:         "d:6 CREATE TABLE t ();\n",
		"CREATE TABLE t ();\nINSERT INTO \"schema_migrations\" (version) VALUES\n('2'),\n('1');": "d:1 CREATE TABLE t ();\n",
		head + "CREATE TABLE t ();\n":           "error: d: the dump is cut short",
		"\\connect a\nSELECT 1;\n\\connect b\n": `error: d: line 3: \connect names a second database`,
		"SELECT 1;\n\\! date\n":                 `error: d: line 2: psql's command \! cannot be run`,
		"-- nothing\n":                          "error: d has no statement",
		strings.Repeat(" ", MaxDumpBytes+1):     "error: d: larger than the limit of 64 MiB",
	} {
		all, err := ReadDump("d", text)
		if got := describe(Script{Transactions: []Transaction{{Statements: all}}}, err); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
