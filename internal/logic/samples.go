package logic

import (
	"encoding/json"
	"slices"
	"strings"
)

// samples has values of the types that we know nothing else about.
var samples = map[string][]string{
	"inet": {"192.0.2.1"}, "cidr": {"192.0.2.0/24"}, "macaddr": {"00:00:5e:00:53:01"}, "bytea": {`\x00`, `\x`},
	"money": {"0"}, "timetz": {"00:00:00+00"}, "point": {"(0,0)"}, "xml": {"<a/>"}, "tsvector": {"a"}, "name": {"a"},
	"oid": {"1"}, "char": {"a"}, "pg_lsn": {"0/0"}, "varbit": {"1"}, "int4range": {"empty"}, "int8range": {"empty"},
	"numrange": {"empty"}, "daterange": {"empty"}, "tsrange": {"empty"}, "tstzrange": {"empty"},
}

// structures proposes UUIDs, arrays, JSON and values of opaque types.
func (h *hunt) structures(m *model, t *typ, s set, hints *hints) []value {
	texts, sizes := slices.Clone(samples[t.name]), h.sizes(m, hints, 10_000)
	switch {
	case t.class == arrays:
		return h.arrays(m, t, append([]int{1, 2}, sizes...), hints)
	case t.class == uuids:
		texts = []string{"00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"}
		for _, c := range edges(s) {
			texts = append(texts, c.at.str)
		}
	case t.class == jsons:
		texts = jsonSamples(h.words(m, hints), sizes)
	case t.name == "bytea":
		for _, n := range sizes {
			texts = append(texts, `\x`+strings.Repeat("00", n))
		}
	}
	var values []value
	for _, text := range texts {
		values = append(values, t.parse(text))
	}
	return values
}

func (h *hunt) arrays(m *model, t *typ, sizes []int, hints *hints) []value {
	items := slices.Concat([]value{str("a"), one}, hints.constants, []value{str("x"), zero})
	if t.element.enum {
		items, _ = t.element.list(t.element.domain(), maxListed)
	} else if t.element.class != texts && t.element.class != arrays && !t.element.numeric() {
		items = h.structures(m, t.element, set{}, hints)
	}
	items = slices.DeleteFunc(items, func(v value) bool { return v.parts != nil || !h.storable(t.element, v) })
	values := []value{t.array(nil)}
	for _, n := range sizes {
		for _, item := range append(items[:min(len(items), 12):min(len(items), 12)], nullValue) {
			values = append(values, t.array(slices.Repeat([]value{item}, n)))
		}
	}
	for _, c := range hints.constants {
		if items := c.items(); len(items) > 0 && !slices.ContainsFunc(items, func(v value) bool { return !h.storable(t.element, v) }) {
			values = append(values, t.array(items))
		}
	}
	return values
}

func jsonSamples(words []string, sizes []int) []string {
	kinds := []string{"{}", "[]", `"a"`, "1", "0", "true", "null", "[1]", `{"a": 1}`}
	texts := slices.Clone(kinds)
	for _, n := range sizes {
		texts = append(texts, "["+strings.Repeat("1, ", n-1)+"1]")
	}
	var keys []string
	for _, word := range words[:min(len(words), 12)] {
		quoted, _ := json.Marshal(word)
		keys = append(keys, string(quoted))
	}
	for _, content := range slices.Concat(kinds, keys) {
		var members []string
		for _, key := range keys {
			members = append(members, key+": "+content)
		}
		for j, member := range members {
			texts = append(texts, "{"+member+"}", "{"+strings.Join(slices.Delete(slices.Clone(members), j, j+1), ", ")+"}")
		}
		texts = append(texts, "{"+strings.Join(members, ", ")+"}")
	}
	return texts
}
