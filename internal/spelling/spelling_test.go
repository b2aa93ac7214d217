package spelling

import (
	"strings"
	"testing"
)

func TestSuggest(t *testing.T) {
	known := []string{"mode", "probe_interval", "schedule"}
	for word, want := range map[string]string{
		"moed": `did you mean "mode"?`, "Probe-Interval": `did you mean "probe_interval"?`, "shedules": `did you mean "schedule"?`,
		"email": "expected one of mode, probe_interval, schedule", "": "expected one of mode, probe_interval, schedule",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("%q: got %s, want %s", word, got, want)
		}
	}
	if got := Suggest("other", strings.Split("abcdefghijklmn", "")); !strings.HasSuffix(got, "k, l or one of 2 more") {
		t.Errorf("got %s", got)
	}
}
