package report

import (
	"encoding/json"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
)

// jsonVersion goes up when a field is removed or changes its meaning.
const jsonVersion = 1

// envelope begins every JSON document.
type envelope struct {
	Version  int    `json:"version"`
	Kind     string `json:"kind"`
	ExitCode Code   `json:"exit_code"`
	Headline string `json:"headline"`
}

func renderJSON(p page) (string, error) {
	data, err := json.MarshalIndent(p.json(envelope{jsonVersion, p.kind, p.code, p.headline}), "", "  ")
	if err != nil {
		return "", err
	}
	// JSON allows raw bidi and C1 controls in strings. Printable's \u escapes are JSON's too.
	var b strings.Builder
	for line := range strings.SplitSeq(string(data), "\n") {
		b.WriteString(ident.Printable(line) + "\n")
	}
	return b.String(), nil
}

// orEmpty makes a list [] in JSON rather than null.
func orEmpty[S ~[]T, T any](items S) S {
	if items == nil {
		return S{}
	}
	return items
}
