package sqlparse

import (
	"slices"
	"strconv"
	"strings"
)

// Op says what a [Node] does.
type Op string

// The kinds of node. Those without a comment apply to their Args.
const (
	Unknown  Op = "unknown"  // Text did not parse; Args are the columns it may read
	Column   Op = "column"   // Text is the name
	Value    Op = "value"    // a domain's VALUE
	Null     Op = "null"     // the constant
	String   Op = "string"   // Text is a quoted constant, whose type follows from its use
	Number   Op = "number"   // Text is an unquoted constant
	Bool     Op = "bool"     // Text is true or false
	Cast     Op = "cast"     // Args[0] as Type
	Collate  Op = "collate"  // Args[0] under the collation Schema.Text
	Operator Op = "operator" // Schema.Text on one or two Args
	Any      Op = "any"      // Args[0] Schema.Text ANY (Args[1])
	All      Op = "all"      // Args[0] Schema.Text ALL (Args[1])
	Call     Op = "call"     // the function Schema.Text, or syntax that acts as one
	Case     Op = "case"     // pairs of condition and result, then the ELSE
	Assign   Op = "assign"   // Args[0] as it is stored in the column Text
	Hash     Op = "hash"     // Args[2:] hash to remainder Args[1] of modulus Args[0]
	And      Op = "and"
	Or       Op = "or"
	Not      Op = "not"
	IsNull   Op = "isnull"
	NotNull  Op = "notnull" // differs from NOT IS NULL for a composite value
	IsTrue   Op = "istrue"
	Distinct Op = "distinct"
	Array    Op = "array"
)

// Node is an expression. It is never changed once made, so trees share nodes.
type Node struct {
	Op Op
	// Schema is empty for what is built in.
	Schema string
	Text   string
	Type   Type
	Args   []*Node
}

// Type is the target of a cast.
type Type struct {
	// Schema is empty for a built-in type, whose Name is that in pg_type.
	Schema string
	Name   string
	// Mods are the numbers in parentheses, as in numeric(10,2).
	Mods  []int
	Array bool
}

// New returns a node that only has arguments.
func New(op Op, args ...*Node) *Node { return &Node{Op: op, Args: args} }

// Compare returns the built-in operator on two arguments.
func Compare(left *Node, operator string, right *Node) *Node {
	return &Node{Op: Operator, Text: operator, Args: []*Node{left, right}}
}

// Replace returns the tree with each node for which with returns non-nil
// replaced. Replacements are not searched.
func (n *Node) Replace(with func(*Node) *Node) *Node {
	if replacement := with(n); replacement != nil {
		return replacement
	}
	changed := n
	for i, arg := range n.Args {
		if next := arg.Replace(with); next != arg {
			if changed == n {
				clone := *n
				clone.Args = slices.Clone(n.Args)
				changed = &clone
			}
			changed.Args[i] = next
		}
	}
	return changed
}

// Columns returns the sorted names of the columns that the tree reads.
func (n *Node) Columns() []string {
	var names []string
	n.Replace(func(part *Node) *Node {
		if part.Op == Column {
			names = append(names, part.Text)
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// String returns a text that is equal only for equal trees. It is not SQL.
func (n *Node) String() string {
	var b strings.Builder
	n.write(&b)
	return b.String()
}

func (n *Node) write(b *strings.Builder) {
	b.WriteString(string(n.Op))
	for _, name := range [...]string{n.Schema, n.Text, n.Type.Schema, n.Type.Name} {
		if name != "" {
			b.WriteString(" " + strconv.Quote(name))
		}
	}
	for _, mod := range n.Type.Mods {
		b.WriteString(" " + strconv.Itoa(mod))
	}
	if n.Type.Array {
		b.WriteString("[]")
	}
	for _, arg := range n.Args {
		b.WriteString(" (")
		arg.write(b)
		b.WriteByte(')')
	}
}
