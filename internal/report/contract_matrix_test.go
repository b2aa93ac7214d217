package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
)

// versionReports compares three versions of a contract, the first of which is retired.
func versionReports(t *testing.T, name string) (ContractMatrix, ContractShadow) {
	var contracts []*contract.Contract
	for i, status := range []contract.Status{contract.Retired, "deprecated", "active"} {
		contracts = append(contracts, &contract.Contract{
			Place: contract.Place{File: fmt.Sprintf("v%d.yaml", i+1), Line: 1}, ID: name, Version: fmt.Sprint(i + 1), Status: status, History: "Rows of " + name + ".",
			Tables: []*contract.Table{{Name: object("payments", "").Table(), Columns: []*contract.Column{{Name: "amount", Scale: new(2 - i/2*2)}}}},
		})
	}
	matrices, result := meaning.Matrices(t.Context(), contract.NewRun(contract.Site{}, contract.Options{}), contracts, nil, noon)
	differs := diff.Promise{Contract: name, Version: "2", Object: object("payments", "amount")}.Finding("", diff.Finding{
		Rule: "contract-shadow-differs", Status: diff.Reproduced, Message: "The readers of 2 and 3 decide differently about 3 of 20 recent rows.",
	})
	return ContractMatrix{[]PairMatrix{{Matrix: matrices[0]}}, Judged{Findings: contract.Merge(result.Findings)}},
		ContractShadow{[]PairShadow{
			{"shop", meaning.Shadowed{Contract: name, Old: "2", New: "3", Object: differs.Object, Readers: "0a1b", Rows: 20, Differing: 3, At: noon}},
			{"shop", meaning.Shadowed{Contract: name, Old: "2", New: "3", Object: object("payments", "status"), Readers: "2c3d", Rows: 20, At: noon, QuietSince: noon}},
		}, Judged{Findings: []diff.Finding{differs}}}
}

func TestMatrixAndShadowInEveryFormat(t *testing.T) {
	matrix, shadow := versionReports(t, "payments")
	hostileMatrix, hostileShadow := versionReports(t, hostile)
	for name, docs := range map[string][2]Document{"contract-matrix": {matrix, hostileMatrix}, "contract-shadow": {shadow, hostileShadow}} {
		var got strings.Builder
		fmt.Fprintf(&got, "exit %d\n", docs[0].page().code)
		for _, format := range []Format{Text, Markdown, Nagios, JSON, GitHub, JUnit} {
			fmt.Fprintf(&got, "-- %s --\n%s", format, mustRender(t, docs[0], format, false, screen{}))
			if out := mustRender(t, docs[1], format, true, screen{}); strings.ContainsAny(out, "\x1b\u202e\u009b") {
				t.Errorf("%s as %s has control characters:\n%q", name, format, out)
			}
		}
		golden(t, name, got.String())
	}

	matrix.Acks = map[diff.ID]Ack{}
	for _, f := range matrix.Findings {
		matrix.Acks[f.ID] = Ack{Reason: "known"}
	}
	if p := matrix.page(); p.code != OK || !strings.Contains(p.headline, "only acknowledged") {
		t.Errorf("exit %d: %s", p.code, p.headline)
	}
}
