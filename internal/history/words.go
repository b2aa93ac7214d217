package history

import (
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// maxQuoted is how many characters of a definition or comment a line repeats.
const maxQuoted = 200

// subject is what a change is about.
type subject struct {
	object string
	table  catalog.Name
	// words begin the line: "column public.orders.id".
	words string
}

func named(noun, object string) subject { return subject{object: object, words: noun + " " + object} }

// member names a column, index or the like within s.
func (s subject) member(noun, name string) subject {
	member := named(noun, s.object+"."+ident.Quote(name))
	member.table = s.table
	return member
}

// aspect names a property of s, such as its "owner of".
func (s subject) aspect(words string) subject {
	s.words = words + " " + s.words
	return s
}

func (c *comparison) add(kind Kind, class Class, s subject, before, after, predicate string) {
	c.changes = append(c.changes, Change{kind, class, categoryOf(kind, class, s.object), s.object, s.table, before, after, s.words + " " + predicate})
}

// presence notes an object that was added or removed, and reports whether it was.
func (c *comparison) presence(class Class, s subject, kind Kind, definition string) bool {
	switch {
	case kind == Altered:
		return false
	case kind == Removed:
		c.add(Removed, class, s, definition, "", "removed")
	case definition == "":
		c.add(Added, class, s, "", "", "added")
	default:
		c.add(Added, class, s, "", definition, "added: "+clip(definition))
	}
	return true
}

func (c *comparison) rename(class Class, s subject, before, after string) {
	if before != after {
		c.add(Renamed, class, s, before, after, "renamed from "+before)
	}
}

// setting notes a property whose text differs. An empty one is not set.
func (c *comparison) setting(class Class, s subject, before, after string) {
	if before != after {
		c.differs(class, s, before, after)
	}
}

// differs notes a property that is known to differ, even if it reads the same.
func (c *comparison) differs(class Class, s subject, before, after string) {
	switch {
	case before == "":
		c.add(Added, class, s, "", after, "set to "+clip(after))
	case after == "":
		c.add(Removed, class, s, before, "", "removed; it was "+clip(before))
	case clip(before) == clip(after):
		c.add(Altered, class, s, before, after, "changed")
	default:
		c.add(Altered, class, s, before, after, "changed from "+clip(before)+" to "+clip(after))
	}
}

func (c *comparison) comment(s subject, before, after string) {
	if before == after {
		return
	}
	quote := func(text string) string { return when(text != "", ident.Literal(text)) }
	c.differs(Comment, s.aspect("comment on"), quote(before), quote(after))
}

func (c *comparison) notNull(s subject, before, after string) {
	switch {
	case before == after:
	case after == "":
		c.add(Removed, NotNull, s, before, "", "is no longer NOT NULL")
	case before == "":
		c.add(Added, NotNull, s, "", after, "is now "+after)
	default:
		c.differs(NotNull, s, before, after)
	}
}

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxQuoted {
		return string(runes[:maxQuoted]) + "…"
	}
	return text
}

// when returns text if the condition holds, and else nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// phrase joins the words that are not empty.
func phrase(words ...string) string {
	var b strings.Builder
	for _, word := range words {
		if word != "" && b.Len() > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(word)
	}
	return b.String()
}

// exprText is an expression's SQL, or what is known of one that has none.
func exprText(e *catalog.Expr) string {
	switch {
	case e == nil:
		return ""
	case e.SQL != "":
		return e.SQL
	case len(e.Columns) > 0:
		return "(an expression on " + ident.List(e.Columns) + ")"
	}
	return "(an expression)"
}

func typeText(t *catalog.TypeRef) string {
	if t == nil {
		return ""
	}
	return phrase(t.SQL, when(!t.Collation.IsZero(), "COLLATE "+t.Collation.String()))
}

func list[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}
