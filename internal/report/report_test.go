package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/doctor"
)

func TestVerdictAndExitCode(t *testing.T) {
	halts, diverged := finding("a", diff.Halts, diff.Predicted), finding("b", diff.Diverges, diff.Reproduced)
	open, acked := finding("c", diff.Open, diff.Reproduced), finding("acked", diff.Blocks, diff.Reproduced)
	harmless := finding("d", diff.Compatible, diff.Reproduced)
	for name, c := range map[string]struct {
		links    []Link
		verdict  diff.Impact
		code     Code
		headline string
	}{
		"no link":             {nil, diff.Open, Unknown, "No link was checked"},
		"clean":               {[]Link{link("s", harmless)}, diff.Compatible, OK, "s (db1/shop → db2/shop) is compatible"},
		"all clean":           {[]Link{link("s"), link("u")}, diff.Compatible, OK, "All 2 links are compatible"},
		"no table":            {[]Link{{Name: "s", Judged: true}}, diff.Compatible, OK, "s has no table to check"},
		"not judged":          {[]Link{link("s"), {Name: "u"}}, diff.Open, Unknown, "u could not be checked"},
		"not judged, acked":   {[]Link{{Name: "u", Findings: []diff.Finding{acked}}}, diff.Open, Unknown, "u could not be checked"},
		"acked":               {[]Link{link("s", acked)}, diff.Compatible, OK, "has only acknowledged findings"},
		"open":                {[]Link{link("s", open, harmless)}, diff.Open, Unknown, "public.t.c"},
		"trouble before open": {[]Link{link("s", open, halts)}, diff.Halts, Warning, "will halt"},
		"reproduced leads":    {[]Link{link("s", halts), link("u", diverged)}, diff.Halts, Critical, "has silently diverged on public.t.b; 1 more link needs attention"},
	} {
		var out strings.Builder
		code, err := Printer{Out: &out, Format: JSON}.Print(Report{Links: c.links, Acks: map[diff.ID]Ack{"acked": {}}})
		var got struct {
			Verdict  diff.Impact
			Headline string
			Findings []diff.Finding
		}
		if err == nil {
			err = json.Unmarshal([]byte(out.String()), &got)
		}
		if err != nil || code != c.code || got.Verdict != c.verdict || !strings.Contains(got.Headline, c.headline) || got.Findings == nil {
			t.Errorf("%s: exit %d, %v:\n%s", name, code, err, out.String())
		}
	}
}

func TestDoctorExitCode(t *testing.T) {
	for want, statuses := range map[Code][]doctor.Status{
		OK: {doctor.OK, doctor.Advice}, Warning: {doctor.Unknown, doctor.Problem}, Unknown: {doctor.Advice, doctor.Unknown},
	} {
		var results Doctor
		for _, status := range statuses {
			results = append(results, doctor.Result{Checks: []doctor.Check{{Status: status}}})
		}
		if got := results.page().code; got != want {
			t.Errorf("%v: got %s, want %s", statuses, got, want)
		}
	}
	if got := (Doctor{}).page().code; got != Unknown {
		t.Errorf("no check: got %s", got)
	}
}

func TestFolding(t *testing.T) {
	report := Report{Links: []Link{link("s", append(keyless(114), missingColumn("x"))...)}}
	folded := mustRender(t, report, Text, false, screen{})
	if strings.Count(folded, "REPLICA IDENTITY FULL") != fewFindings || !strings.Contains(folded, "BLOCKS  111 more") || !strings.Contains(folded, "ADD COLUMN x") {
		t.Error(folded)
	}
	if n := strings.Count(mustRender(t, report, Text, true, screen{}), "REPLICA IDENTITY FULL"); n != 114 {
		t.Errorf("--all shows %d", n)
	}
	if n := strings.Count(mustRender(t, report, JSON, false, screen{}), "REPLICA IDENTITY FULL"); n != 114 {
		t.Errorf("JSON has %d", n)
	}
	long := mustRender(t, report, Nagios, true, screen{})
	if len(long) > nagiosLimit || !strings.HasSuffix(long, "Or add a primary key.\nThe rest is too long for Nagios; --format text shows it.\n") {
		t.Errorf("%d bytes:\n%s", len(long), long)
	}

	// Findings of one cause fold too, and their plan stays whole.
	var columns []diff.Finding
	for column := range strings.SplitSeq("abcdefgh", "") {
		columns = append(columns, missingColumn(column))
	}
	folded = mustRender(t, Report{Links: []Link{link("s", columns...)}}, Text, false, screen{})
	if strings.Count(folded, "ADD COLUMN") != 8 || strings.Count(folded, "The publisher sends") != fewFindings {
		t.Error(folded)
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	sgr := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for kind, doc := range samples(hostile) {
		coloured := mustRender(t, doc, Text, true, screen{color: true, width: 60})
		if want := mustRender(t, doc, Text, true, screen{width: 60}); coloured == want || sgr.ReplaceAllString(coloured, "") != want {
			t.Errorf("%s:\n%q", kind, coloured)
		}
	}
}

func TestFileIsNoTerminalAndCanFail(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	if got := screenOf(file); got != (screen{}) {
		t.Errorf("got %+v", got)
	}
	file.Close()
	if code, err := (Printer{Out: file}).Print(rules); code != Unknown || err == nil {
		t.Errorf("got %s, %v", code, err)
	}
}

func TestFormatNames(t *testing.T) {
	var format Format
	if err := format.UnmarshalText([]byte("JSON")); err != nil || format != JSON {
		t.Errorf("got %q, %v", format, err)
	}
	if err := format.UnmarshalText([]byte("xml")); err == nil || format != JSON {
		t.Errorf("got %q, %v", format, err)
	}
}

func TestExplain(t *testing.T) {
	if doc, err := rules.explain(" Missing_Table"); err != nil || doc != rulePage(rules[1]) {
		t.Errorf("got %v, %v", doc, err)
	}
	for name, want := range map[string]string{
		"mising-colum": "did you mean missing-column?", "missing": "missing-column or missing-table?",
		"zebra": "explain lists them", "": "explain lists them", strings.Repeat("x", 1e6): "1000000 bytes",
	} {
		if _, err := rules.explain(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", name, err, want)
		}
	}
	for _, rule := range diff.Rules() {
		if doc, err := Explain(string(rule.Name)); err != nil || doc != rulePage(rule) || meanings[rule.Impact] == "" {
			t.Errorf("%s: got %v, %v", rule.Name, doc, err)
		}
	}
}
