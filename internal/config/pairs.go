package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/spelling"
)

// maxPatterns counts a top-level pattern once for every link.
const maxPatterns = 200_000

func (l *loader) pairs(file, env, flag layer, selected []string) []Pair {
	links := l.choose(file.links, selected)
	given := last(env.publisher, env.subscriber, flag.publisher, flag.subscriber)
	switch {
	case len(links) == 0 && given.isSet(),
		len(selected) == 0 && flag.publisher.isSet() && flag.subscriber.isSet():
		links = []link{{}}
	case len(links) > 1 && given.isSet():
		// Letting it win would leave the file's links unwatched without a word.
		l.fail(given.origin(), fmt.Errorf("this names one database, but there are %d links; leave this out, or choose its link with --link", len(links)))
	case len(file.links) > 1 && len(links) == 1:
		l.sameDatabase(links[0], links[0].publisher, env.publisher, flag.publisher)
		l.sameDatabase(links[0], links[0].subscriber, env.subscriber, flag.subscriber)
	}
	var pairs []Pair
	for _, k := range links {
		if l.err != nil {
			return nil
		}
		p := Pair{
			Name:         k.name.text,
			Publisher:    l.database(last(k.publisher, env.publisher, flag.publisher)),
			Subscriber:   l.database(last(k.subscriber, env.subscriber, flag.subscriber)),
			Subscription: parsed(l, parseName, "", k.subscription, flag.subscription),
			Filter:       l.filter(file.link, k, flag.link),
			Stream:       parsed(l, parseStream, StreamAuto, file.stream, k.stream, flag.stream),
			Registry:     l.optionalPath(last(file.registry, k.registry, env.registry, flag.registry)),
			Contracts:    l.paths(file.contracts, k.contracts, flag.contracts),
		}
		p.Runner = l.runner(p, file.runner, env.runner, flag.runner)
		if len(flag.publications) > 0 {
			k.publications = flag.publications
		}
		for _, s := range k.publications {
			p.Publications = append(p.Publications, parsed(l, parseName, "", s))
		}
		if p.Publisher.IsZero() && p.Subscriber.IsZero() {
			l.fail(k.name.origin, errors.New("this link has neither a publisher nor a subscriber"))
		}
		if p.Name == "" {
			p.Name = addressName(p.Publisher, p.Subscriber)
		}
		pairs = append(pairs, p)
	}
	return pairs
}

// sameDatabase refuses a variable that would lead a chosen link to another
// database: left over in a shell, it would have the wrong pair judged.
func (l *loader) sameDatabase(k link, own, variable, flag secret) {
	if !own.isSet() || !variable.isSet() || flag.isSet() {
		return
	}
	if has, given := l.database(own), l.database(variable); has.String() != given.String() {
		l.fail(variable.origin(), fmt.Errorf("this names %s, but the link %q has %s; unset the variable", given.Short(), k.name.text, has.Short()))
	}
}

func addressName(publisher, subscriber dsn.DSN) string {
	if publisher.IsZero() || subscriber.IsZero() {
		return publisher.String() + subscriber.String()
	}
	return publisher.String() + " → " + subscriber.String()
}

// choose checks the links' names, and returns those selected, or else all.
func (l *loader) choose(links []link, selected []string) []link {
	var names []string
	for _, k := range links {
		name := parsed(l, parseName, "", k.name)
		if i := slices.Index(names, name); i >= 0 {
			l.fail(k.name.origin, fmt.Errorf("%q is already used at %s", name, links[i].name.origin))
		}
		names = append(names, name)
	}
	for _, name := range selected {
		switch name = l.public(setting{text: name, origin: "--link"}); {
		case len(links) == 0:
			l.fail("--link", fmt.Errorf("there is no link %q, as no config file names any", name))
		case !slices.Contains(names, name):
			l.fail("--link", fmt.Errorf("there is no link %q; %s", name, spelling.Suggest(name, names)))
		}
	}
	return slices.DeleteFunc(slices.Clone(links), func(k link) bool {
		return len(selected) > 0 && !slices.Contains(selected, k.name.text)
	})
}

func parseName(text string) (string, error) {
	const maxName = 200
	switch {
	case len(text) > maxName:
		return "", fmt.Errorf("a name has at most %d bytes", maxName)
	case ident.Printable(text) != text:
		return "", fmt.Errorf("the name %q has a control character", text)
	}
	return text, nil
}

func (l *loader) database(s secret) dsn.DSN {
	text := l.reveal(s)
	if text == "" {
		return dsn.DSN{}
	}
	d, err := dsn.Parse(text)
	l.fail(s.origin(), err)
	return d
}

// filter takes the includes of the last level that has any, and the excludes of all.
func (l *loader) filter(levels ...link) pattern.Filter {
	texts := func(settings []setting) (list []string) {
		for _, s := range settings {
			if l.patterns++; l.patterns > maxPatterns {
				l.fail(s.origin, fmt.Errorf("the links have more than %d patterns in all", maxPatterns))
				return nil
			}
			list = append(list, parsed(l, pattern.Parse, pattern.Pattern{}, s).String())
		}
		return list
	}
	var include, exclude []string
	for _, level := range levels {
		if len(level.include) > 0 {
			include = texts(level.include)
		}
		exclude = append(exclude, texts(level.exclude)...)
	}
	f, err := pattern.NewFilter(include, exclude)
	l.fail("patterns", err)
	return f
}
