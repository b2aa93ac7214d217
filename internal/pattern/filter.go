package pattern

import (
	"iter"
	"slices"
)

// Filter chooses tables. Its zero value admits every table. It is immutable.
type Filter struct {
	include, exclude set
}

// NewFilter returns a filter that admits the tables which match an include
// pattern, or all if there is none, and match no exclude pattern.
func NewFilter(include, exclude []string) (Filter, error) {
	in, err := newSet(include)
	if err != nil {
		return Filter{}, err
	}
	out, err := newSet(exclude)
	if err != nil {
		return Filter{}, err
	}
	return Filter{in, out}, nil
}

// Admits reports whether the table is chosen. The names are unquoted.
func (f Filter) Admits(schema, table string) bool {
	return (len(f.include.all) == 0 || f.include.match(schema, table)) && !f.exclude.match(schema, table)
}

// IsZero reports whether the filter has no patterns.
func (f Filter) IsZero() bool { return len(f.include.all)+len(f.exclude.all) == 0 }

// Equal reports whether both filters were made of the same patterns.
func (f Filter) Equal(other Filter) bool {
	same := func(a, b Pattern) bool { return a.text == b.text }
	return slices.EqualFunc(f.include.all, other.include.all, same) &&
		slices.EqualFunc(f.exclude.all, other.exclude.all, same)
}

// Unmatched returns the include patterns that match none of the tables, which
// are given as schema and name. Such a pattern is probably a mistake.
func (f Filter) Unmatched(tables iter.Seq2[string, string]) []string {
	literals := map[name]bool{}
	wild := slices.Clone(f.include.wild)
	for schema, table := range tables {
		literals[name{schema, table}], literals[name{"", table}] = true, true
		wild = slices.DeleteFunc(wild, func(p Pattern) bool { return p.Match(schema, table) })
	}
	var unmatched []string
	for _, p := range f.include.all {
		n, literal := p.literal()
		if literal && !literals[n] || slices.ContainsFunc(wild, func(w Pattern) bool { return w.text == p.text }) {
			unmatched = append(unmatched, p.text)
		}
	}
	return unmatched
}

// name is a table's name. An empty schema stands for any.
type name struct{ schema, table string }

// set looks patterns without wildcards up by name, so that a long list of
// tables costs no more to match than a short one.
type set struct {
	all      []Pattern
	wild     []Pattern
	literals map[name]bool
}

func newSet(texts []string) (set, error) {
	s := set{literals: map[name]bool{}}
	for _, text := range texts {
		p, err := Parse(text)
		if err != nil {
			return set{}, err
		}
		s.all = append(s.all, p)
		if n, ok := p.literal(); ok {
			s.literals[n] = true
		} else {
			s.wild = append(s.wild, p)
		}
	}
	return s, nil
}

func (s set) match(schema, table string) bool {
	return s.literals[name{schema, table}] || s.literals[name{"", table}] ||
		slices.ContainsFunc(s.wild, func(p Pattern) bool { return p.Match(schema, table) })
}
