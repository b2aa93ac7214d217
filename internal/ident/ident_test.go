package ident

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplitUndoesJoin(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune(`aZ_1."' ö`)), 1, 6, -1), 1, 3).Draw(t, "parts")
		if back, err := Split(Join(parts...)); err != nil || !slices.Equal(back, parts) {
			t.Fatalf("Split(%s) = %q, %v", Join(parts...), back, err)
		}
	})
}

func TestSplit(t *testing.T) {
	if parts, err := Split(`Public."Größe"`); err != nil || !slices.Equal(parts, []string{"public", "Größe"}) {
		t.Errorf("got %q, %v", parts, err)
	}
	for text, cause := range map[string]string{`a."b`: "not closed", "a..b": "empty part", "": "empty part"} {
		if _, err := Split(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Split(%q): %v", text, err)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for got, want := range map[string]string{
		Literal("it's"):                    `'it''s'`,
		Literal(`a\'`):                     `E'a\\'''`,
		List([]string{"id", "user", "Ab"}): `id, "user", "Ab"`,
		Printable("ö\x1b[2J\n\u202e\xff"):  `ö\u001b[2J\u000a\u202e\xff`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
