package report

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/diff"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var formats = []Format{Text, Markdown, Nagios, JSON}

func mustRender(t *testing.T, doc Document, format Format, all bool, s screen) string {
	t.Helper()
	output, err := render(doc.page(), format, all, s)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(string(want), got); difference != "" {
		t.Errorf("%s differs; go test ./internal/report -update rewrites it (-want +got):\n%s", path, difference)
	}
}

func TestGolden(t *testing.T) {
	for name, doc := range samples("nickname") {
		var got strings.Builder
		fmt.Fprintf(&got, "exit %d\n", doc.page().code)
		for _, format := range formats {
			fmt.Fprintf(&got, "-- %s --\n%s", format, mustRender(t, doc, format, false, screen{}))
		}
		golden(t, name, got.String())
	}
	golden(t, "all", mustRender(t, samples("nickname")["check"], Text, true, screen{}))
	golden(t, "narrow", mustRender(t, samples("nickname")["check"], Text, false, screen{width: 50}))
	golden(t, "hostile", mustRender(t, samples(hostile)["check"], Text, false, screen{})+mustRender(t, samples(hostile)["check"], Markdown, false, screen{}))
}

func TestRuleReferenceIsCurrent(t *testing.T) {
	got, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(got) != Rules(diff.Rules()).Reference() {
		t.Error("docs/rules.md is stale: run go generate ./internal/report")
	}
}
