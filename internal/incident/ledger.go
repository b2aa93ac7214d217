package incident

import (
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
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
	// Unjudged says that the whole pair could not be judged. Its findings give
	// the reason, and nothing ends meanwhile.
	Unjudged bool
	// Dropped, if set, reports whether a link that is missing had a subscription
	// that no longer exists. Others leave in silence.
	Dropped func(link string) bool
	// Filter is the one that the findings passed.
	Filter pattern.Filter
}

// Link is what messages say about a link besides its findings.
type Link struct {
	// Route is its two ends: "db1/shop → db2/shop".
	Route string
	Facts []notify.Fact
	// Unjudged is [View.Unjudged] for this link alone.
	Unjudged bool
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
	live    map[diff.ID]*Incident
	threads map[ThreadID]Thread
	// ended has the incidents that wait for the rest of their thread to end.
	ended map[ThreadID][]*Incident
}

// NewLedger returns a pair's ledger from what was stored: the links that have
// been judged, the threads that are not closed, and the incidents that are open
// or in such a thread.
func NewLedger(pair string, sighted []string, threads []Thread, incidents []Incident) *Ledger {
	l := &Ledger{pair, map[string]bool{}, map[diff.ID]*Incident{}, map[ThreadID]Thread{}, map[ThreadID][]*Incident{}}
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
	r.closeThreads()
	return r.result()
}

// Leave drops all that is going on, in silence, for a pair that has left the
// configuration.
func (l *Ledger) Leave(now time.Time) Change {
	r := l.newRound(View{}, nil, Policy{}, now)
	for _, in := range l.live {
		r.end(in, Dropped, "its pair left the configuration")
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
	for _, in := range c.Incidents {
		if in.State == Open {
			l.live[in.Finding.ID] = &in
			continue
		}
		if current := l.live[in.Finding.ID]; current != nil && current.ID == in.ID {
			delete(l.live, in.Finding.ID)
		}
		if in.Thread != "" {
			l.ended[in.Thread] = append(l.ended[in.Thread], &in)
		}
	}
	for _, thread := range c.Threads {
		l.threads[thread.ID] = thread
		if thread.Closed {
			delete(l.threads, thread.ID)
			delete(l.ended, thread.ID)
		}
	}
}
