package values

import "slices"

// Values lists the set, where it is a short list: an enum, a boolean, a few
// integers, or what [Bounds.Only] leaves. Where the type calls several texts
// equal, as numeric does 1 and 1.0, the list has only a few of them for each value.
func (s Set) Values() ([]string, bool) { return s.members(wish{}) }

// Witnesses returns members of the set, plain ones first, then its boundaries.
func (s Set) Witnesses() []string {
	var w wish
	if _, longest := s.width(); longest > 0 && longest <= longestLiteral*100 {
		w.lengths = []int{longest}
	}
	return s.witnesses(w)
}

// Sample returns a plain member of the set, if one is known.
func (s Set) Sample() (string, bool) {
	if outer, ok := s.model.(container); ok && len(s.bounds) == 0 {
		return outer.sample()
	}
	for _, witness := range s.witnesses(wish{}) {
		if value, ok := s.admitted(witness); ok {
			return value, true
		}
	}
	return "", false
}

// wishOf returns what to look for in sent to put kept to the test.
func wishOf(sent, kept Set) wish {
	w := wish{peer: kept}
	switch m := kept.model.(type) {
	case *text:
		if m.limit > 0 {
			w.lengths = []int{m.limit + 1}
		}
	case *char:
		w.lengths = []int{2}
	case *bits:
		if m.longest != unbounded {
			w.lengths = []int{m.longest + 1}
		}
	case *xmlText:
		w.letters = []string{"<"}
	case *opaque:
		w.letters = []string{":"} // which starts a position in a tsvector
	case *bytea:
		w.letters = []string{`\`}
	}
	w.letters = append(w.letters, awkwardLetters(sent.server.Encoding, kept.server.Encoding)...)
	return w
}

// witnesses returns members of the set that are likely to show a fault.
func (s Set) witnesses(w wish) []string {
	if members, all := s.members(w); all || s.hasOnly() {
		return members
	}
	if least, most := s.lengths(); least > 0 || most != unbounded {
		w.lengths = append(slices.Clip(w.lengths), least, max(most, 0))
	}
	own := s.model.boundaries(w)
	var literals []string
	if w.peer.model != nil && !alike(s, w.peer) {
		literals = slices.Clone(w.peer.model.probes())
		if sample, ok := w.peer.Sample(); ok {
			literals = append(literals, sample)
		}
	}
	for _, b := range s.bounds {
		literals = append(append(literals, b.Min.Value, b.Max.Value), b.Samples...)
	}
	literals = append(literals, s.numberEdges(w)...)
	literals = append(literals, s.momentEdges()...)

	// The peer's probes lie just past its limits, and make the plainer example.
	plain := min(1, len(own))
	all := slices.Concat(own[:plain], s.adopt(slices.DeleteFunc(literals, isEmpty)), own[plain:])
	return slices.DeleteFunc(unique(all), func(value string) bool { return !s.holds(value) })
}

func isEmpty(text string) bool { return text == "" }

func (s Set) hasOnly() bool {
	return slices.ContainsFunc(s.bounds, func(b Bounds) bool { return b.Only != nil })
}

// partWish returns the wish for part i of the container outer.
func partWish(outer container, i int, w wish) wish {
	peer, ok := w.peer.model.(container)
	if !ok || peer.describe().class != outer.describe().class {
		return w
	}
	if i >= len(peer.parts()) {
		return wish{}
	}
	return wishOf(outer.parts()[i], peer.parts()[i])
}
