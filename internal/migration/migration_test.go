package migration

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
)

// describe has a line for each transaction, with a block in brackets.
func describe(script Script, err error) string {
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	var b strings.Builder
	for _, tx := range script.Transactions {
		var statements []string
		for _, s := range tx.Statements {
			statements = append(statements, fmt.Sprint(s.Place, " ", strings.Join(strings.Fields(s.Text()), " ")))
		}
		fmt.Fprintf(&b, map[bool]string{true: "[%s]\n", false: "%s\n"}[tx.Block], strings.Join(statements, " "))
	}
	for _, gap := range script.Gaps {
		fmt.Fprintf(&b, "gap: %s\n", gap.Place)
	}
	for _, note := range script.Notes {
		fmt.Fprintf(&b, "note: %s\n", note)
	}
	return b.String()
}

var encodings = map[string]func(string) []byte{
	"plain":   func(text string) []byte { return []byte(text) },
	"Notepad": func(text string) []byte { return []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")) },
	"UTF-16": func(text string) []byte {
		data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))))
		return data
	},
}

func archives(t testing.TB) map[string]*txtar.Archive {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	all := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(path)] = archive
	}
	return all
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

// TestRead unpacks each archive. A section called "read PATH OPTIONS" has the result of that call.
func TestRead(t *testing.T) {
	for name, archive := range archives(t) {
		for encoding, encode := range encodings {
			t.Run(name+"/"+encoding, func(t *testing.T) {
				t.Chdir(t.TempDir())
				for _, file := range archive.Files {
					call, ok := strings.CutPrefix(file.Name, "read ")
					if !ok {
						write(t, file.Name, encode(string(file.Data)))
						continue
					}
					var options Options
					path, given, _ := strings.Cut(call, " ")
					if err := json.Unmarshal([]byte("{"+given+"}"), &options); err != nil {
						t.Fatal(err)
					}
					if difference := cmp.Diff(string(file.Data), describe(Read(path, nil, options))); difference != "" {
						t.Errorf("%s (-want +got):\n%s", file.Name, difference)
					}
				}
			})
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestStdinAndLimits(t *testing.T) {
	t.Chdir(t.TempDir())
	half := []byte("--" + strings.Repeat("x", MaxBytes/2))
	write(t, "big/1.sql", half)
	write(t, "big/2.sql", half)
	write(t, "loop/1.sql", nil)
	write(t, "gone/1.sql", nil)
	for link, target := range map[string]string{"loop/again": ".", "gone/2.sql": "nowhere"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	for want, got := range map[string]string{
		"[stdin:2 DROP TABLE t;]":                           describe(Read("-", strings.NewReader("\ufeff-- +goose Up\r\nDROP TABLE t;"), Options{})),
		"stdin is empty":                                    describe(Read("-", strings.NewReader("\n"), Options{})),
		"stdin: larger than the limit of 16 MiB":            describe(Read("-", endless{}, Options{})),
		"big/2.sql: with the files before it, larger than":  describe(Read("big", nil, Options{})),
		"loop has more than the limit of 20000 files or 16": describe(Read("loop", nil, Options{})),
		"gone/2.sql: no such file":                          describe(Read("gone", nil, Options{})),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// FuzzParse checks that what is read is whole, and is where it is said to be.
func FuzzParse(f *testing.F) {
	for _, archive := range archives(f) {
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ".sql") && !strings.HasPrefix(file.Name, "read ") {
				f.Add(strings.Contains(file.Name, "__"), string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, isFlyway bool, text string) {
		name := map[bool]string{true: "V1__a.sql", false: "a.sql"}[isFlyway]
		_, _ = ReadDump(name, text)
		script, err := Parse(name, text, Options{})
		if err != nil && !strings.HasPrefix(err.Error(), name+": line ") {
			t.Errorf("the error has no place: %v", err)
		}
		lines := strings.Split(text, "\n")
		for _, tx := range script.Transactions {
			if len(tx.Statements) == 0 || !tx.Block && len(tx.Statements) > 1 {
				t.Errorf("got the transaction %+v", tx)
			}
			for _, s := range tx.Statements {
				first, _, _ := strings.Cut(s.SQL, "\n")
				if !strings.Contains(lines[s.Line-1], first) && !strings.Contains(strings.ToLower(text), "envsub") {
					t.Errorf("%q is not at line %d", s.SQL, s.Line)
				}
				if s.Begins("BEGIN", "COMMIT AND", `\`) || len(s.Parts()) == 0 || len(s.Names()) > len(s.SQL) {
					t.Errorf("got the statement %q", s.SQL)
				}
			}
		}
	})
}
