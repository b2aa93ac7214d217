package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	for line, want := range map[string]string{
		"schemalag che":                    "check",
		"schemalag contract s":             "shadow",
		"schemalag watch --insec":          "--insecure-listen",
		"schemalag watch --state-di":       "--state-dir",
		"schemalag watch --stream ":        "auto off on",
		"schemalag check --format=j":       "json junit",
		"schemalag explain sides-s":        "sides-swapped",
		"schemalag registry mode FU":       "FULL FULL_TRANSITIVE",
		"schemalag snapshot --side ":       "both publisher subscriber",
		"schemalag completion ":            "bash fish zsh",
		"schemalag check --config ":        "",
		"schemalag check --publisher 'a b": "",
	} {
		words := strings.Fields(u.with("COMP_LINE="+line).run(0, completeWord).stdout)
		if slices.Sort(words); strings.Join(words, " ") != want {
			t.Errorf("%q: got %q, want %q", line, words, want)
		}
	}
	contains(t, u.run(3, completeWord).stderr, "COMP_LINE")
	contains(t, u.with("COMP_LINE=make ").run(3, "check").stderr, "no database was given")
	contains(t, u.run(3, "completion", "csh").stderr, `"bash","zsh","fish"`)
	for _, shell := range []string{"bash", "zsh", "fish"} {
		contains(t, u.run(0, "completion", shell).stdout, "schemalag "+completeWord)
	}
}

func TestCompletionOffersWhatIsTaken(t *testing.T) {
	t.Parallel()
	words, unused := choices(), choices()
	err := kong.Visit(kong.Must(&cli{}).Model, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok {
			delete(unused, value.Name)
			for _, word := range words[value.Name] {
				if err := value.Parse(kong.Scan(word), value.Target); err != nil {
					t.Error(err)
				}
			}
		}
		return next(nil)
	})
	if err != nil || len(unused) > 0 {
		t.Errorf("no flag or argument takes %v (%v)", unused, err)
	}
}
