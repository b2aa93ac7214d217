package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	rules     = "../../deploy/prometheus/alerts.yml"
	ruleTests = "../../deploy/prometheus/alerts_test.yml"
	dashboard = "../../deploy/grafana/schemalag.json"
	manual    = "../../docs/metrics.md"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAlertRules(t *testing.T) {
	promtool(t, "", "check", "rules", rules)
	promtool(t, "", "test", "rules", ruleTests)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, rules), -1) {
		if !strings.Contains(read(t, ruleTests), "alertname: "+alert[1]+"\n") || !strings.Contains(read(t, manual), "`"+alert[1]+"`") {
			t.Errorf("%s needs a test in which it fires, and a line in the manual", alert[1])
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	var d struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(read(t, dashboard)), &d); err != nil || len(d.Panels) == 0 {
		t.Fatalf("%d panels, error %v", len(d.Panels), err)
	}
	asRules := []byte("groups:\n- name: dashboard\n  rules:\n")
	for i, panel := range d.Panels {
		if len(panel.Targets) == 0 {
			t.Errorf("%s has no query", panel.Title)
		}
		for j, target := range panel.Targets {
			asRules = fmt.Appendf(asRules, "  - {record: panel_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(path, asRules, 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
}

// A selector with a mistyped name, label or value parses, and silently matches nothing.
func TestSelectorsMatchRealSeries(t *testing.T) {
	series := strings.Split(scrape(t, halted()), "\n")
	exists := func(name, label string) bool {
		return slices.ContainsFunc(series, func(line string) bool {
			return (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && strings.Contains(line, label)
		})
	}
	selector, matcher := regexp.MustCompile(`\b((?:schemalag|process|go)_\w+)(\{.*?\})?`), regexp.MustCompile(`(\w+)(?:=|!=|=~)"([^"$]+)"`)
	for _, path := range []string{rules, dashboard, manual} {
		for _, s := range selector.FindAllStringSubmatch(strings.ReplaceAll(read(t, path), `\"`, `"`), -1) {
			if !exists(s[1], "") {
				t.Errorf("%s: there is no metric %s", path, s[1])
			}
			for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
				for value := range strings.SplitSeq(m[2], "|") {
					if !exists(s[1], fmt.Sprintf("%s=%q", m[1], value)) {
						t.Errorf("%s: %s is never %s in %s", path, m[1], value, s[1])
					}
				}
			}
		}
	}
}

func TestManualListsEveryMetric(t *testing.T) {
	for _, name := range regexp.MustCompile(`# TYPE (schemalag_\w+)`).FindAllStringSubmatch(scrape(t, halted()), -1) {
		if !strings.Contains(read(t, manual), "`"+name[1]+"`") {
			t.Errorf("%s is not in the manual", name[1])
		}
	}
}
