package logic

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// maxPattern bounds the bytes of a pattern that is evaluated.
const maxPattern = 4000

// pattern is a LIKE pattern or regular expression in Go's syntax. Where the
// locale decides what matches, sure matches less than PostgreSQL, and maybe more.
type pattern struct {
	key string
	// sure and maybe are nil for a pattern that is not understood.
	sure, maybe *regexp.Regexp
}

func (p *pattern) match(text string) value {
	if p.sure.MatchString(text) {
		return one
	} else if p.maybe == p.sure || !p.maybe.MatchString(text) {
		return zero
	}
	return value{}
}

// translator writes the two versions of a pattern.
type translator struct {
	sure, maybe strings.Builder
	rest        string
	fold        bool
	letters     letters
	failed      bool
}

func (t *translator) next() rune {
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest, t.failed = t.rest[size:], t.failed || size == 0
	return c
}

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) write(text string) {
	t.sure.WriteString(text)
	t.maybe.WriteString(text)
}

// class writes a choice among items, and those that the locale may add.
func (t *translator) class(items, doubtful string, negated bool) {
	if t.letters == asciiLetters {
		doubtful = ""
	}
	if negated {
		t.sure.WriteString("[^" + items + doubtful + "]")
		t.maybe.WriteString("[^" + items + "]")
	} else {
		t.sure.WriteString("[" + items + "]")
		t.maybe.WriteString("[" + items + doubtful + "]")
	}
}

// runes returns a range as items of a class, with its other case if that counts.
func (t *translator) runes(from, to rune) string {
	items := fmt.Appendf(nil, `\x{%x}-\x{%x}`, from, to)
	if t.fold {
		t.failed = t.failed || to >= utf8.RuneSelf || t.letters == turkishLetters
		for _, first := range "aA" {
			if lo, hi := max(from, first), min(to, first+25); lo <= hi {
				items = fmt.Appendf(items, "%c-%c", lo^0x20, hi^0x20)
			}
		}
	}
	return string(items)
}

func (t *translator) finish(source string) *pattern {
	p := &pattern{key: fmt.Sprint("unread ", source, t.fold, t.letters)}
	if t.failed || len(source) > maxPattern {
		return p
	}
	sure, err := regexp.Compile("(?s)" + t.sure.String())
	if err != nil {
		return p
	}
	p.key, p.sure, p.maybe = t.sure.String(), sure, sure
	if t.maybe.String() != t.sure.String() {
		p.key += fmt.Sprint(" or ", t.maybe.String(), t.letters)
		if p.maybe, err = regexp.Compile("(?s)" + t.maybe.String()); err != nil {
			p.sure = nil
		}
	}
	return p
}

