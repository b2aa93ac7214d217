package logic

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// textual makes the functions of text, or returns nil.
func (r *resolver) textual(name string, args []*term) *term {
	t := args[0]
	if t.typ.name == "bytea" && len(args) == 1 && (name == "length" || name == "octet_length") {
		return r.call(&function{name: "bytes", image: fixed(naturals), eval: func(a []value) value {
			if hex, ok := strings.CutPrefix(a[0].str, `\x`); ok {
				return whole(int64(len(hex) / 2))
			}
			return value{}
		}}, int4Type, t)
	}
	if t.typ.class != texts {
		return nil
	}
	second, isText := constantText(args[len(args)-1])
	switch key := fmt.Sprint(name, "/", len(args)); key {
	case "length/1":
		return r.length(t)
	case "octet_length/1":
		return r.octets(r.pad(t))
	case "lower/1", "upper/1":
		return r.changeCase(t, name == "upper")
	case "btrim/1", "ltrim/1", "rtrim/1":
		return r.trim(t, name, " ")
	case "btrim/2", "ltrim/2", "rtrim/2":
		if isText {
			return r.trim(t, name, second)
		}
	case "starts_with/2":
		return r.textOperator(t, "^@", args[1])
	case "regexp_like/2":
		return r.textOperator(t, "~", args[1])
	case "similar_to_escape/1":
		if expression, ok := similarToRegexp(second); ok && isText {
			return r.constant(str(expression), r.text)
		}
	case "left/2", "right/2", "substr/2", "substr/3", "substring/2", "substring/3":
		return r.substring(name, t, args[1:])
	case "strpos/2", "replace/3", "split_part/3", "reverse/1":
		return r.rewrite(name, args)
	}
	return nil
}

func (r *resolver) textType(args ...*term) typ {
	t := r.text
	t.collation = r.strongest(args...)
	return t
}

// maxText is the length of PostgreSQL's longest value.
const maxText = 1 << 30

func (r *resolver) length(t *term) *term {
	empty, longest := str(""), maxText
	if limit := r.first[t.id].typ.length; limit > 0 {
		longest = limit
	}
	return r.call(&function{
		name: "length",
		eval: func(a []value) value { return whole(int64(utf8.RuneCountInString(a[0].str))) },
		image: func(s []set) set {
			return between(boolean(!s[0].has(empty)), whole(int64(longest)))
		},
		back: func(_ int, _ []set, lengths set) set {
			if !lengths.has(zero) {
				return comparing(greater, empty)
			} else if _, ok := lengths.point(); ok {
				return points(empty)
			}
			return anyValue
		},
	}, int4Type, t)
}

func (r *resolver) octets(t *term) *term {
	inUTF8 := r.utf8()
	n := r.call(&function{
		name: "octet_length " + r.snapshot.Server.Encoding,
		eval: func(a []value) value {
			if inUTF8 || isASCII(a[0].str) {
				return whole(int64(len(a[0].str)))
			}
			return value{}
		},
		image: func(s []set) set { return combine(s[1], "*", between(one, whole(4))) },
	}, wholeType, t, r.length(t))
	return r.given(n, r.relate(n, equal|greater, r.length(t))).as(int4Type)
}

// pad returns a char(n) with the spaces that patterns and the stream see.
func (r *resolver) pad(t *term) *term {
	from := t.typ
	if !from.padded {
		return t
	} else if from.length == 0 {
		return r.call(&function{name: "padding", about: "the padding of a char without a length", foreign: true}, r.textType(t), t)
	}
	padded := r.call(&function{
		name: fmt.Sprint("pad ", from.length),
		eval: func(a []value) value { return str(from.format(a[0])) },
	}, r.textType(t), t)
	full := r.in(r.length(t), comparing(equal|greater, whole(int64(from.length))))
	return r.given(padded,
		r.or(r.in(r.length(padded), points(whole(int64(from.length)))), full),
		r.or(r.not(full), r.relate(padded, equal, t)),
		r.or(full, r.matches(padded, regexpPattern(" $", false, asciiLetters))))
}

// iff returns the condition that two conditions agree.
func (r *resolver) iff(a, b *term) *term { return r.and(r.or(r.not(a), b), r.or(a, r.not(b))) }

func (r *resolver) changeCase(t *term, upper bool) *term {
	letters := r.strongest(t).letters
	from, to, changes := 'A', 'a', `[[:upper:]]`
	if upper {
		from, to, changes = 'a', 'A', `[[:lower:]]`
	}
	result := r.call(&function{
		name: fmt.Sprint("case ", upper, letters),
		eval: func(a []value) value {
			if letters != asciiLetters && !isASCII(a[0].str) || letters == turkishLetters && strings.ContainsAny(a[0].str, "iI") {
				return value{}
			}
			return str(strings.Map(func(c rune) rune {
				if from <= c && c < from+26 {
					return c - from + to
				}
				return c
			}, a[0].str))
		},
	}, r.textType(t), t)
	// Outside ASCII, a letter of one case need not have the other.
	changed := *regexpPattern(changes, false, letters)
	changed.key = "changed by " + changed.key
	empty := points(str(""))
	return r.given(result, r.iff(r.relate(result, equal, t), r.not(r.matches(t, &changed))), r.iff(r.in(result, empty), r.in(t, empty)))
}

