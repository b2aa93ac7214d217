package values

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/schemalag/schemalag/catalog"
)

// Documents with more brackets open than this meet the limits of parsers, which differ.
const deepestJSON = 1000

// jsonText models json, which keeps its text, and jsonb, which parses it.
type jsonText struct {
	traits
	parsed   bool
	encoding string
}

func newJSON(parsed bool, server *catalog.Server) *jsonText {
	m := &jsonText{parsed: parsed, encoding: server.Encoding}
	m.traits = traits{class: jsonClass, shortest: 1, longest: unbounded, wide: true, form: textForm}
	if parsed {
		m.form, m.equality = "jsonb", byContent
	}
	return m
}

func (m *jsonText) boundaries(w wish) []string {
	values := []string{`{"a": 1}`, `{}`, `[]`, `1`, `1.0`, `"a"`, `true`, `null`, `[1, 2]`}
	if !m.parsed {
		values = append(values, `{"a": "\u0000"}`, `{"a": 1, "a": 2}`, `{"a":1}`, `1 `)
	}
	for _, letter := range w.letters {
		values = append(values, quoteJSON(letter))
	}
	for _, n := range w.lengths {
		values = append(values, quoteJSON(strings.Repeat("x", n)))
	}
	return values
}

func (m *jsonText) covers(from source) bool {
	if sent, ok := from.model.(*jsonText); ok {
		return sent.parsed || !m.parsed
	}
	sent, ok := from.span()
	return ok && sent.finite()
}

func (m *jsonText) input(text string, _ source) reading {
	invalid := refuses(Syntax, "invalid input syntax for type json")
	switch {
	case count(text, "[{") > deepestJSON && nesting(text) > deepestJSON:
		return unsure
	case !json.Valid([]byte(text)):
		return invalid
	case !m.parsed:
		return stores(text)
	}
	doubtful := false
	for rest := text; ; {
		_, escape, found := strings.Cut(rest, `\`)
		if !found {
			break
		}
		if rest = escape[1:]; escape[0] != 'u' {
			continue
		}
		r := hexRune(rest)
		switch {
		case r == 0:
			return refuses(Syntax, "unsupported Unicode escape sequence")
		case !utf16.IsSurrogate(r):
		case r >= 0xdc00 || !strings.HasPrefix(rest[4:], `\u`) || hexRune(rest[6:])>>10 != 0xdc00>>10:
			return invalid
		default:
			rest = rest[6:]
		}
		doubtful = doubtful || r > 0x7f && m.encoding != unicodeEncoding
	}
	if doubtful {
		return reading{outcome: Unknown, kind: Encoding}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return normalize(decoder)
}

func hexRune(text string) rune {
	r, _ := strconv.ParseUint(text[:4], 16, 16)
	return rune(r)
}

// nesting returns how deep brackets go, counting those in strings too.
func nesting(text string) int {
	depth, deepest := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '[', '{':
			depth++
			deepest = max(deepest, depth)
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

// normalize reads the next value of valid JSON as jsonb stores it.
func normalize(decoder *json.Decoder) reading {
	token, err := decoder.Token()
	if err != nil {
		return unsure
	}
	switch token := token.(type) {
	case json.Delim:
		return normalizeMembers(decoder, token == '{')
	case json.Number:
		return newNumeric(-1).read(token.String())
	case string:
		return stores(quoteJSON(token))
	case bool:
		return stores(strconv.FormatBool(token))
	}
	return stores("null")
}

func normalizeMembers(decoder *json.Decoder, object bool) reading {
	result := stores("")
	var items []string
	members := map[string]string{}
	for decoder.More() && result.outcome != Unknown {
		if !object {
			item := normalize(decoder)
			result, items = result.and(item), append(items, item.stored)
			continue
		}
		token, _ := decoder.Token()
		key, _ := token.(string)
		if _, repeated := members[key]; repeated {
			result = result.and(alters(Truncation, ""))
		}
		member := normalize(decoder)
		result, members[key] = result.and(member), member.stored
	}
	if _, err := decoder.Token(); err != nil || result.outcome == Unknown {
		return unsure
	}
	if !object {
		result.stored = "[" + strings.Join(items, ", ") + "]"
		return result
	}
	shortFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(members), shortFirst) {
		items = append(items, quoteJSON(key)+": "+members[key])
	}
	result.stored = "{" + strings.Join(items, ", ") + "}"
	return result
}

var jsonEscapes = func() *strings.Replacer {
	pairs := []string{`"`, `\"`, `\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`}
	for b := range ' ' {
		pairs = append(pairs, string(b), `\u00`+strconv.FormatInt(int64(b)+0x100, 16)[1:])
	}
	return strings.NewReplacer(pairs...)
}()

func quoteJSON(text string) string { return `"` + jsonEscapes.Replace(text) + `"` }

// xmlText models xml under xmloption = content, which any text without markup is.
type xmlText struct{ traits }

func newXML() *xmlText {
	return &xmlText{traits{class: xmlClass, equality: byContent, longest: unbounded, wide: true, form: textForm}}
}

func (*xmlText) boundaries(w wish) []string {
	values := []string{"a", "<a/>", "", "a "}
	for _, letter := range w.letters {
		if letter != "<" {
			values = append(values, letter)
		}
	}
	for _, n := range w.lengths {
		values = append(values, strings.Repeat("x", n))
	}
	return values
}

func (*xmlText) covers(from source) bool {
	return from.traits().class == xmlClass || withoutMarkup(from.Set)
}

func withoutMarkup(s Set) bool {
	if outer, ok := s.model.(container); ok {
		return !slices.ContainsFunc(outer.parts(), func(part Set) bool { return !withoutMarkup(part) })
	}
	switch m := s.model.(type) {
	case *shape:
		return m.form != "circle"
	case *enum:
		return !slices.ContainsFunc(m.labels, func(label string) bool {
			return strings.Contains(label, ">") || newXML().input(label, source{Set: s}).outcome != Kept
		})
	}
	t := s.traits()
	return !t.wide && t.class != stringClass && t.class != otherClass
}

func (*xmlText) input(text string, from source) reading {
	if from.traits().class == xmlClass {
		return stores(text)
	}
	tag, entity := strings.LastIndex(text, "<"), strings.LastIndex(text, "&")
	if tag >= 0 && !strings.Contains(text[tag:], ">") || tag < 0 && entity >= 0 && !strings.Contains(text[entity:], ";") ||
		strings.HasPrefix(text, "<(") {
		return refuses(Syntax, "invalid XML content")
	}
	if tag >= 0 || entity >= 0 || strings.Contains(text, "]]>") ||
		strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff }) {
		return unsure
	}
	return stores(text)
}
