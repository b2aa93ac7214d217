package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/slackmock"
)

// item is a finding that a message names. Its table is empty if it is about the whole link.
type item struct{ table, rule string }

func (i item) String() string {
	if i.table == "" {
		return i.rule
	}
	return i.rule + " on " + i.table
}

// message is what a person reads in Slack.
type message struct {
	headline string
	// ending says that its findings are gone. Any other message asks for attention.
	ending bool
	items  []item
	// episode is the one during which it came, or nil before the first.
	episode *episode
}

var (
	endingLabel = regexp.MustCompile(`^\S+ (Repaired, not yet proven|Partly closed|Verified|Resolved): `)
	// An item is one or more lines with objects, and a last line with their rule.
	objectLine = regexp.MustCompile(`^(?:[A-Z]+ )?public\.(\w+)\S*$`)
	ruleLine   = regexp.MustCompile(`^([a-z]+(?:-[a-z]+)*)(?: · (?:predicted|reproduced))?(?: · [0-9a-f]{12})?$`)
)

func readMessage(post slackmock.Post) message {
	m := message{headline: post.Fallback, ending: endingLabel.MatchString(post.Fallback)}
	var tables []string
	for line := range strings.SplitSeq(post.Text, "\n") {
		if object := objectLine.FindStringSubmatch(line); object != nil {
			tables = append(tables, object[1])
		} else if rule := ruleLine.FindStringSubmatch(line); rule != nil && (tables != nil || line != rule[1]) {
			// A lone word with no table before it is the name of the link or of a side.
			if tables == nil {
				tables = []string{""}
			}
			for _, table := range tables {
				m.items = append(m.items, item{table, rule[1]})
			}
			tables = nil
		}
	}
	return m
}

// transcript is all that Slack has got, oldest first.
type transcript []message

func (t transcript) alerted(e *episode, about item) bool {
	return slices.ContainsFunc(t, func(m message) bool { return !m.ending && m.episode == e && slices.Contains(m.items, about) })
}

// missed returns the harmful DDL that has run in the episode, and has not alerted by its rule.
func (t transcript) missed(e *episode) []*injection {
	return slices.DeleteFunc(slices.Clone(e.injections), func(in *injection) bool {
		return !in.done || !in.harmful() || t.alerted(e, item{in.table, in.rule})
	})
}

// standing returns what has alerted, and has had no ending since.
func (t transcript) standing() []item {
	var items []item
	for _, m := range t {
		items = slices.DeleteFunc(items, func(i item) bool { return slices.Contains(m.items, i) })
		if !m.ending {
			items = append(items, m.items...)
		}
	}
	return slices.DeleteFunc(items, func(i item) bool { return i.rule == lostChanges })
}
