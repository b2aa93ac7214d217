package incident

import (
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/notify"
)

// Standing returns the messages that tell a new notifier what the others have
// been told and still stands: each thread's alert, and each link's digest.
func (l *Ledger) Standing(view View, now time.Time) Change {
	r := l.newRound(view, nil, Policy{}, now)
	told := slices.DeleteFunc(slices.Collect(maps.Values(l.live)), func(in *Incident) bool { return in.muted() || in.Told == Severity{} })
	var digested []*Incident
	for _, group := range gather(told, threadOf) {
		if id := group[0].Thread; id != "" {
			r.send(id, r.trouble(notify.Alert, group))
		} else {
			digested = group
		}
	}
	for _, group := range gather(digested, audienceOf) {
		r.send("", r.digest(group))
	}
	return r.result()
}

// sayDropped tells once that a link's subscription is gone, and its rows with it.
func (r *round) sayDropped(link string) {
	r.change.Messages = append(r.change.Messages, Message{Message: notify.Message{
		ID: newID(r.now, r.ledger.pair, link, "dropped"), Kind: notify.Alert, Link: link, Route: r.view.Route, Now: r.now,
		Headline: link + " was dropped or renamed on the subscriber, and is no longer watched",
		Hint:     "If that was meant, there is nothing to do. No reminder follows.",
	}})
}
