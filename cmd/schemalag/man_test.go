package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestManHasEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	page := newDBA(t).run(0, "man").stdout
	common, _, _ := strings.Cut(page, "\n.SH COMMANDS\n")
	model := kong.Must(&cli{}, kong.Name("schemalag")).Model
	for _, command := range model.Leaves(true) {
		_, section, found := strings.Cut(page, "\n.SS \""+roffText(usageOf(command))+"\"\n")
		if !found {
			t.Errorf("%s has no section", command.FullPath())
		}
		section, _, _ = strings.Cut(section, "\n.SS ")
		for _, group := range command.AllFlags(true) {
			for _, flag := range group {
				if !strings.Contains(common+section, "\n.B "+roffText(flag.String())+"\n") {
					t.Errorf("%s lacks %s", command.FullPath(), flag)
				}
			}
		}
	}
}

func TestManKeepsTextAsText(t *testing.T) {
	t.Parallel()
	got := roffProse(".pgpass → --all\n'a\\b'\n\n  one\n  two")
	want := strings.Join([]string{`\&.pgpass \[u2192] \-\-all`, `\N'39'a\N'92'b\N'39'`, ".PP", ".nf", "  one", "  two", ".fi"}, "\n")
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
