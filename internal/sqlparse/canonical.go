package sqlparse

import (
	"slices"
	"strings"
)

// synonyms maps built-in functions to the one name that we use for them.
var synonyms = map[string]string{
	"char_length": "length", "character_length": "length",
	"ceiling": "ceil", "pow": "power",
	"current_timestamp": "now", "transaction_timestamp": "now",
}

// canonical gives one form to operators and calls that have several.
func canonical(n *Node) *Node {
	if n.Schema != "" {
		return n
	}
	switch {
	case n.Op == Call && n.Text == "mod" && len(n.Args) == 2:
		return Compare(n.Args[0], "%", n.Args[1])
	case n.Op == Call && n.Text == "position" && len(n.Args) == 2:
		n.Text = "strpos"
	case n.Op == Call && synonyms[n.Text] != "":
		n.Text = synonyms[n.Text]
	case n.Op == Operator && len(n.Args) == 2 && strings.HasPrefix(n.Text, "!~"):
		return New(Not, Compare(n.Args[0], n.Text[1:], n.Args[1]))
	}
	return n
}

// cast gives one form to the spellings of a constant and of an array of them.
func cast(arg *Node, to Type) *Node {
	element := to
	element.Array = false
	if to.Array && arg.Op == String {
		if items, ok := ArrayItems(arg.Text); ok && len(items) > 0 {
			arg = New(Array)
			for _, item := range items {
				if item == nil {
					arg.Args = append(arg.Args, New(Null))
				} else {
					arg.Args = append(arg.Args, &Node{Op: String, Text: *item})
				}
			}
		}
	}
	switch {
	case to.Array && arg.Op == Array && len(arg.Args) > 0 && !slices.ContainsFunc(arg.Args, isArray):
		out := New(Array)
		for _, item := range arg.Args {
			out.Args = append(out.Args, cast(item, element))
		}
		return out
	case isText(to) && arg.Op == Cast && isText(arg.Type):
		return cast(arg.Args[0], to)
	case isText(to):
		to.Name = "text"
	}
	return &Node{Op: Cast, Type: to, Args: []*Node{arg}}
}

func isArray(n *Node) bool { return n.Op == Array || n.Type.Array }

func isText(t Type) bool {
	return t.Schema == "" && !t.Array && len(t.Mods) == 0 && (t.Name == "text" || t.Name == "varchar")
}

// ArrayItems splits the text of an array with one dimension that starts at 1,
// as PostgreSQL writes it. NULL items are nil.
func ArrayItems(text string) ([]*string, bool) {
	if !strings.HasPrefix(text, "{") || strings.HasPrefix(text, "{{") {
		return nil, false
	}
	items := []*string{}
	rest := text[1:]
	for rest != "}" || len(items) > 0 {
		item, after, ok := arrayItem(rest)
		if !ok {
			return nil, false
		}
		items = append(items, item)
		if after == "}" {
			break
		}
		if rest, ok = strings.CutPrefix(after, ","); !ok {
			return nil, false
		}
	}
	return items, true
}

func arrayItem(text string) (item *string, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text, ",{}\"\\ \t\n\r\v\f;")
		if end <= 0 {
			return nil, "", false
		}
		if strings.EqualFold(text[:end], "null") {
			return nil, text[end:], true
		}
		return new(text[:end]), text[end:], true
	}
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return new(b.String()), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		b.WriteByte(text[i])
	}
	return nil, "", false
}
