package values

import (
	"regexp"
	"slices"
	"strings"
)

// opaque models a type whose grammar we do not follow. It keeps its own values,
// and has some samples and perhaps a rule for text that it surely refuses.
type opaque struct {
	traits
	self    Set
	samples []string
	// holding, if set, returns a value that has a word in it.
	holding func(word string) string
	// check, if set, judges text from another type.
	check func(text string) reading
	// novelty is a value that versions before since refuse with noveltyError.
	novelty, noveltyError string
	since                 int
	// names is set where values name objects, which may not exist on both sides.
	names bool
}

func newOpaque(s Set) *opaque {
	m := &opaque{self: s}
	m.traits = traits{equality: byContent, longest: unbounded, wide: true, form: s.typ.Extension + " " + s.typ.Name.Name}
	if s.typ.Name.Schema != systemSchema {
		return m
	}
	switch name := s.typ.Name.Name; name {
	case "tsvector":
		m.samples, m.holding, m.check = []string{"'a':1 'b':2", "", "'a'"}, quoteLexeme, checkVector
		m.binaries = map[string]string{"": "\x00\x00\x00\x00", m.samples[0]: "\x00\x00\x00\x02a\x00\x00\x01\x00\x01b\x00\x00\x01\x00\x02"}
	case "tsquery":
		m.samples, m.holding = []string{"'a' & 'b'", "'a'"}, quoteLexeme
	case "jsonpath":
		m.samples, m.check = []string{`$."a"`, "$", "1"}, checkPath
		m.holding = func(word string) string { return "$." + quoteJSON(word) }
		m.novelty, m.since, m.noveltyError = "$.bigint()", 17, `syntax error at or near "(" of jsonpath input`
	case "tid":
		m.samples, m.wide, m.longest, m.size = []string{"(0,1)", "(0,0)", "(4294967295,65535)"}, false, 18, 6
		m.binaries = map[string]string{"(0,0)": string(make([]byte, m.size))}
	case "pg_snapshot", "txid_snapshot":
		m.samples, m.wide, m.form = []string{"10:20:10,14"}, false, "snapshot"
	case "int2vector", "oidvector":
		m.samples, m.wide = []string{"1 2", "1"}, false
	case "aclitem":
		m.samples, m.names = []string{"=r/pg_monitor"}, true
	default:
		if sample, ok := objectNames[name]; ok {
			m.samples, m.names, m.size = []string{sample}, true, 4
		}
	}
	return m
}

// objectNames has, for each type that names objects, one that every database has.
var objectNames = map[string]string{
	"regclass": "pg_class", "regcollation": `"C"`, "regconfig": "simple", "regdictionary": "simple",
	"regnamespace": "pg_catalog", "regoper": "||/", "regoperator": "+(integer,integer)", "regproc": "now",
	"regprocedure": "now()", "regrole": "pg_monitor", "regtype": "integer",
}

func (m *opaque) boundaries(w wish) []string {
	values := slices.Clone(m.samples)
	if m.since > 0 && m.self.server.Major() >= m.since {
		values = append(values, m.novelty)
	}
	if m.holding == nil {
		return values
	}
	for _, letter := range w.letters {
		values = append(values, m.holding(letter))
	}
	for _, n := range w.lengths {
		const longestLexeme = 2046
		values = append(values, m.holding(strings.Repeat("x", min(n, longestLexeme))))
	}
	return values
}

func (*opaque) probes() []string { return []string{"'"} }

func (m *opaque) sameType(from source) bool {
	return sameBaseType(from.Set, m.self) && (m.self.ref.Mod < 0 || m.self.ref.Mod == from.ref.Mod)
}

func (m *opaque) predates(from source) bool {
	return m.self.server.Major() < m.since && from.server.Major() >= m.since
}

func (m *opaque) covers(from source) bool { return m.sameType(from) && !m.names && !m.predates(from) }

func (m *opaque) input(text string, from source) reading {
	switch {
	case m.names:
		return reading{outcome: Unknown, kind: ObjectName}
	case m.covers(from):
		return stores(text)
	case m.sameType(from) && text == m.novelty:
		return refuses(Version, "%s", m.noveltyError)
	case m.check != nil && !m.sameType(from):
		return m.check(text)
	}
	return unsure
}

func quoteLexeme(word string) string { return "'" + strings.ReplaceAll(word, `\`, `\\`) + "'" }

var badPosition = regexp.MustCompile(`^[^':\\]*[^\s':\\]:(?:$|\D|[1-9]\d{0,3}:|0[1-9]:)`)

func checkVector(text string) reading {
	switch {
	case trim(text) == "'" || isASCII(text) && badPosition.MatchString(text):
		return refusesValue(Syntax, `syntax error in tsvector: "%s"`, text)
	case strings.HasPrefix(text, "00:00:"):
		return refusesValue(Syntax, `wrong position info in tsvector: "%s"`, text)
	case text != "" && len(text) < longestLiteral && isASCII(text) && !strings.ContainsAny(text, spaces+`':\`):
		return stores(quoteLexeme(text))
	case len(text) < longestLiteral && !strings.ContainsAny(text, "':") && !strings.HasSuffix(text, `\`):
		return reading{outcome: Changed, kind: Meaning} // a sorted set of its words
	}
	return unsure
}

func checkPath(text string) reading {
	// A path starts with $, @, a literal or one of a few words, none of one letter.
	if len(text) == 1 && text[0] >= 'a' && text[0] <= 'z' {
		return refuses(Syntax, "syntax error at end of jsonpath input")
	}
	return unsure
}

// mystery stands for a type that the snapshot lacks, or that nests too deep.
type mystery struct{ traits }

func newMystery() *mystery {
	return &mystery{traits{equality: byContent, longest: unbounded, wide: true}}
}

func (*mystery) boundaries(wish) []string     { return nil }
func (*mystery) covers(source) bool           { return false }
func (*mystery) input(string, source) reading { return unsure }
