package logic

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// letters says what a locale takes for a letter, and for its other case.
type letters uint8

const (
	unicodeLetters letters = iota
	asciiLetters
	turkishLetters // i and I are no pair
)

// collation is what we know of how text is ordered.
type collation struct {
	name string
	// strength says which of two collations wins: the default has 0, a column's
	// has 1 and that of a COLLATE clause 2.
	strength int
	bytewise bool
	// english collations order strings of a-z and 0-9 as their bytes.
	english bool
	// loose collations call some strings equal whose bytes differ.
	loose   bool
	letters letters
}

var (
	bytewiseLocale = regexp.MustCompile(`^(c|posix|c\.utf8|ucs_basic|pg_c_utf8|pg_unicode_fast)$`)
	englishLocale  = regexp.MustCompile(`^((en([_-][a-z]{2})?|und)(\.utf8|-x-icu)?|unicode)$`)
	turkishLocale  = regexp.MustCompile(`^(tr|az|turkish)([_.-]|$)`)
	plainText      = regexp.MustCompile(`^[a-z0-9]*$`)
)

// collation resolves a collation's name. The zero name is the database's default.
func (s side) collation(name catalog.Name) collation {
	c := collation{name: s.snapshot.Server.Collation}
	locale := c.name[strings.IndexAny(c.name, " :")+1:] // after the provider
	if !name.IsZero() && name != (catalog.Name{Schema: "pg_catalog", Name: "default"}) {
		c = collation{name: name.String(), strength: 1}
		c.loose = slices.Contains(s.snapshot.Collations, catalog.Collation{Name: name, Nondeterministic: true})
		if locale = name.Name; name.Schema != "pg_catalog" {
			return c // a user's name says nothing of the locale
		}
	}
	spelling := strings.NewReplacer("utf-8", "utf8")
	c.name, locale = spelling.Replace(strings.ToLower(c.name)), spelling.Replace(strings.ToLower(locale))
	c.bytewise, c.english = bytewiseLocale.MatchString(locale), englishLocale.MatchString(locale)
	switch {
	case locale == "c" || locale == "posix" || locale == "ucs_basic":
		c.letters = asciiLetters
	case turkishLocale.MatchString(locale):
		c.letters = turkishLetters
	}
	return c
}

// strongest returns the collation under which a function of the terms works.
func (r *resolver) strongest(terms ...*term) collation {
	c := r.text.collation
	for _, t := range terms {
		if t.typ.class == texts && t.typ.collation.strength > c.strength {
			c = t.typ.collation
		}
	}
	return c
}

// sortKey returns a term whose order by [compare] is that of a text.
func (r *resolver) sortKey(t *term, c collation) *term {
	if c.bytewise && !c.loose {
		return t
	}
	return r.call(&function{name: "sort key in " + c.name, about: "the order of text in collation " + c.name, eval: func(a []value) value {
		if !c.loose && (a[0].str == "" || c.english && plainText.MatchString(a[0].str)) {
			return a[0]
		}
		return value{}
	}}, typ{class: texts}, t)
}
