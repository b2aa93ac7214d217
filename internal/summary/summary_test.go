package summary

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
)

func TestConsequenceOfDoubtAboutLink(t *testing.T) {
	unchecked := map[diff.RuleName]string{
		"unreachable": "the subscriber could not be read", "sides-swapped": "swapped", "no-subscription": "no subscription",
	}
	met := 0
	for _, rule := range diff.Rules() {
		got := Consequence(diff.Finding{Rule: rule.Name, Impact: diff.Open, Object: diff.Object{Name: "subscriber"}})
		why, want := unchecked[rule.Name]
		if strings.Contains(got, "could not be checked") != want || !strings.Contains(got, why) {
			t.Errorf("%s: the link %s", rule.Name, got)
		}
		if want {
			met++
		}
	}
	if met != len(unchecked) {
		t.Errorf("only %d of these rules exist: %v", met, unchecked)
	}
}
