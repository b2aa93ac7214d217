package logic

import (
	"iter"
	"slices"
	"sort"
)

// cut is a place between values: just before one, or just after it.
type cut struct {
	at    value
	after bool
}

func (c cut) compare(d cut) int {
	switch by := compare(c.at, d.at); {
	case by != 0 || c.after == d.after:
		return by
	case c.after:
		return 1
	}
	return -1
}

// set is an immutable set of values of one type. Membership starts as low says,
// and flips at each of the ascending cuts.
type set struct {
	null bool
	low  bool
	cuts []cut
}

var (
	anyValue   = set{low: true}
	onlyNull   = set{null: true}
	finites    = span(cut{lowest, true}, cut{highest, false})
	infinities = points(lowest, highest)
	specials   = points(lowest, highest, nan)
	naturals   = span(cut{zero, false}, cut{highest, false})
)

func span(from, to cut) set {
	if from.compare(to) >= 0 {
		return set{}
	}
	return set{cuts: []cut{from, to}}
}

func between(from, to value) set { return span(cut{from, false}, cut{to, true}) }

func points(values ...value) set {
	values = slices.Clone(values)
	slices.SortFunc(values, compare)
	var s set
	for _, v := range slices.CompactFunc(values, func(a, b value) bool { return compare(a, b) == 0 }) {
		s.cuts = append(s.cuts, cut{v, false}, cut{v, true})
	}
	return s
}

// comparing returns the values that stand in an order to v.
func comparing(o order, v value) set {
	s := set{low: o&less != 0}
	if (o&less != 0) != (o&equal != 0) {
		s.cuts = append(s.cuts, cut{v, false})
	}
	if (o&equal != 0) != (o&greater != 0) {
		s.cuts = append(s.cuts, cut{v, true})
	}
	return s
}

func (s set) not() set        { return set{!s.null, !s.low, s.cuts} }
func (s set) values() set     { return set{false, s.low, s.cuts} }
func (s set) orNull() set     { return set{true, s.low, s.cuts} }
func (s set) hasValues() bool { return s.low || len(s.cuts) > 0 }
func (s set) empty() bool     { return !s.null && !s.hasValues() }

// inside reports whether the stretch that follows n cuts is in the set.
func (s set) inside(n int) bool { return s.low != (n%2 == 1) }

func (s set) cutsThrough(c cut) int {
	return sort.Search(len(s.cuts), func(i int) bool { return s.cuts[i].compare(c) > 0 })
}

func (s set) has(v value) bool {
	if v.state == null {
		return s.null
	}
	return s.inside(s.cutsThrough(cut{v, false}))
}

func (s set) and(t set) set {
	out := set{null: s.null && t.null, low: s.low && t.low}
	for i, j := 0, 0; i < len(s.cuts) || j < len(t.cuts); {
		by := -1
		if i == len(s.cuts) {
			by = 1
		} else if j < len(t.cuts) {
			by = s.cuts[i].compare(t.cuts[j])
		}
		var c cut
		if by <= 0 {
			c, i = s.cuts[i], i+1
		}
		if by >= 0 {
			c, j = t.cuts[j], j+1
		}
		if (s.inside(i) && t.inside(j)) != out.inside(len(out.cuts)) {
			out.cuts = append(out.cuts, c)
		}
	}
	return out
}

func (s set) or(t set) set { return s.not().and(t.not()).not() }

func union(sets ...set) set {
	switch len(sets) {
	case 0:
		return set{}
	case 1:
		return sets[0]
	}
	return union(sets[:len(sets)/2]...).or(union(sets[len(sets)/2:]...))
}

// meets reports whether two sets share a member.
func (s set) meets(t set) bool {
	if s.null && t.null {
		return true
	}
	if len(s.cuts) > len(t.cuts) {
		s, t = t, s
	}
	for i := range len(s.cuts) + 1 {
		if !s.inside(i) {
			continue
		}
		n := 0
		if i > 0 {
			n = t.cutsThrough(s.cuts[i-1])
		}
		if t.inside(n) || n < len(t.cuts) && (i == len(s.cuts) || t.cuts[n].compare(s.cuts[i]) < 0) {
			return true
		}
	}
	return false
}

func (s set) within(t set) bool { return !s.meets(t.not()) }

// spans yields the stretches of the set that have both ends.
func (s set) spans() iter.Seq2[cut, cut] {
	return func(yield func(cut, cut) bool) {
		for i := 1; i < len(s.cuts); i++ {
			if s.inside(i) && !yield(s.cuts[i-1], s.cuts[i]) {
				return
			}
		}
	}
}

// bounded reports whether the set has values, and an end on both sides.
func (s set) bounded() bool { return !s.low && len(s.cuts) > 0 && len(s.cuts)%2 == 0 }

// ends returns the outer cuts of a bounded set.
func (s set) ends() (from, to cut) { return s.cuts[0], s.cuts[len(s.cuts)-1] }

// point returns the set's value, if it has just one beside NULL.
func (s set) point() (value, bool) {
	if s.low || len(s.cuts) != 2 || compare(s.cuts[0].at, s.cuts[1].at) != 0 {
		return value{}, false
	}
	return s.cuts[0].at, true
}

// reaching returns the values that stand in an order to some value of the set.
func (s set) reaching(o order) set {
	var out set
	if !s.hasValues() {
		return out
	}
	if o&less != 0 {
		if s.inside(len(s.cuts)) {
			return anyValue
		}
		out = comparing(less, s.cuts[len(s.cuts)-1].at)
	}
	if o&greater != 0 {
		if s.low {
			return anyValue
		}
		out = out.or(comparing(greater, s.cuts[0].at))
	}
	if o&equal != 0 {
		out = out.or(s.values())
	}
	return out
}
