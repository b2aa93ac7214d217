package incident

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

const link = "orders_sub"

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

type testingT interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

// daemon plays the daemon and its store. At every step it checks that a restart
// just before would decide the same, and that the step does not repeat.
type daemon struct {
	t      testingT
	now    time.Time
	view   View
	acks   Acks
	policy Policy
	ledger *Ledger

	sighted   []string
	threads   map[ThreadID]Thread
	incidents map[ID]Incident
	events    []Event
}

func newDaemon(t testingT, policy Policy) *daemon {
	return &daemon{
		t: t, now: start, policy: policy, acks: Acks{}, ledger: NewLedger("shop", nil, nil, nil),
		view:    View{Links: map[string]Link{link: {Route: "db1/shop → db2/shop"}}},
		threads: map[ThreadID]Thread{}, incidents: map[ID]Incident{},
	}
}

// watching returns a daemon that has seen its link clean.
func watching(t testingT, policy Policy) *daemon {
	d := newDaemon(t, policy)
	d.expect(d.check())
	return d
}

func (d *daemon) check(findings ...diff.Finding) []Message {
	d.t.Helper()
	d.view.Findings = findings
	return d.after(time.Second)
}

func (d *daemon) after(wait time.Duration) []Message {
	d.t.Helper()
	d.now = d.now.Add(wait)
	change := d.ledger.Next(d.view, d.acks, d.policy, d.now)
	if delta := cmp.Diff(change, d.restarted().Next(d.view, d.acks, d.policy, d.now)); delta != "" {
		d.t.Fatalf("a restart changes the decision:\n%s", delta)
	}
	d.store(change)
	if again := d.ledger.Next(d.view, d.acks, d.policy, d.now); !again.Empty() {
		d.t.Fatalf("the same input changes something again: %+v", again)
	}
	for _, ack := range change.Voided {
		delete(d.acks, ack.Finding)
	}
	return change.Messages
}

func (d *daemon) store(c Change) {
	d.ledger.Apply(c)
	d.sighted = slices.DeleteFunc(append(d.sighted, c.Sighted...), func(l string) bool { return slices.Contains(c.Left, l) })
	d.events = append(d.events, c.Events...)
	for _, thread := range c.Threads {
		d.threads[thread.ID] = thread
	}
	for _, in := range c.Forgotten {
		delete(d.incidents, in.ID)
	}
	for _, in := range c.Incidents {
		var stored Incident
		text, err := json.Marshal(in)
		if err == nil {
			err = json.Unmarshal(text, &stored)
		}
		if err != nil {
			d.t.Fatal(err)
		}
		d.incidents[in.ID] = stored
	}
}

func (d *daemon) restarted() *Ledger {
	var threads []Thread
	var incidents []Incident
	for _, thread := range d.threads {
		if !thread.Closed {
			threads = append(threads, thread)
		}
	}
	for _, in := range d.incidents {
		if in.Ended.IsZero() || !in.State.Final() || in.Thread != "" && !d.threads[in.Thread].Closed {
			incidents = append(incidents, in)
		}
	}
	return NewLedger("shop", d.sighted, threads, incidents)
}

func (d *daemon) ack(f diff.Finding, lasts time.Duration) {
	d.acks[f.ID] = NewAck(f, "known", "dba", d.now, d.now.Add(lasts))
}

// expect takes each message as its kind and number of findings: "alert 2".
func (d *daemon) expect(messages []Message, want ...string) []Message {
	d.t.Helper()
	var got []string
	for _, m := range messages {
		got = append(got, fmt.Sprint(m.Kind, " ", len(m.Items)))
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("got messages %q, want %q", got, want)
	}
	return messages
}

func (d *daemon) oneThread(messages ...[]Message) {
	d.t.Helper()
	for _, m := range slices.Concat(messages...) {
		if m.Thread == "" || m.Thread != messages[0][0].Thread {
			d.t.Fatalf("%q is in thread %q, want %q", m.Headline, m.Thread, messages[0][0].Thread)
		}
	}
}

