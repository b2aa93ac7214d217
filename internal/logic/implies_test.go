package logic_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/logic"
)

//go:embed testdata/everyday.txt
var everyday string

func describe(r logic.Result) string {
	text := r.Verdict.String()
	if r.NoExample {
		text = "unconfirmed"
	} else if r.Raises {
		text = "raises"
	}
	if r.Always {
		text += " always"
	}
	return text
}

func TestEverydayChecks(t *testing.T) {
	var trials []*trial
	var wants []string
	var columns, target string
	for line := range strings.Lines(everyday) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			columns, target, _ = strings.Cut(line[1:len(line)-1], " => ")
		default:
			want, rest, _ := strings.Cut(line, ":")
			check, demand, _ := strings.Cut(rest, " => ")
			trials, wants = append(trials, &trial{columns: columns, target: target, check: strings.TrimSpace(check), demand: demand}), append(wants, want)
		}
	}
	o := newOracle(t)
	o.prepare(t, trials)
	for i, c := range trials {
		requirement := logic.Of(c.requirement)
		got := c.row.Implies(requirement)
		if describe(got) != wants[i] {
			t.Errorf("%v: got %s (%.80v %s), want %s", c, describe(got), got.Example, got.Reason, wants[i])
		}
		if (got.Reason != "") != (got.Verdict == logic.Unknown || got.NoExample) {
			t.Errorf("%v: %s with the reason %q", c, describe(got), got.Reason)
		}
		if got.Verdict != logic.Broken || got.NoExample {
			continue
		}
		cells := complete(c, got.Example, nil)
		if sent, outcome := o.play(t, c, cells); outcome != "false" {
			t.Errorf("%v: the example %s is %s on the server", c, show(cells), outcome)
		} else if truth := evaluate(c, c.row.Compile(requirement), sent); truth != logic.EvalFalse {
			t.Errorf("%v: the example %s evaluates to %v", c, show(sent), truth)
		}
	}
}
