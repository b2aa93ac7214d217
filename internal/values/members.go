package values

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// members lists the set where it is short. all is set where the list has every
// value, or for a type that calls several texts equal, a text of each sort.
func (s Set) members(w wish) (members []string, all bool) {
	literals, limited := s.list()
	if !limited {
		return nil, false
	}
	all = s.traits().equality != byContent
	for _, literal := range literals {
		value, exists, known := s.named(literal)
		if all = all && known; exists && s.holds(value) && s.inEveryList(value) {
			members = append(members, value)
		}
	}
	for _, member := range members {
		members = append(members, s.respell(member, w)...)
	}
	return unique(members), all
}

// list returns literals that include all of the set's values, if a short list does.
func (s Set) list() ([]string, bool) {
	for _, b := range s.bounds {
		if b.Only != nil {
			return b.Only, true
		}
	}
	if m, ok := s.model.(interface{ all() []string }); ok && m.all() != nil {
		return m.all(), true
	}
	return s.fewIntegers()
}

func (s Set) inEveryList(value string) bool {
	unreadable := func(literal string) bool {
		_, _, known := s.named(literal)
		return !known
	}
	return !slices.ContainsFunc(s.bounds, func(b Bounds) bool {
		return b.Only != nil && !s.listed(value, b.Only) && !slices.ContainsFunc(b.Only, unreadable)
	})
}

// respell returns other values of the type that are equal to one.
func (s Set) respell(value string, w wish) []string {
	var others []string
	switch s.traits().equality {
	case ignoringCase:
		others = []string{strings.ToUpper(value), strings.ToLower(value)}
		if _, n := utf8.DecodeRuneInString(value); n < len(value) {
			others = append(others, strings.ToUpper(value[:n])+strings.ToLower(value[n:]))
		}
	case ignoringPadding:
		others = []string{value + " "}
		for _, n := range w.lengths {
			others = append(others, value+strings.Repeat(" ", n))
		}
	case byNumber:
		point := "."
		if strings.Contains(value, ".") {
			point = ""
		}
		others = []string{value + point + "0"}
		for _, n := range w.lengths {
			others = append(others, value+point+strings.Repeat("0", min(n, mostDecimals/2)))
		}
		if value == "0" {
			others = append(others, "-0")
		}
	case byText, byCollation, byContent:
	}
	return s.adopt(others)
}

// adopt returns what the type makes of those literals that it surely accepts.
func (s Set) adopt(literals []string) []string {
	var values []string
	for _, literal := range literals {
		if r := s.parse(literal); r.known && (r.outcome == Kept || r.outcome == Changed) {
			values = append(values, r.stored)
		}
	}
	return values
}

func unique(texts []string) []string {
	seen := make(map[string]bool, len(texts))
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
