package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// evidence is all that a run is judged by.
type evidence struct {
	major    int
	episodes []*episode
	messages transcript
	// readings are of the last process, one after each episode and one at the end.
	readings []reading
	// left is what the servers had of the daemon after it had stopped, or nil if it never did.
	left *footprint
	// broken is why the run has ended early.
	broken error
}

// check is one line of the verdict. It has passed if it has no failures.
type check struct {
	summary  string
	failures []string
}

func (c *check) fail(format string, args ...any) {
	c.failures = append(c.failures, fmt.Sprintf(format, args...))
}

// judge prints the verdict, and reports whether the daemon has passed.
func judge(ev evidence, out io.Writer) bool {
	checks := []check{ev.checkCourse(), ev.checkDrifts(), ev.checkHarmless(), ev.checkMessages(), ev.checkEndings(), ev.checkLeft()}
	for _, g := range gauges {
		checks = append(checks, ev.checkFlat(g))
	}
	passed := true
	for _, c := range checks {
		mark := "ok"
		if len(c.failures) > 0 {
			mark, passed = "FAIL", false
		}
		_, _ = fmt.Fprintf(out, "%-5s%s\n", mark, strings.Join(append([]string{c.summary}, c.failures...), "\n       "))
	}
	return passed
}

func (ev evidence) checkCourse() check {
	c := check{summary: fmt.Sprintf("episodes played: %d", len(ev.episodes))}
	if ev.broken != nil {
		c.fail("%v", ev.broken)
	}
	return c
}

// injected returns the tables on which harmful DDL has run, or harmless.
func (ev evidence) injected(harmful bool) map[string]*injection {
	tables := map[string]*injection{}
	for _, e := range ev.episodes {
		for _, in := range e.injections {
			if in.done && in.harmful() == harmful {
				tables[in.table] = in
			}
		}
	}
	return tables
}

func (ev evidence) checkDrifts() (c check) {
	for _, e := range ev.episodes {
		for _, in := range ev.messages.missed(e) {
			c.fail("%s: no %s alert for %s", e, in.rule, in)
		}
	}
	all := len(ev.injected(true))
	c.summary = fmt.Sprintf("harmful DDL alerted: %d of %d", all-len(c.failures), all)
	return c
}

func (ev evidence) checkHarmless() (c check) {
	harmless, alerted := ev.injected(false), map[string]bool{}
	for _, m := range ev.messages {
		for _, i := range m.items {
			if in := harmless[i.table]; in != nil && !m.ending {
				alerted[i.table] = true
				c.fail("%s alerted for %s: %s", i.rule, in, m.headline)
			}
		}
	}
	c.summary = fmt.Sprintf("harmless DDL alerted: %d of %d", len(alerted), len(harmless))
	return c
}

// checkMessages wants a reason for each item of each message.
func (ev evidence) checkMessages() (c check) {
	reasons := map[string]int{}
	for at, m := range ev.messages {
		var reason string
		for _, i := range m.items {
			if reason = ev.reason(at, i); reason == "" {
				break
			}
		}
		if reason == "" {
			c.fail("message %d, in %v, %v: %s", at+1, m.episode, m.items, m.headline)
		} else {
			reasons[reason]++
		}
	}
	c.summary = fmt.Sprintf("messages accounted for: %d of %d", len(ev.messages)-len(c.failures), len(ev.messages))
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		c.summary += fmt.Sprintf("\n     %4d %s", reasons[reason], reason)
	}
	return c
}

// reason says why the message at that place may name the item, or is empty.
func (ev evidence) reason(at int, i item) string {
	m := ev.messages[at]
	switch {
	case m.ending && slices.ContainsFunc(ev.messages[:at], func(earlier message) bool { return !earlier.ending && slices.Contains(earlier.items, i) }):
		return "endings of earlier alerts"
	case m.ending, m.episode == nil:
	case i.table == "" && slices.Contains(m.episode.excusesOn(ev.major), i.rule):
		return fmt.Sprintf("%s, for the fault %s", i.rule, m.episode.name)
	case slices.ContainsFunc(m.episode.injections, func(in *injection) bool { return in.done && i == item{in.table, in.rule} }):
		return "alerts of harmful DDL, predicted or reproduced"
	}
	return ""
}

func (ev evidence) checkEndings() (c check) {
	for _, i := range ev.messages.standing() {
		c.fail("%s", i)
	}
	c.summary = fmt.Sprintf("alerts with no ending: %d", len(c.failures))
	return c
}

func (ev evidence) checkLeft() check {
	if ev.left == nil {
		return check{"left on the servers: unknown", []string{"the daemon was not stopped in good order"}}
	}
	c := check{summary: "left on the servers: " + ev.left.String()}
	if *ev.left != (footprint{}) {
		c.fail("the daemon has stopped, so there should be none")
	}
	return c
}

func (ev evidence) checkFlat(g gauge) check {
	if len(ev.readings) < 2 {
		return check{g.name + ": unknown", []string{"it takes two readings of one process"}}
	}
	early, late := g.levels(ev.readings)
	c := check{summary: fmt.Sprintf("%s: %.0f, then %.0f (at most %.0f)", g.name, early, late, g.limit(early))}
	if late > g.limit(early) {
		c.fail("it has grown over %d readings of one process", len(ev.readings))
	}
	return c
}
