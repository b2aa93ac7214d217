package values

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/schemalag/schemalag/catalog"
)

type enum struct {
	traits
	name   catalog.Name
	labels []string
	rank   map[string]int
}

func newEnum(typ *catalog.Type) *enum {
	m := &enum{name: typ.Name, labels: make([]string, len(typ.Labels)), rank: make(map[string]int, len(typ.Labels))}
	m.traits = traits{class: stringClass, shortest: longestText, bare: true, form: textForm}
	for i, label := range typ.Labels {
		n := utf8.RuneCountInString(label.Text)
		m.labels[i], m.rank[label.Text] = label.Text, i
		m.shortest, m.longest = min(m.shortest, n), max(m.longest, n)
		m.wide = m.wide || !isASCII(label.Text)
		m.bare = m.bare && n > 0 && !strings.ContainsAny(label.Text, spaces+`,"\()[]{}`)
	}
	return m
}

func (m *enum) all() []string            { return m.labels }
func (m *enum) boundaries(wish) []string { return m.labels }

// probes has a string that is longer than any label.
func (m *enum) probes() []string { return []string{"other", strings.Repeat("x", m.longest+1)} }

func (m *enum) covers(from source) bool {
	sent, ok := from.model.(*enum)
	if !ok {
		return false
	}
	for _, label := range sent.labels {
		if _, ok := m.rank[label]; !ok {
			return false
		}
	}
	return true
}

func (m *enum) input(text string, _ source) reading {
	if _, ok := m.rank[text]; ok {
		return stores(text)
	}
	// The apply worker's search_path is empty, so the name is qualified.
	return refusesValue(MissingLabel, "invalid input value for enum "+m.name.String()+`: "%s"`, text)
}

func (m *enum) compare(a, b string) (int, bool) {
	x, okX := m.rank[a]
	y, okY := m.rank[b]
	return cmp.Compare(x, y), okX && okY
}

type boolean struct{ traits }

func newBoolean() *boolean {
	return &boolean{traits{class: booleanClass, shortest: 1, longest: 1, bare: true, form: "bool", size: 1}}
}

func (*boolean) all() []string              { return []string{"t", "f"} }
func (m *boolean) boundaries(wish) []string { return m.all() }
func (*boolean) probes() []string           { return []string{"2", "0", "1"} }
func (*boolean) covers(from source) bool    { return from.traits().class == booleanClass }

func (*boolean) input(text string, _ source) reading {
	word := trim(text)
	abbreviates := func(full string, least int) bool {
		return len(word) >= least && len(word) <= len(full) && isASCII(word) && strings.EqualFold(word, full[:len(word)])
	}
	switch {
	case word == "1", abbreviates("true", 1), abbreviates("yes", 1), abbreviates("on", 2):
		return stores("t")
	case word == "0", abbreviates("false", 1), abbreviates("no", 1), abbreviates("off", 2):
		return stores("f")
	}
	return badSyntax("boolean", text)
}
