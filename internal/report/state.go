package report

import (
	"strconv"
	"strings"
)

// State is the result of state show, or with From that of state move.
type State struct {
	// Place is the folder or the database, and From where the state was copied from.
	Place, From string
	Tables      []StateTable
	Daemons     []StateDaemon
	// Next says what to do now.
	Next string
}

// StateTable is the size of one of the state's tables.
type StateTable struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

// StateDaemon is a running daemon, with the pairs that fall to it.
type StateDaemon struct {
	Name  string   `json:"name"`
	Pairs []string `json:"pairs"`
}

func (s State) page() page {
	total := 0
	var tables, daemons [][]string
	for _, t := range s.Tables {
		total += int(t.Rows)
		if t.Rows > 0 {
			tables = append(tables, []string{t.Name, strconv.FormatInt(t.Rows, 10)})
		}
	}
	for _, d := range s.Daemons {
		daemons = append(daemons, []string{d.Name, strings.Join(d.Pairs, ", ")})
	}
	p := page{
		kind:     "state",
		headline: "The state in " + s.Place + " has " + count(total, "row") + when(len(daemons) > 0, " and "+count(len(daemons), "daemon")),
		metrics:  []metric{{"rows", total}, {"daemons", len(daemons)}},
		body: func(w writer, _ bool) {
			if len(daemons) > 0 {
				w.table([]string{"Daemon", "Pairs"}, daemons)
			}
			if len(tables) > 0 {
				w.table([]string{"Table", "Rows"}, tables)
			}
			if s.Next != "" {
				w.footer(s.Next)
			}
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Place   string        `json:"place"`
				From    string        `json:"from,omitempty"`
				Tables  []StateTable  `json:"tables"`
				Daemons []StateDaemon `json:"daemons"`
			}{e, s.Place, s.From, orEmpty(s.Tables), orEmpty(s.Daemons)}
		},
	}
	switch {
	case s.From != "":
		p.headline = "Copied " + count(total, "row") + " from " + s.From + " to " + s.Place + ", and the counts agree"
	case len(s.Tables) == 0:
		p.headline = "There is no state in " + s.Place + " yet"
	}
	return p
}