func (d *daemon) headline(messages []Message, want string) {
	d.t.Helper()
	if len(messages) == 0 || messages[0].Headline != want {
		d.t.Fatalf("got %+v, want the headline %q", messages, want)
	}
}

func finding(rule diff.RuleName, object string, impact diff.Impact, when diff.When) diff.Finding {
	f := diff.Finding{Link: link, Rule: rule, Impact: impact, Status: diff.Predicted, When: when, Message: "About " + object + "."}
	f.ID, f.Cause = diff.ID(string(rule)+":"+object), string(rule)+" "+object
	if parts := strings.Split(object+".", "."); len(parts) == 2 {
		f.Object.Name = object
	} else {
		f.Object = diff.Object{Schema: parts[0], Name: parts[1], Column: parts[2]}
	}
	return f
}

func halting(object string) diff.Finding {
	return finding("missing-column", object, diff.Halts, diff.AnyWrite)
}

func narrow(object string) diff.Finding {
	return finding("type-narrower", object, diff.Halts, diff.SomeValues)
}

func open(rule diff.RuleName, object string) diff.Finding {
	return finding(rule, object, diff.Open, "")
}

func reproduced(f diff.Finding) diff.Finding {
	f.Status = diff.Reproduced
	return f
}

func withCause(cause string, f diff.Finding) diff.Finding {
	f.Cause = cause
	return f
}

func many(n int, build func(object string) diff.Finding) []diff.Finding {
	findings := make([]diff.Finding, n)
	for i := range findings {
		findings[i] = build(fmt.Sprintf("public.t%05d", i))
	}
	return findings
}

func fact(label, value string) notify.Fact { return notify.Fact{Label: label, Value: value} }

func (d *daemon) expectInAnyOrder(messages []Message, want ...string) {
	d.t.Helper()
	slices.SortFunc(messages, func(a, b Message) int { return strings.Compare(string(a.Kind), string(b.Kind)) })
	d.expect(messages, want...)
}

// amend is a command that changes the incidents of a finding, or of all if it
// has no ID. The daemon then reads its ledger anew.
func (d *daemon) amend(f diff.Finding, change func(*Incident) ([]Event, error)) {
	for _, in := range d.incidents {
		if f.ID != "" && in.Finding.ID != f.ID {
			continue
		}
		if events, err := change(&in); err == nil {
			d.store(Change{Incidents: []Incident{in}, Events: events})
		}
	}
	d.ledger = d.restarted()
}

func (d *daemon) prove(f diff.Finding, p Proof) []Message {
	d.t.Helper()
	p.At = d.now
	d.amend(f, func(in *Incident) ([]Event, error) { return in.Prove(p), nil })
	return d.after(time.Second)
}

func (d *daemon) contain(f diff.Finding) []Message {
	d.t.Helper()
	d.amend(f, func(in *Incident) ([]Event, error) {
		return in.Contain(Containment{d.now, "dba", "paused the rollout"})
	})
	return d.after(time.Second)
}

func (d *daemon) close(f diff.Finding, how How) []Message {
	d.t.Helper()
	d.amend(f, func(in *Incident) ([]Event, error) {
		return in.Close(Closure{how, d.now, "dba", "the table is retired"})
	})
	return d.after(time.Second)
}

// note is a command that has made a check of its own.
func (d *daemon) note(watched bool, findings ...diff.Finding) {
	d.t.Helper()
	d.now = d.now.Add(time.Second)
	view := d.view
	view.Findings = findings
	change := d.restarted().Note(view, watched, d.now)
	d.expect(change.Messages)
	d.store(change)
	if again := d.restarted().Note(view, watched, d.now); !again.Empty() {
		d.t.Fatalf("the same command changes something again: %+v", again)
	}
}

// states checks the states of all incidents, oldest first.
func (d *daemon) states(want ...State) {
	d.t.Helper()
	var got []State
	for _, in := range slices.SortedFunc(maps.Values(d.incidents), func(a, b Incident) int { return a.Since.Compare(b.Since) }) {
		got = append(got, in.State)
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("got the states %q, want %q", got, want)
	}
}
