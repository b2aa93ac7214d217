package pgtest

import "testing"

func TestParseVersions(t *testing.T) {
	for text, want := range map[string][2]int{"": {0, 0}, "14": {14, 14}, "14:18": {14, 18}} {
		if got, err := parseVersions(text); err != nil || got != want {
			t.Errorf("parseVersions(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"latest", "14:", ":18", "14:16:18", "0", "14.2"} {
		if got, err := parseVersions(text); err == nil {
			t.Errorf("parseVersions(%q) = %v, want an error", text, got)
		}
	}
}
