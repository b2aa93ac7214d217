package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// alert is what Alertmanager's API takes.
type alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt,omitzero"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

func (a alert) until(end time.Time) alert {
	a.EndsAt = end.UTC()
	return a
}

func (a alert) ended(now time.Time) alert {
	return a.until(slices.MaxFunc([]time.Time{a.StartsAt.Add(time.Millisecond), now.Add(-clockSlack)}, time.Time.Compare))
}

// asBad reports whether the other is no worse.
func (a alert) asBad(other alert) bool {
	if a.Labels["severity"] != other.Labels["severity"] {
		return a.Labels["severity"] == "critical"
	}
	worstFirst := []string{"blocks", "halts", "diverges", "breaks", "open"}
	return slices.Index(worstFirst, a.Labels["impact"]) <= slices.Index(worstFirst, other.Labels["impact"])
}

func alertOf(m Message) alert {
	labels := map[string]string{"alertname": "SchemalagLinkGone", "severity": "warning", "link": m.Link, "channel": m.Channel}
	if len(m.Items) > 0 {
		lead := m.Items[0]
		maps.Copy(labels, map[string]string{"alertname": "SchemalagFinding", "finding": lead.ID, "object": lead.Object, "rule": lead.Rule, "impact": lead.Impact})
		if lead.Status == "reproduced" && lead.Impact != "open" {
			labels["severity"] = "critical"
		}
	}
	if m.Daemon != "" {
		labels["alertname"], labels["severity"], labels["daemon"] = "SchemalagCannotAlert", "critical", m.Daemon
	}
	if m.Kind == Test {
		labels["alertname"], labels["severity"], labels["finding"] = "SchemalagTest", "info", m.ID
	}
	annotations := map[string]string{"summary": m.Headline, "description": describe(m), "route": m.Route}
	for _, set := range []map[string]string{labels, annotations} {
		maps.DeleteFunc(set, func(_, value string) bool { return value == "" })
		for name, value := range set {
			set[name] = printable(value)
		}
	}
	// Since can be by the publisher's clock, and no alert may start after its end.
	start := slices.MinFunc([]time.Time{cmp.Or(m.Since, m.Now, time.Now()), time.Now()}, time.Time.Compare)
	return alert{Labels: labels, Annotations: annotations, StartsAt: start.UTC().Truncate(time.Millisecond), GeneratorURL: m.URL}
}

// describe lays a message out as plain text.
func describe(m Message) string {
	const shownItems, shownSteps, longest = 5, 10, 2000
	var lines []string
	for _, item := range m.Items[:min(len(m.Items), shownItems)] {
		lines = append(lines, fmt.Sprintf("%s %s (%s): %s", strings.ToUpper(item.Impact), item.Object, item.Rule, clip(item.Consequence, longest)))
	}
	if n := len(m.Items) - shownItems; n > 0 {
		lines = append(lines, fmt.Sprintf("and %d more findings", n))
	}
	for _, fact := range m.Facts {
		lines = append(lines, fact.Label+": "+clip(fact.Value, longest))
	}
	for i, step := range m.Steps {
		if i == shownSteps || len(step.SQL) > longest { // half a statement must never be run
			lines = append(lines, "schemalag repair shows the rest.")
			break
		}
		parts := slices.DeleteFunc([]string{step.Side, step.SQL, clip(step.Note, longest)}, func(part string) bool { return part == "" })
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, strings.Join(parts, "  ")))
	}
	return strings.TrimSpace(strings.Join(append(lines, m.Hint), "\n"))
}
