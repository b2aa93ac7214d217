package textfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/schemalag/schemalag/internal/textfile"
)

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const want = "name: café 🐘\nnext\n"
	for _, enc := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			data, _ := enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", end)))
			if got, err := textfile.Decode(data); got != want || err != nil {
				t.Errorf("%v, %q: got %q, %v", enc, end, got, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for content, want := range map[string]string{
		"12345678":              "",
		"123456789":             "larger than the limit of 8 B",
		"a\ncaf\xe9":            "line 2 is not valid UTF-8",
		"abc\x00":               "line 1 has a NUL byte",
		"\xff\xfea":             "not valid UTF-16",
		"\xff\xfe\x3d\xd8":      "not valid UTF-16",
		"\xff\xfe\x3d\xd8a\x00": "not valid UTF-16",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := textfile.Read(path, 8)
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), path+": "+want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
	for path, want := range map[string]string{"/dev/zero": "limit of 1.0 MiB", t.TempDir(): "is a directory"} {
		if _, err := textfile.Read(path, 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := textfile.Read(path+"-missing", 8); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
}
