package logic

import (
	"cmp"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// maxCounted bounds the lengths that the search for a string tells apart.
const maxCounted = 2100

// demand asks that a string match a regular expression in Go's syntax, or not.
type demand struct {
	expression string
	match      bool
}

// product runs several expressions at once, as a deterministic automaton whose
// states are made when they are first reached.
type product struct {
	demands  []demand
	programs []*syntax.Prog
	alphabet []rune
	ids      map[string]int
	states   []*productState
	budget   *budget
}

type productState struct {
	threads [][]uint32 // for each program, the instructions that wait for a character
	accepts bool
	next    []int
}

// findString returns a shortest string that meets the demands and has one of the
// lengths. If it finds none, none says whether that is certain.
func findString(demands []demand, lengths set, work *budget) (found string, ok, none bool) {
	p := &product{demands: demands, ids: map[string]int{}, budget: work}
	start := make([][]uint32, len(demands))
	for i, d := range demands {
		tree, err := syntax.Parse(`(?s).*(?:`+d.expression+`).*\z`, syntax.Perl)
		if err != nil {
			return "", false, false
		}
		program, err := syntax.Compile(tree.Simplify())
		if err != nil {
			return "", false, false
		}
		p.programs, start[i] = append(p.programs, program), []uint32{uint32(program.Start)}
	}
	p.alphabet = alphabet(p.programs)

	top := 0 // all lengths from top on count as one
	for _, c := range lengths.cuts {
		if n, small := c.at.small(); small && n < maxCounted {
			top = max(top, int(n)+1)
		}
	}
	beyond := lengths.meets(comparing(equal|greater, whole(int64(top))))
	type place struct{ state, length int }
	type step struct {
		place
		from int
		by   rune
	}
	queue := []step{{place: place{p.state(start, syntax.EmptyBeginText), 0}}}
	seen := map[place]bool{queue[0].place: true}
	for i := 0; i < len(queue) && work.spend(len(p.alphabet)); i++ {
		at := queue[i]
		if p.states[at.state].accepts && (at.length == top && beyond || lengths.has(whole(int64(at.length)))) {
			var runes []rune
			for ; i > 0; i = queue[i].from {
				runes = append(runes, queue[i].by)
			}
			slices.Reverse(runes)
			return string(runes), true, false
		}
		for j, state := range p.successors(at.state) {
			if next := (place{state, min(at.length+1, top)}); !seen[next] && (next.length < top || beyond) {
				seen[next], queue = true, append(queue, step{next, i, p.alphabet[j]})
			}
		}
	}
	return "", false, work.left()
}

// alphabet returns one character of each kind that the programs tell apart, the
// most readable first.
func alphabet(programs []*syntax.Prog) []rune {
	const readable = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.@ "
	starts := []rune{1, '!', 0x7f, 'é', 0xe000}
	var tests []*syntax.Inst
	for _, program := range programs {
		for i := range program.Inst {
			inst := &program.Inst[i]
			if len(inst.Rune) == 0 || slices.ContainsFunc(tests, func(t *syntax.Inst) bool { return t.Arg == inst.Arg && slices.Equal(t.Rune, inst.Rune) }) {
				continue
			}
			tests = append(tests, inst)
			for _, c := range inst.Rune {
				starts = append(starts, c, c+1, unicode.SimpleFold(c), unicode.SimpleFold(unicode.SimpleFold(c)))
			}
		}
	}
	slices.SortFunc(starts, func(a, b rune) int {
		return cmp.Or(compare(boolean(!unicode.IsPrint(a)), boolean(!unicode.IsPrint(b))), cmp.Compare(a, b))
	})
	var letters []rune
	kinds := map[string]bool{}
	for _, c := range append([]rune(readable), starts...) {
		var kind strings.Builder
		for _, test := range tests {
			kind.WriteString(map[bool]string{true: "y", false: "n"}[test.MatchRune(c)])
		}
		if c > 0 && c <= unicode.MaxRune && !unicode.Is(unicode.Cs, c) && !kinds[kind.String()] {
			kinds[kind.String()], letters = true, append(letters, c)
		}
	}
	return letters
}

func (p *product) successors(id int) []int {
	s := p.states[id]
	for _, c := range p.alphabet[len(s.next):] {
		moved := make([][]uint32, len(p.programs))
		for i, program := range p.programs {
			for _, pc := range s.threads[i] {
				if inst := &program.Inst[pc]; inst.MatchRune(c) {
					moved[i] = append(moved[i], inst.Out)
				}
			}
		}
		s.next = append(s.next, p.state(moved, 0))
	}
	return s.next
}

func (p *product) state(threads [][]uint32, at syntax.EmptyOp) int {
	s := &productState{accepts: true}
	var key []byte
	for i, program := range p.programs {
		waiting, _ := closure(program, threads[i], at)
		_, matches := closure(program, threads[i], at|syntax.EmptyEndText)
		s.threads, s.accepts = append(s.threads, waiting), s.accepts && matches == p.demands[i].match
		for _, pc := range waiting {
			key = binary.AppendUvarint(key, uint64(pc)+2)
		}
		key = append(key, map[bool]byte{true: 1}[matches])
		p.budget.spend(len(waiting) + 10)
	}
	id, ok := p.ids[string(key)]
	if !ok {
		id = len(p.states)
		p.ids[string(key)], p.states = id, append(p.states, s)
	}
	return id
}

// closure follows the instructions that read no character.
func closure(program *syntax.Prog, from []uint32, at syntax.EmptyOp) (waiting []uint32, matches bool) {
	seen := make([]bool, len(program.Inst))
	for stack := slices.Clone(from); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if inst.Arg&^uint32(at) == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstMatch:
			matches = true
		case syntax.InstFail:
		default:
			waiting = append(waiting, pc)
		}
	}
	slices.Sort(waiting)
	return waiting, matches
}
