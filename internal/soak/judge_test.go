package main

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/notify"
)

// sent returns a message as it arrives through the real notifier.
func sent(t *testing.T, kind notify.Kind, items ...item) message {
	t.Helper()
	slack, err := slackmock.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer slack.Close()
	notifier, err := notify.NewSlackWebhook(slack.WebhookURL())
	if err != nil {
		t.Fatal(err)
	}
	m := notify.Message{Kind: kind, Link: subscription, Headline: "a headline", Steps: []notify.Step{{SQL: "ALTER TABLE public.other ADD extra text;"}}}
	for _, i := range items {
		object := "subscriber"
		if i.table != "" {
			object = "public." + i.table + ".extra"
		}
		m.Items = append(m.Items, notify.Item{ID: "3f9c2a71b0de", Object: object, Rule: i.rule, Impact: "halts", Status: "predicted", Consequence: "It stops."})
	}
	if _, err := notifier.Send(t.Context(), m, ""); err != nil {
		t.Fatal(err)
	}
	return readMessage(slack.Posts()[0])
}

func TestMessagesAreReadAsTheyAreSent(t *testing.T) {
	grouped := []item{{"a", "missing-column"}, {"b", "missing-column"}, {"c", "missing-column"}, {"d", "missing-column"}, {"e", "narrower-type"}, {"", unreachable}}
	for kind, ending := range map[notify.Kind]bool{
		notify.Alert: false, notify.Reminder: false, notify.Digest: false, notify.Question: false,
		notify.Repaired: true, notify.Progress: true, notify.Verified: true, notify.Resolved: true,
	} {
		for _, items := range [][]item{grouped, grouped[3:]} {
			if m := sent(t, kind, items...); m.ending != ending || !slices.Equal(m.items, items) {
				t.Errorf("%s of %v was read as %+v", kind, items, m)
			}
		}
	}
}

func TestJudge(t *testing.T) {
	drift, calm, outage := item{"harmful_1", "missing-column"}, item{"harmless_1", "narrower-type"}, item{rule: unreachable}
	// sound is a run that passes.
	sound := func() evidence {
		e := &episode{fault: &fault{name: "cut", excuses: []string{unreachable}}, number: 1, injections: []*injection{
			{ddl: harmful[0], table: drift.table, phase: during, done: true},
			{ddl: harmless[0], table: calm.table, phase: during, done: true},
		}}
		ev := evidence{major: 18, episodes: []*episode{e}, left: &footprint{}}
		for _, ending := range []bool{false, true} {
			ev.messages = append(ev.messages, message{ending: ending, items: []item{outage}, episode: e}, message{ending: ending, items: []item{drift}, episode: e})
		}
		for range 9 {
			r := reading{}
			for _, g := range gauges {
				r[g.name] = 30
			}
			ev.readings = append(ev.readings, r)
		}
		return ev
	}
	alert := func(items ...item) func(*evidence) {
		return func(ev *evidence) { ev.messages = append(ev.messages, message{items: items, episode: ev.episodes[0]}) }
	}
	grow := func(name string, each float64) func(*evidence) {
		return func(ev *evidence) {
			for i, r := range ev.readings {
				r[name] += float64(i) * each
			}
		}
	}
	for name, c := range map[string]struct {
		spoil func(*evidence)
		want  string
	}{
		"a sound run":              {func(*evidence) {}, ""},
		"a busy moment":            {func(ev *evidence) { ev.readings[8]["goroutines"] = 90 }, ""},
		"a missed alert":           {func(ev *evidence) { ev.messages = slices.Delete(ev.messages, 1, 2) }, "FAIL harmful DDL alerted: 0 of 1"},
		"an alert by another rule": {func(ev *evidence) { ev.messages[1].items = []item{{drift.table, "unexplained-halt"}} }, "FAIL harmful DDL alerted: 0 of 1"},
		"a false alert":            {alert(calm), "FAIL harmless DDL alerted: 1 of 1"},
		"one beside a true alert":  {alert(drift, item{"traffic", "rows-differ"}), "FAIL messages accounted for: 4 of 5"},
		"an unreadable message":    {alert(), "FAIL messages accounted for: 4 of 5"},
		"an outage with no excuse": {func(ev *evidence) { ev.episodes[0].excuses = nil }, "FAIL messages accounted for: 3 of 4"},
		"no ending":                {func(ev *evidence) { ev.messages = ev.messages[:3] }, "FAIL alerts with no ending: 1"},
		"a slot":                   {func(ev *evidence) { ev.left.slots = 1 }, "FAIL left on the servers: 1 slots"},
		"a goroutine a fault":      {grow("goroutines", 1), "FAIL goroutines: 30, then 36"},
		"a growing heap":           {grow("heap goal, MiB", 2), "FAIL heap goal, MiB: 30, then 42"},
		"growing memory":           {grow("resident, MiB", 3), "FAIL resident, MiB: 30, then 48"},
		"no readings":              {func(ev *evidence) { ev.readings = nil }, "FAIL goroutines: unknown"},
		"an early end":             {func(ev *evidence) { ev.broken = errors.New("it has crashed") }, "it has crashed"},
	} {
		t.Run(name, func(t *testing.T) {
			ev := sound()
			c.spoil(&ev)
			var out strings.Builder
			if passed := judge(ev, &out); passed != (c.want == "") || !strings.Contains(out.String(), c.want) {
				t.Errorf("passed: %t; want %q in\n%s", passed, c.want, &out)
			}
		})
	}
}

func TestPlanFollowsItsSeedAndKillsFirst(t *testing.T) {
	draw := func(seed string) []*episode {
		opts, err := parseFlags([]string{"-rounds", "3", "-faults", "restart,kill", "-seed", seed}, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		return plan(opts, true)
	}
	episodes := draw("7")
	if len(episodes) != 6 || !reflect.DeepEqual(episodes, draw("7")) || reflect.DeepEqual(episodes, draw("8")) {
		t.Errorf("%v does not follow from its seed", episodes)
	}
	for i, e := range episodes {
		if e.endsProcess != (i < 3) {
			t.Errorf("%s is out of place", e)
		}
	}
}
