package sqlparse

import (
	"errors"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Bound is a partition's bound. One of its groups of fields is set.
type Bound struct {
	Default bool

	In []*Node

	// From is the lowest key of a range, and To the first that is past it.
	From, To []Limit

	Modulus, Remainder int
}

// Limit is one column of one end of a range.
type Limit struct {
	// Value is nil for MINVALUE and MAXVALUE.
	Value *Node
	Max   bool
}

var errNotBound = errors.New("the text is not a partition bound")

// ParseBound parses FOR VALUES … or DEFAULT.
func ParseBound(sql string) (Bound, error) {
	statement, c, err := parse("ALTER TABLE t ATTACH PARTITION p ", sql)
	if err != nil {
		return Bound{}, err
	}
	commands := statement.GetAlterTableStmt().GetCmds()
	if len(commands) != 1 {
		return Bound{}, errNotBound
	}
	spec := commands[0].GetAlterTableCmd().GetDef().GetPartitionCmd().GetBound()
	b := Bound{Default: spec.GetIsDefault()}
	switch spec.GetStrategy() {
	case "l":
		b.In = c.list(spec.GetListdatums()...)
	case "r":
		b.From, b.To = c.limits(spec.GetLowerdatums()), c.limits(spec.GetUpperdatums())
	case "h":
		b.Modulus, b.Remainder = int(spec.GetModulus()), int(spec.GetRemainder())
	}
	isRange, isHash := len(b.From) > 0 && len(b.From) == len(b.To), 0 <= b.Remainder && b.Remainder < b.Modulus
	if c.err == nil && !b.Default && b.In == nil && !isRange && !isHash {
		return Bound{}, errNotBound
	}
	return b, c.err
}

func (c *converter) limits(datums []*pg.Node) []Limit {
	limits := make([]Limit, len(datums))
	for i, n := range c.list(datums...) {
		if n.Op == Column && slices.Contains([]string{"minvalue", "maxvalue"}, n.Text) {
			limits[i].Max = n.Text == "maxvalue"
		} else {
			limits[i].Value = n
		}
	}
	return limits
}
