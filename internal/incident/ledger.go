package incident

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/notify"
)

// View is the outcome of a pair's latest check.
type View struct {
	// Findings are all the current ones. Compatible ones are ignored.
	Findings []diff.Finding
	// Links has every link that the pair has now, by name, with or without
	// findings. One that is missing counts as no longer watched.
	Links map[string]Link
	// Route stands in for a link's own, as in messages about the whole pair.
	Route string
	// Page is where messages link to.
	Page pagelink.Base
	// Unjudged says that the whole pair could not be judged. Its findings give
	// the reason, and nothing ends meanwhile.
	Unjudged bool
	// Dropped, if set, reports whether a link that is missing had a subscription
	// that no longer exists. Others leave in silence.
	Dropped func(link string) bool
	// Registry is set where the tables were compared with one, and NewRegistry
	// where that is the first time.
	Registry, NewRegistry bool
	Contracts             Contracts
	// Filter is the one that the findings passed.
	Filter pattern.Filter
	// Publisher and Subscriber are the snapshots of the sides that could be read.
	Publisher, Subscriber *catalog.Snapshot
}

// Link is what messages say about a link besides its findings.
type Link struct {
	// Route is its two ends: "db1/shop → db2/shop".
	Route string
	Facts []notify.Fact
	// Unjudged is [View.Unjudged] for this link alone.
	Unjudged bool
	// Of is the link as it was judged, with any comparison of its rows.
	Of diff.Link
	// Planned is set where there is no subscription yet.
	Planned bool
}

// Policy is the timing of messages.
type Policy struct {
	// Grace is how long predicted trouble may last in silence.
	Grace time.Duration
	// Remind is the time between reminders, or 0 for none.
	Remind time.Duration
}

// Change is what one call of [Ledger.Next] has decided.
type Change struct {
	Pair string
	At   time.Time
	// Incidents and Threads are the new and changed ones.
	Incidents []Incident
	Threads   []Thread
	Events    []Event
	// Forgotten are short table locks, which are not worth a record.
	Forgotten []Incident
	// Sighted are the links judged for the first time, and Left those now gone.
	Sighted, Left []string
	// Voided are acks that must never hold again.
	Voided   []Ack
	Messages []Message
}

// Message is a message with its thread. A digest has none.
type Message struct {
	notify.Message
	Thread ThreadID
}

// Empty reports whether there is nothing to store or send.
func (c Change) Empty() bool {
	return len(c.Incidents)+len(c.Threads)+len(c.Events)+len(c.Forgotten)+
		len(c.Sighted)+len(c.Left)+len(c.Voided)+len(c.Messages) == 0
}

// Ledger is what is going on for one pair. It is not safe for concurrent use.
type Ledger struct {
	pair    string
	sighted map[string]bool
	// live has the incidents that have not ended, by their finding.
	live    map[diff.ID]*Incident
	threads map[ThreadID]Thread
	// ended has those that wait for their proof, or for their thread to close.
	ended map[ID]*Incident
}

// NewLedger returns a pair's ledger from what was stored: the links that have
// been judged, the threads that are not closed, and the incidents that have
// not ended, are repaired, or are in such a thread.
func NewLedger(pair string, sighted []string, threads []Thread, incidents []Incident) *Ledger {
	l := &Ledger{pair, map[string]bool{}, map[diff.ID]*Incident{}, map[ThreadID]Thread{}, map[ID]*Incident{}}
	l.Apply(Change{Sighted: sighted, Threads: threads, Incidents: incidents})
	return l
}

// Next decides what follows from the view at this time, and leaves the ledger
// as it is. Call it after each check, and with the same view every second or
// so. Once a change is applied, the same arguments give an empty one.
func (l *Ledger) Next(view View, acks Acks, policy Policy, now time.Time) Change {
	r := l.newRound(view, acks, policy, now)
	r.observe()
	r.noteLinks()
	r.announce()
	r.remind()
	r.tellProgress()
	return r.result()
}

// Note is [Ledger.Next] for a command, which may see less of the pair than a
// daemon. It sends nothing, drops nothing, and is no link's first sight. While
// the pair is watched, it leaves it to the daemon to end what the daemon has found.
func (l *Ledger) Note(view View, watched bool, now time.Time) Change {
	r := l.newRound(view, nil, Policy{}, now)
	r.command, r.watched = true, watched && len(l.sighted) > 0
	r.observe()
	return r.result()
}

// Leave drops all that is going on, in silence, for a pair that has left the
// configuration.
func (l *Ledger) Leave(now time.Time) Change {
	r := l.newRound(View{}, nil, Policy{}, now)
	for in := range l.all() {
		if in.Noted.IsZero() {
			r.drop(in, "its pair left the configuration")
		}
	}
	for id, thread := range l.threads {
		thread.Closed = true
		r.threads[id] = thread
	}
	r.change.Left = slices.Collect(maps.Keys(l.sighted))
	return r.result()
}

// Apply takes in a change that has been stored.
func (l *Ledger) Apply(c Change) {
	for _, link := range c.Sighted {
		l.sighted[link] = true
	}
	for _, link := range c.Left {
		delete(l.sighted, link)
	}
	for _, in := range c.Forgotten {
		delete(l.live, in.Finding.ID)
	}
	for _, thread := range c.Threads {
		if l.threads[thread.ID] = thread; thread.Closed {
			delete(l.threads, thread.ID)
		}
	}
	for _, in := range c.Incidents {
		delete(l.ended, in.ID)
		if in.Ended.IsZero() {
			l.live[in.Finding.ID] = &in
			continue
		}
		if current := l.live[in.Finding.ID]; current != nil && current.ID == in.ID {
			delete(l.live, in.Finding.ID)
		}
		l.ended[in.ID] = &in
	}
	if len(c.Incidents)+len(c.Threads) > 0 {
		maps.DeleteFunc(l.ended, func(_ ID, in *Incident) bool {
			_, open := l.threads[in.Thread]
			return in.State.Final() && !open
		})
	}
}

func (l *Ledger) all() iter.Seq[*Incident] {
	return func(yield func(*Incident) bool) {
		for _, in := range l.live {
			if !yield(in) {
				return
			}
		}
		for _, in := range l.ended {
			if !yield(in) {
				return
			}
		}
	}
}
