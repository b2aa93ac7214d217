package logic

import (
	"slices"
	"strconv"
)

// graph has the transitive closure of some relations.
type graph struct {
	node map[int]int
	// below[a][b] is 1 where a <= b is known, and 2 where a < b is.
	below [][]uint8
}

func (s *search) close(relations []relation) *graph {
	g := &graph{node: map[int]int{}}
	for _, r := range relations {
		for _, i := range [...]int{r.a, r.b} {
			if _, ok := g.node[i]; !ok {
				g.node[i] = len(g.node)
			}
		}
	}
	n := len(g.node)
	if !s.budget.spend(n + n*n*n/64) {
		return &graph{}
	}
	for i := range n {
		g.below = append(g.below, make([]uint8, n))
		g.below[i][i] = 1
	}
	mark := func(a, b int, o order) {
		if o&greater == 0 {
			g.below[a][b] = max(g.below[a][b], 2-uint8(o&equal/equal))
		}
	}
	for _, r := range relations {
		mark(g.node[r.a], g.node[r.b], r.order)
		mark(g.node[r.b], g.node[r.a], r.order.flip())
	}
	for via := range n {
		for _, row := range g.below {
			for b := 0; b < n && row[via] > 0; b++ {
				if g.below[via][b] > 0 {
					row[b] = max(row[b], row[via], g.below[via][b])
				}
			}
		}
	}
	return g
}

func (g *graph) between(a, b int) order {
	i, hasA := g.node[a]
	j, hasB := g.node[b]
	if !hasA || !hasB {
		return anyOrder
	}
	allowed := [...]order{anyOrder, less | equal, less}
	return allowed[g.below[i][j]] & allowed[g.below[j][i]].flip()
}

// congruences finds calls of one function on arguments that are known to be the same.
func (s *search) congruences(g *graph, calls []int) []relation {
	var found []relation
	seen := map[string]int{}
	for _, i := range calls {
		v := &s.variables[i]
		key := []byte(v.fn.name)
		for _, input := range v.inputs {
			// Equal values of other types can differ, as 1.0 and 1.00 do.
			if _, related := g.node[input]; related && (s.variables[input].typ.class >= texts || s.variables[input].typ.class == integers || v.fn.image != nil) {
				for other := range g.node {
					if other < input && g.between(input, other) == equal {
						input = other
					}
				}
			}
			key = strconv.AppendInt(append(key, ' '), int64(input), 10)
		}
		if twin, ok := seen[string(key)]; ok {
			found = append(found, relation{twin, i, equal})
		}
		seen[string(key)] = i
	}
	return found
}

// keptOrders finds calls of one monotone function on arguments whose order is known.
func (s *search) keptOrders(g *graph, calls []int) []relation {
	var found []relation
	calls = slices.DeleteFunc(slices.Clone(calls), func(i int) bool { return !s.variables[i].fn.monotone })
	for _, i := range calls {
		for _, j := range calls {
			x, y := &s.variables[i], &s.variables[j]
			if s.budget.spend(1) && i != j && x.fn.name == y.fn.name && g.between(x.inputs[0], y.inputs[0])&greater == 0 {
				found = append(found, relation{i, j, less | equal})
			}
		}
	}
	return found
}