func likePattern(like string, fold bool, letters letters) *pattern {
	t := &translator{rest: like, fold: fold, letters: letters}
	t.write(`\A`)
	for t.rest != "" {
		switch {
		case t.skip("%"):
			t.write(".*")
		case t.skip("_"):
			t.write(".")
		default:
			t.skip(`\`)
			c, doubtful := t.next(), ""
			if fold { // ILIKE lowers the text, which turns these two into ASCII
				doubtful = map[rune]string{'k': `\x{212a}`, 'i': `\x{130}`}[c|0x20]
			}
			t.class(t.runes(c, c), doubtful, false)
		}
	}
	t.write(`\z`)
	return t.finish("like " + like)
}

// beyondASCII has the characters on whose class locales disagree.
const beyondASCII = `\x{80}-\x{10ffff}`

var (
	namedClasses = map[string]string{
		"digit": "0-9", "alpha": "a-zA-Z", "alnum": "0-9a-zA-Z", "lower": "a-z", "upper": "A-Z",
		"space": `\t-\r `, "word": "0-9a-zA-Z_", "xdigit": "0-9a-fA-F",
	}
	classEscapes = map[rune]string{'d': "digit", 's': "space", 'w': "word"}
	repetition   = regexp.MustCompile(`^([*+?]|\{(0|[1-9]\d{0,2})(,(0|[1-9]\d{0,2})?)?\})\??`)
)

func (t *translator) named(name string) (items, doubtful string) {
	if t.fold && (name == "lower" || name == "upper") {
		name = "alpha"
	}
	items = namedClasses[name]
	t.failed = t.failed || items == ""
	if name == "space" {
		return items, `\x{1c}-\x{1f}` + beyondASCII
	}
	return items, beyondASCII
}

// regexpPattern translates the part of PostgreSQL's syntax that Go can follow:
// no back references, look-around, word boundaries or options but (?i).
func regexpPattern(expression string, fold bool, letters letters) *pattern {
	t := &translator{rest: expression, letters: letters}
	t.fold = t.skip("(?i)") || fold
	for t.rest != "" && !t.failed {
		if times := repetition.FindString(t.rest); times != "" {
			t.skip(times)
			t.write(times)
			continue
		}
		switch {
		case t.skip("(?:"), t.skip("("):
			t.failed = strings.HasPrefix(t.rest, "?")
			t.write("(?:")
		case t.skip("^"), t.skip(`\A`):
			t.write(`\A`)
		case t.skip("$"), t.skip(`\Z`):
			t.write(`\z`)
		case t.skip("["):
			t.bracket()
		case strings.ContainsRune(".|)", rune(t.rest[0])):
			t.write(string(t.next()))
		case len(t.rest) > 1 && t.rest[0] == '\\' && strings.ContainsRune("dswDSW", rune(t.rest[1])):
			t.next()
			c := t.next()
			items, doubtful := t.named(classEscapes[c|0x20])
			t.class(items, doubtful, c < 'a')
		default:
			t.failed = t.rest[0] == '{'
			c := t.character()
			t.class(t.runes(c, c), "", false)
		}
	}
	return t.finish("regexp " + expression)
}

// character reads one that stands for itself, or an escape for one.
func (t *translator) character() rune {
	if !t.skip(`\`) {
		return t.next()
	}
	c := t.next()
	if control, ok := map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'v': '\v'}[c]; ok {
		return control
	}
	t.failed = t.failed || c >= utf8.RuneSelf || plainText.MatchString(strings.ToLower(string(c)))
	return c
}

func (t *translator) bracket() {
	negated := t.skip("^")
	var items, doubtful string
	for !t.failed && (items == "" || !t.skip("]")) {
		var more, doubt string
		switch {
		case t.skip("[:"):
			var name string
			name, t.rest, _ = strings.Cut(t.rest, ":]")
			more, doubt = t.named(name)
		case len(t.rest) > 1 && t.rest[0] == '\\' && classEscapes[rune(t.rest[1])] != "":
			t.next()
			more, doubt = t.named(classEscapes[t.next()])
		case t.skip("[."), t.skip("[="):
			t.failed = true
		default:
			from := t.character()
			to := from
			if !strings.HasPrefix(t.rest, "-]") && t.skip("-") {
				t.failed = t.failed || strings.HasPrefix(t.rest, "[")
				to = t.character()
			}
			more = t.runes(from, to)
		}
		items, doubtful = items+more, doubtful+doubt
	}
	t.class(items, doubtful, negated)
}

// similarToRegexp turns a SIMILAR TO pattern into a regular expression.
func similarToRegexp(similar string) (string, bool) {
	if strings.ContainsAny(similar, `\"`) || strings.Contains(similar, "[:") || strings.Contains(similar, "[]") || strings.Contains(similar, "[^]") {
		return "", false
	}
	outside := strings.NewReplacer("%", ".*", "_", ".", ".", `\.`, "^", `\^`, "$", `\$`)
	var b strings.Builder
	for similar != "" {
		before, rest, opened := strings.Cut(similar, "[")
		b.WriteString(outside.Replace(before))
		var inside string
		if inside, similar, _ = strings.Cut(rest, "]"); opened {
			b.WriteString("[" + inside + "]")
		}
	}
	return "^(?:" + b.String() + ")$", true
}

// longest returns the length of the longest text that matches, if there is one.
func (p *pattern) longest() (int, bool) {
	tree, err := syntax.Parse(p.maybe.String(), syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat || tree.Sub[0].Op != syntax.OpBeginText || tree.Sub[len(tree.Sub)-1].Op != syntax.OpEndText {
		return 0, false
	}
	n := longestMatch(tree)
	return n, n < maxText
}

func longestMatch(tree *syntax.Regexp) int {
	sum, most := 0, 0
	for _, sub := range tree.Sub {
		n := longestMatch(sub)
		sum, most = min(sum+n, maxText), max(most, n)
	}
	switch op := tree.Op; {
	case op == syntax.OpLiteral:
		return len(tree.Rune)
	case op == syntax.OpCharClass || op == syntax.OpAnyChar || op == syntax.OpAnyCharNotNL:
		return 1
	case op == syntax.OpStar || op == syntax.OpPlus || op == syntax.OpRepeat && tree.Max < 0:
		return maxText
	case op == syntax.OpRepeat:
		return min(sum*tree.Max, maxText)
	case op == syntax.OpAlternate:
		return most
	}
	return sum
}
