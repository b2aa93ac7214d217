package page

import (
	"cmp"
	"context"
	"slices"
)

const (
	branchesPerPage = 100
	// maxHops is where a long branch is broken, so that a number of branches bounds a view.
	maxHops = 6
)

// graph has the databases that links join.
type graph struct {
	links []*link
	ends  map[*link]ends
}

type ends struct{ from, to *database }

// database is a node. Its links are in the fleet's order, the worst first.
type database struct {
	address string
	in, out []*link
}

// branch is one line of a drawing: a database, and links that lead on from it one after another.
type branch struct {
	From string
	Hops []hop
	// First is set on the first branch of databases that hang together, and Fork
	// where From has been drawn before.
	First, Fork bool
}

// hop is a link and the database that it leads to.
type hop struct {
	Link *link
	To   string
	// Cycle is set where To lies earlier on the way here, and Joins where another way has reached it.
	Cycle, Joins bool
}

// newGraph joins the links, and tells each what is halted upstream of it.
func newGraph(links []*link) graph {
	g := graph{ends: map[*link]ends{}}
	// A side that could not be read is known by its address alone, which another link may place.
	identities := map[string]string{}
	for _, l := range links {
		for _, side := range [][2]string{{l.Publisher.Address, l.Live.From}, {l.Subscriber.Address, l.Live.To}} {
			if address, identity := side[0], side[1]; identity != "" && identity != address {
				identities[address] = identity
			}
		}
	}
	databases := map[string]*database{}
	node := func(address, identity string) *database {
		if identity == "" || identity == address {
			identity = cmp.Or(identities[address], address)
		}
		if databases[identity] == nil {
			databases[identity] = &database{address: address}
		}
		return databases[identity]
	}
	for _, l := range links {
		if l.Publisher.Address != "" && l.Subscriber.Address != "" {
			from, to := node(l.Publisher.Address, l.Live.From), node(l.Subscriber.Address, l.Live.To)
			from.out, to.in = append(from.out, l), append(to.in, l)
			g.links, g.ends[l] = append(g.links, l), ends{from, to}
		}
	}
	for _, l := range g.links {
		if l.Stuck() {
			g.starve(g.ends[l].to, l)
		}
	}
	return g
}

func (g graph) starve(db *database, halted *link) {
	for _, l := range db.out {
		if l.Upstream == nil && l != halted {
			l.Upstream = halted
			g.starve(g.ends[l].to, halted)
		}
	}
}

// branches draws every chain, the one with the worst link first.
func (g graph) branches() (all []branch) {
	seen := map[*database]bool{}
	for _, l := range g.links {
		all = append(all, g.chain(g.ends[l].from, seen)...)
	}
	return all
}

// around draws the chain that has the link, if there is one.
func (g graph) around(l *link) []branch {
	if e, placed := g.ends[l]; placed {
		return g.chain(e.from, map[*database]bool{})
	}
	return nil
}

// chain draws all that hangs together with a database, unless that has been seen or is a single link.
func (g graph) chain(start *database, seen map[*database]bool) []branch {
	var members []*database
	reach := func(db *database) {
		if !seen[db] {
			seen[db], members = true, append(members, db)
		}
	}
	reach(start)
	for i := 0; i < len(members); i++ {
		for _, l := range slices.Concat(members[i].in, members[i].out) {
			reach(g.ends[l].from)
			reach(g.ends[l].to)
		}
	}
	d := drawing{graph: g, drawn: map[*database]bool{}, onWay: map[*database]bool{}}
	// Sources come first. What is left after them begins in a cycle.
	for _, sourcesOnly := range []bool{true, false} {
		for _, db := range members {
			if !d.drawn[db] && len(db.out) > 0 && (len(db.in) == 0 || !sourcesOnly) {
				d.follow(db, false)
			}
		}
	}
	if len(d.branches) == 0 || len(d.branches) == 1 && len(d.branches[0].Hops) == 1 {
		return nil
	}
	d.branches[0].First = true
	return d.branches
}

// drawing is a walk along the links, depth first.
type drawing struct {
	graph
	branches     []branch
	drawn, onWay map[*database]bool
}

// follow draws what leads on from a database. With arrived, the last branch ends there and is continued.
func (d *drawing) follow(db *database, arrived bool) {
	d.drawn[db], d.onWay[db] = true, true
	for i, l := range db.out {
		if i > 0 || !arrived || len(d.branches[len(d.branches)-1].Hops) == maxHops {
			d.branches = append(d.branches, branch{From: db.address, Fork: i > 0 || arrived})
		}
		to, last := d.ends[l].to, &d.branches[len(d.branches)-1]
		last.Hops = append(last.Hops, hop{l, to.address, d.onWay[to], d.drawn[to] && !d.onWay[to]})
		if !d.drawn[to] {
			d.follow(to, true)
		}
	}
	d.onWay[db] = false
}

func (s *site) chains(ctx context.Context, r request) (view, error) {
	pages, err := newPager("chains", r.query, branchesPerPage)
	if err != nil {
		return view{}, err
	}
	f, err := s.fleet(ctx, r.now)
	if err != nil {
		return view{}, err
	}
	branches := pageOf(&pages, newGraph(f.links).branches())
	return view{"chains", "chains", "Chains", struct {
		Branches []branch
		Pager    pager
	}{branches, pages}}, nil
}
