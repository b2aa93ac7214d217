package twin

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/sandbox"
)

// Dump is the output of pg_dump --schema-only.
type Dump struct{ Name, Text string }

var (
	dumpedFrom     = regexp.MustCompile(`(?m)^-- Dumped from database version (\d+)`)
	dumpEncoding   = regexp.MustCompile(`(?m)^SET client_encoding = '(\w+)';`)
	anyName        = regexp.MustCompile(namePattern)
	nameList       = namePattern + `(?:\s*,\s*` + namePattern + `)*`
	subscriptionOf = regexp.MustCompile(`(?is)'\s+PUBLICATION\s+(` + nameList + `)\s*(?:WITH\s*\((.*)\))?$`)
	optionPair     = regexp.MustCompile(`(\w+)\s*=\s*'?(\w+)`)
)

// FromDumps makes a blueprint of two dumps. Its links are the subscriber's
// subscriptions, or else one that reads the named publications, or all there are.
func FromDumps(publisher, subscriber Dump, subscription string, publications []string) (Blueprint, error) {
	b := Blueprint{Pair: publisher.Name + " → " + subscriber.Name, Subscription: subscription, Publications: publications}
	var r remarks
	sent, err := b.Publisher.readDump(diff.Publisher, publisher, &r)
	if err != nil {
		return Blueprint{}, err
	}
	received, err := b.Subscriber.readDump(diff.Subscriber, subscriber, &r)
	if err != nil {
		return Blueprint{}, err
	}
	var offered []string
	for _, s := range sent {
		if s.Begins("CREATE PUBLICATION") {
			offered = append(offered, nameAfter(s, "PUBLICATION"))
		}
	}
	var others []string
	for _, s := range received {
		link, ok := linkOf(s)
		switch {
		case !ok:
		case link.Name == subscription, subscription == "" && overlap(link.Publications, offered):
			b.Links = append(b.Links, link)
		default:
			others = append(others, link.Name)
		}
	}
	if len(b.Links) == 0 {
		link := Link{Name: subscription, Owner: sandbox.Superuser, Publications: publications, Fresh: true}
		switch {
		case len(publications) > 0:
		case len(others) > 0 && subscription != "":
			return Blueprint{}, fmt.Errorf("%s has no subscription %s, only %s", subscriber.Name, ident.Quote(subscription), ident.List(others))
		case len(offered) == 0:
			return Blueprint{}, fmt.Errorf("%s has no publication: is it the publisher's dump, and taken without --no-publications or --schema?", publisher.Name)
		default:
			link.Publications = offered
			r.note("%s has no subscription to this publisher, so the twin subscribes to all publications: %s.", subscriber.Name, ident.List(offered))
		}
		if link.Name == "" {
			link.Name = diff.Link{Pair: diff.Pair{Publications: link.Publications}}.Title()
		}
		b.Links = []Link{link}
	}
	for _, link := range b.Links {
		r.doubt(diff.Object{Name: link.Name}, "Use a file of snapshot --bundle, or the servers themselves.",
			"A dump does not show which tables are subscribed, the roles' rights, the time zone or the slot. "+
				"The twin takes every published table as subscribed, by a superuser, with a sound slot.")
	}
	b.Notes, b.Doubts = r.notes, r.doubts
	return b, nil
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// readDump fills in the site, and returns all the dump's statements.
func (s *Site) readDump(side diff.Side, dump Dump, r *remarks) ([]migration.Statement, error) {
	statements, err := migration.ReadDump(dump.Name, dump.Text)
	if err != nil {
		return nil, err
	}
	*s = Site{
		Database: Database{Name: string(side), Owner: sandbox.Superuser, Encoding: "UTF8", Collate: "C", Ctype: "C"},
		Founder:  sandbox.Superuser, Roles: []Role{{Name: sandbox.Superuser, Superuser: true}},
		Schema: texts(sift(side, statements, r)),
	}
	if match := dumpedFrom.FindStringSubmatch(dump.Text); match != nil {
		s.Major, _ = strconv.Atoi(match[1])
	} else if len(s.Schema) == 0 {
		return nil, fmt.Errorf("%s makes no object: it is not the output of pg_dump --schema-only", dump.Name)
	}
	if match := dumpEncoding.FindStringSubmatch(dump.Text); match != nil {
		s.Database.Encoding = match[1]
	}
	for _, statement := range statements {
		if statement.Begins("CREATE DATABASE") {
			s.Database.Name = nameAfter(statement, "DATABASE")
		}
	}
	return statements, nil
}

// linkOf reads a CREATE SUBSCRIPTION, all but its connection string.
func linkOf(s migration.Statement) (Link, bool) {
	if !s.Begins("CREATE SUBSCRIPTION") {
		return Link{}, false
	}
	match := subscriptionOf.FindStringSubmatch(s.SQL)
	if match == nil {
		return Link{}, false
	}
	link := Link{Name: nameAfter(s, "SUBSCRIPTION"), Owner: sandbox.Superuser, Fresh: true}
	for _, name := range anyName.FindAllString(match[1], -1) {
		link.Publications = append(link.Publications, unquote(name))
	}
	flags := map[string]*bool{"binary": &link.Binary, "run_as_owner": &link.RunAsOwner, "two_phase": &link.TwoPhase, "origin": &link.LocalOnly}
	for _, option := range optionPair.FindAllStringSubmatch(strings.ToLower(match[2]), -1) {
		if flag := flags[option[1]]; flag != nil {
			*flag = slices.Contains([]string{"true", "on", "none"}, option[2])
		}
	}
	return link, true
}
