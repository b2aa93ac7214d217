package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/history"
)

func brokenPromise(name string) diff.Finding {
	p := diff.Promise{
		Contract: name, Version: "1.0.0", Object: object("payments", "amount"), Owner: name + "-team", Channel: "#payments", File: "payments.yaml", Line: 12,
	}
	f := p.Finding("", diff.Finding{Rule: "contract-renamed", Message: "It has been renamed to cents."})
	f.Dependents = []diff.Dependent{
		{Kind: diff.DependentContract, Name: p.Contract, Version: p.Version, Owner: p.Owner, Basis: diff.Promised},
		{Kind: catalog.DependentFunction, Name: "public." + name + "()", Owner: name, Basis: diff.ByName, Through: "public.v0"},
	}
	for i := range 6 {
		f.Dependents = append(f.Dependents, diff.Dependent{Kind: catalog.DependentView, Name: fmt.Sprint("public.v", i), Owner: "bi", Basis: diff.Recorded})
	}
	return f
}

func radiusSample(name string) Preflight {
	f := brokenPromise(name)
	f.Dependents = f.Dependents[:2]
	both := []diff.Side{diff.Publisher, diff.Subscriber}
	return Preflight{
		Check:  Report{Time: noon, Links: []Link{link("s", f)}, Places: map[diff.ID]Place{f.ID: {File: "up.sql", Line: 3}}},
		Orders: []Order{{Pair: "shop", First: diff.Subscriber, Verdict: diff.Compatible}},
		Radius: []Touch{
			{"shop", f.Object, history.Renamed, both, "column public.payments.cents renamed from amount", f.Reach},
			{"shop", object("logs", name), history.Removed, both[:1], "column public.logs." + name + " removed", diff.Reach{}},
		},
	}
}

func TestRadiusInEveryFormat(t *testing.T) {
	f := brokenPromise("payments")
	f.MoreDependents, f.DependentsUnknown = 3, true
	doc := Report{Links: []Link{link("s", f)}}
	for format, parts := range map[Format][]string{
		Text: {
			"breaks contract payments on public.payments.amount\n", "Contract: payments 1.0.0, owner payments-team (#payments), at payments.yaml:12",
			"Blast radius: 10 dependents\n  - function", "- view public.v3 (owner bi)\n  - 5 more (--all", unknownReach,
		},
		Markdown: {"- view public.v0 (owner bi)"},
		GitHub:   {"::error file=payments.yaml,line=12,", "%0ABlast radius: function public.payments() (owner payments, through public.v0, found by name only); view"},
		JUnit:    {`file="payments.yaml" line="12"`},
		JSON:     {`"name": "public.v5"`, `"more_dependents": 3`, `"dependents_unknown": true`},
	} {
		for _, part := range parts {
			if got := mustRender(t, doc, format, false, screen{}); !strings.Contains(got, part) {
				t.Errorf("%s lacks %q:\n%s", format, part, got)
			}
		}
	}
	if got := mustRender(t, doc, Text, true, screen{}); !strings.Contains(got, "public.v5 (owner bi)\n  - 3 more\n") {
		t.Errorf("with --all:\n%s", got)
	}
}

func TestCleanContractsSayNothingOfReplication(t *testing.T) {
	doc := Report{Contracts: true, Links: []Link{{Name: "db1/shop", Publisher: Database{Address: "db1/shop"}, Judged: true, Promises: 7}}}
	if got := mustRender(t, doc, Text, false, screen{}); got != "db1/shop keeps its contracts\n\n7 promises hold\n" {
		t.Errorf("got %q", got)
	}
}