func (r *resolver) trim(t *term, name, characters string) *term {
	trim := map[string]func(string, string) string{"btrim": strings.Trim, "ltrim": strings.TrimLeft, "rtrim": strings.TrimRight}[name]
	result := r.call(&function{
		name: name + " " + characters,
		eval: func(a []value) value { return str(trim(a[0].str, characters)) },
	}, r.textType(t), t)
	if characters != " " {
		return r.partOf(result, t)
	}
	edges := map[string]string{"btrim": "^ | $", "ltrim": "^ ", "rtrim": " $"}[name]
	return r.partOf(result, t,
		r.iff(r.relate(result, equal, t), r.not(r.matches(t, regexpPattern(edges, false, asciiLetters)))),
		r.iff(r.in(result, points(str(""))), r.matches(t, regexpPattern("^ *$", false, asciiLetters))))
}

// partOf records that one text is no longer than another.
func (r *resolver) partOf(part, t *term, lemmas ...*term) *term {
	return r.given(part, append(lemmas, r.relate(r.length(part), less|equal, r.length(t)))...)
}

func (r *resolver) left(t *term, n int) *term {
	return r.substring("left", t, []*term{r.constant(whole(int64(n)), int4Type)})
}

// substring makes a cut at constant places, or returns nil.
func (r *resolver) substring(name string, t *term, args []*term) *term {
	first, ok := constantInt(args[0])
	count, counted := constantInt(args[len(args)-1])
	if !ok || !counted || count < 0 {
		return nil
	}
	skip, end := max(first-1, 0), maxText
	switch {
	case name == "left" || name == "right":
		skip, end = 0, count
	case len(args) == 2:
		end = max(first-1+count, skip)
	}
	result := r.textType(t)
	result.length = max(end-skip, 1)
	part := r.call(&function{name: fmt.Sprint("substring ", skip, end, name == "right"), eval: func(a []value) value {
		runes := []rune(a[0].str)
		if name == "right" {
			return str(string(runes[max(len(runes)-end, 0):]))
		}
		return str(string(runes[min(skip, len(runes)):min(end, len(runes))]))
	}}, result, t)
	if skip > 0 {
		return r.partOf(part, t)
	}
	return r.partOf(part, t, r.iff(r.relate(part, equal, t), r.in(r.length(t), between(zero, whole(int64(end))))))
}

// rewrite makes the functions that search or rearrange text, or returns nil.
func (r *resolver) rewrite(name string, args []*term) *term {
	if r.strongest(args...).loose {
		return nil
	}
	fn, result := &function{name: name}, r.textType(args...)
	switch name {
	case "strpos":
		fn.image, fn.eval = fixed(naturals), func(a []value) value {
			if i := strings.Index(a[0].str, a[1].str); i >= 0 {
				return whole(int64(utf8.RuneCountInString(a[0].str[:i]) + 1))
			}
			return zero
		}
		at := r.call(fn, int4Type, args...)
		if sought, ok := constantText(args[1]); ok {
			r.given(at, r.iff(r.in(at, comparing(greater, zero)), r.matches(args[0], regexpPattern(regexp.QuoteMeta(sought), false, asciiLetters))))
		}
		return at
	case "replace":
		fn.eval = func(a []value) value {
			if len(a[0].str)*len(a[2].str) > maxExample {
				return value{}
			} else if a[1].str == "" {
				return a[0]
			}
			return str(strings.ReplaceAll(a[0].str, a[1].str, a[2].str))
		}
	case "split_part":
		fn.eval = func(a []value) value {
			n, _ := a[2].small()
			if n < 1 || a[1].str == "" {
				return value{}
			}
			fields := append(strings.Split(a[0].str, a[1].str), "")
			return str(fields[min(int(n), len(fields))-1])
		}
	default:
		fn.eval = func(a []value) value {
			runes := []rune(a[0].str)
			slices.Reverse(runes)
			return str(string(runes))
		}
	}
	return r.call(fn, result, args...)
}

// textOperator makes || and the tests against a pattern, or returns nil.
func (r *resolver) textOperator(a *term, operator string, b *term) *term {
	if a.typ.class != texts || b.typ.class != texts {
		return nil
	}
	if operator == "||" {
		joined := r.call(&function{name: "||", eval: func(v []value) value { return str(v[0].str + v[1].str) }}, r.textType(a, b), a, b)
		return r.given(joined, r.relate(r.length(joined), equal, r.calculate(r.length(a), "+", r.length(b), wholeType)))
	}
	text, ok := constantText(b)
	c := r.strongest(a, b)
	if !ok || c.loose {
		return nil
	}
	var p *pattern
	switch test := strings.TrimPrefix(operator, "!"); test {
	case "~", "~*":
		p = regexpPattern(text, test == "~*", c.letters)
	case "~~", "~~*":
		p = likePattern(text, test == "~~*", c.letters)
	case "^@":
		p = regexpPattern("^"+regexp.QuoteMeta(text), false, c.letters)
	default:
		return nil
	}
	if operator[0] == '!' {
		return r.not(r.matches(r.pad(a), p))
	}
	return r.matches(r.pad(a), p)
}

func (r *resolver) matches(t *term, p *pattern) *term {
	fn := &function{name: "match " + p.key, about: "a pattern that cannot be evaluated here"}
	if p.sure != nil {
		fn.about, fn.pattern, fn.eval = "", p, func(a []value) value { return p.match(a[0].str) }
	}
	test := r.call(fn, boolType, t)
	return r.given(test, r.in(r.length(t), naturals)) // so that the search for a match sees the length
}
