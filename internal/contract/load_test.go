package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestLoadFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "c/a.yaml", head)
	save(t, "c/b.YML", "\n"+head)
	save(t, "c/broken.yaml", "\x00")
	save(t, "c/deep/er/d.odcs.json", `{"apiVersion": "v3.2.0", "kind": "DataContract", "id": "shop", "version": "2"}`)
	save(t, "c/.hidden.yaml", "[")
	save(t, "c/README.md", "[")
	save(t, "empty/README.md", "")
	if err := os.Symlink("..", "c/deep/loop"); err != nil {
		t.Fatal(err)
	}
	contracts, faults := Load("c", "c/a.yaml", "empty", "none.yaml")
	var versions, messages []string
	for _, c := range contracts {
		versions = append(versions, c.Version)
	}
	for _, f := range faults {
		messages = append(messages, f.Error())
	}
	same(t, []string{"1.10", "2"}, versions)
	same(t, []string{
		"empty: the folder has no file that ends in .yaml, .yml or .odcs.json",
		"none.yaml: no such file or directory",
		`c/b.YML:2: version "1.10" of the contract "shop" is already in c/a.yaml:1`,
		"c/broken.yaml: line 1 has a NUL byte; this is not text in UTF-8 or UTF-16",
	}, messages)

	before := Stamp("c")
	if save(t, "c/README.md", "other"); Stamp("c") != before {
		t.Error("a file that is not read changed the stamp")
	}
	if save(t, "c/deep/er/d.odcs.json", "{}"); Stamp("c") == before {
		t.Error("a changed contract left the stamp as it was")
	}

	for i := range maxFiles {
		save(t, fmt.Sprintf("c/%d.yaml", i), "")
	}
	contracts, faults = Load("c")
	same(t, "[] [c: more than the limit of 1000 contract files]", fmt.Sprint(contracts, faults))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := sampleText(t)
	path := filepath.Join(t.TempDir(), "c.yaml")
	want, err := Parse(path, text)
	if err != nil {
		t.Fatal(err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, variant := range map[string]string{
		"Windows": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":  wide,
		"capitals": strings.NewReplacer("customProperties", "CustomProperties", "nullMeans", "null_means", "integer", "INTEGER",
			"active", "Active", "required: true", "Required: YES", "DataContract", "datacontract").Replace(text),
	} {
		save(t, path, variant)
		got, faults := Load(path)
		options := cmp.Options{cmpopts.IgnoreUnexported(Contract{}, Column{}), cmp.Transformer("bound", func(b Bound) string { return fmt.Sprint(b) })}
		if difference := cmp.Diff([]*Contract{want}, got, options); difference != "" {
			t.Errorf("%s: %v\n%s", name, faults, difference)
		}
	}
}
