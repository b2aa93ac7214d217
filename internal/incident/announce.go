package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

const (
	// maxSeparate is how many causes may alert at once on a link, each in its own
	// thread. Any more share one.
	maxSeparate = 3
	// lockPatience is how long a table may be locked before that is news.
	lockPatience = 10 * time.Minute
)

var never time.Time

// untold reports whether the incident has news, due or not.
func untold(in *Incident) bool { return !in.Pending.IsZero() && !in.muted() }

func (r *round) due(in *Incident) bool {
	if !untold(in) {
		return false
	}
	wait := r.policy.Grace
	switch f := &in.Finding; {
	case in.Blind || severity(f).reproduced():
		return true
	case passing(f):
		wait = max(wait, lockPatience)
	}
	return r.now.Sub(in.Pending) >= wait
}

// announce sends the alerts and digests that are due.
func (r *round) announce() {
	var quiet []*Incident
	alerting := map[cause]bool{}
	for _, in := range r.reported {
		switch {
		case !r.due(in):
		case in.Baseline && in.Thread == "" && in.Told == Severity{} && mild(&in.Finding):
			quiet = append(quiet, in)
		default:
			alerting[causeOf(in)] = true
		}
	}
	if len(alerting) > 0 {
		r.alert(alerting)
	}
	quiet = slices.DeleteFunc(quiet, func(in *Incident) bool { return alerting[causeOf(in)] })
	for _, group := range gather(quiet, audienceOf) {
		for _, in := range group {
			r.tell(in, Digested)
		}
		r.send("", r.digest(group))
	}
}

// alert tells of the causes, each with all its findings, also those that would
// not be due alone.
func (r *round) alert(causes map[cause]bool) {
	threads := r.threadsByCause()
	var continued, fresh []*Incident
	for _, in := range r.reported {
		key := causeOf(in)
		if !causes[key] || in.muted() || !untold(in) && in.Thread == "" || passing(&in.Finding) && !r.due(in) {
			continue
		}
		if in = r.edit(in); in.Thread == "" {
			in.Thread = threads[key]
		}
		if in.Thread == "" {
			fresh = append(fresh, in)
		} else {
			continued = append(continued, in)
		}
	}
	groups := slices.DeleteFunc(gather(continued, threadOf), func(group []*Incident) bool { return !slices.ContainsFunc(group, untold) })
	for _, ofLink := range gather(fresh, audienceOf) {
		started := gather(ofLink, causeOf)
		if len(started) > maxSeparate {
			started = [][]*Incident{ofLink}
		}
		for _, group := range started {
			id := ThreadID(newID(r.now, "thread", string(group[0].ID)))
			for _, in := range group {
				in.Thread = id
			}
		}
		groups = append(groups, started...)
	}
	slices.SortFunc(groups, func(a, b []*Incident) int { return order(a[0], b[0]) })
	for _, group := range groups {
		for _, in := range group {
			if untold(in) {
				r.tell(in, Alerted)
			}
		}
		r.speak(group, notify.Alert)
	}
}

// threadsByCause finds the thread that a cause already has, also through
// findings that have ended.
func (r *round) threadsByCause() map[cause]ThreadID {
	threads := map[cause]ThreadID{}
	for in := range r.all() {
		if key := causeOf(in); r.open(in.Thread) {
			threads[key] = max(threads[key], in.Thread)
		}
	}
	return threads
}

func (r *round) tell(in *Incident, kind EventKind) {
	in = r.edit(in)
	in.Told, in.Pending = severity(&in.Finding).join(in.Told), never
	in.Heard.State = ""
	r.event(in, kind, "")
}

// remind repeats what still stands in each thread that has been silent too long.
func (r *round) remind() {
	overdue := map[ThreadID]bool{}
	for id, thread := range r.ledger.threads {
		if _, spoken := r.threads[id]; !spoken && r.policy.Remind > 0 && r.now.Sub(thread.ToldAt) >= r.policy.Remind {
			overdue[id] = true
		}
	}
	if len(overdue) == 0 {
		return
	}
	var standing []*Incident
	for _, in := range r.reported {
		if overdue[in.Thread] && !r.current(in).muted() {
			standing = append(standing, r.current(in))
		}
	}
	for _, group := range gather(standing, threadOf) {
		r.speak(group, notify.Reminder)
	}
}

// speak sends a message about incidents that share a thread.
func (r *round) speak(group []*Incident, kind notify.Kind) {
	r.say(group[0].Thread, r.trouble(kind, group))
}

func (r *round) say(id ThreadID, m notify.Message) {
	r.threads[id] = Thread{ID: id, Link: m.Link, ToldAt: r.now}
	r.send(id, m)
}

func (r *round) send(thread ThreadID, m notify.Message) {
	m.ID = newID(r.now, r.ledger.pair, m.Link, string(thread), string(m.Kind), m.Headline, m.Items[0].ID)
	r.change.Messages = append(r.change.Messages, Message{m, thread})
}

func order(a, b *Incident) int {
	return cmp.Or(diff.Order(a.Finding, b.Finding), a.Since.Compare(b.Since))
}

func linkOf(in *Incident) string     { return in.Finding.Link }
func threadOf(in *Incident) ThreadID { return in.Thread }

// gather sorts incidents worst first, and groups those with the same key.
func gather[K comparable](incidents []*Incident, key func(*Incident) K) [][]*Incident {
	slices.SortFunc(incidents, order)
	var groups [][]*Incident
	at := map[K]int{}
	for _, in := range incidents {
		i, ok := at[key(in)]
		if !ok {
			i = len(groups)
			at[key(in)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], in)
	}
	return groups
}
