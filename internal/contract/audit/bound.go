package audit

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
)

var boundWords = map[contract.Operator]string{
	contract.MustBe: "", contract.MustNotBe: "anything but ", contract.MustBeGreaterThan: "more than ", contract.MustBeGreaterOrEqualTo: "at least ",
	contract.MustBeLessThan: "less than ", contract.MustBeLessOrEqualTo: "at most ", contract.MustBeBetween: "from ", contract.MustNotBeBetween: "anything but from ",
}

// none is the bound of a promise that no row may break.
var none = []contract.Bound{{Operator: contract.MustBe, Low: new(big.Rat)}}

// meets reports whether a measure is within a bound. Both ends of a range belong to it.
func meets(n *big.Rat, b contract.Bound) bool {
	switch low := n.Cmp(b.Low); b.Operator {
	case contract.MustBe:
		return low == 0
	case contract.MustNotBe:
		return low != 0
	case contract.MustBeGreaterThan:
		return low > 0
	case contract.MustBeGreaterOrEqualTo:
		return low >= 0
	case contract.MustBeLessThan:
		return low < 0
	case contract.MustBeLessOrEqualTo:
		return low <= 0
	default:
		return (low >= 0 && n.Cmp(b.High) <= 0) == (b.Operator == contract.MustBeBetween)
	}
}

func meetsAll(n *big.Rat, bounds []contract.Bound) bool {
	return !slices.ContainsFunc(bounds, func(b contract.Bound) bool { return !meets(n, b) })
}

// verdict is what a count says of a rule.
type verdict int

const (
	undecided verdict = iota
	kept
	breached
)

// decide judges the count of n among the rows that were read. Of a part of a table, it is known
// only that the whole has at least n, so a verdict must hold for every greater count too.
func decide(rule contract.Rule, n, rows int64, whole bool) verdict {
	value := big.NewRat(n, 1)
	if rule.Percent {
		value = percent(n, rows)
	}
	holds := meetsAll(value, rule.Bounds)
	if !whole && rule.Percent {
		// The share in the whole can be anything, but not zero if n is not.
		forbidsAny := slices.ContainsFunc(rule.Bounds, func(b contract.Bound) bool {
			return b.Low.Sign() == 0 && (b.Operator == contract.MustBe || b.Operator == contract.MustBeLessOrEqualTo)
		})
		if n > 0 && forbidsAny {
			return breached
		}
		return undecided
	}
	if !whole && slices.ContainsFunc(turningPoints(rule.Bounds), func(p *big.Rat) bool { return p.Cmp(value) > 0 && meetsAll(p, rule.Bounds) != holds }) {
		return undecided
	}
	if holds {
		return kept
	}
	return breached
}

// turningPoints returns the whole numbers at which a bound can begin or cease to hold.
func turningPoints(bounds []contract.Bound) []*big.Rat {
	var points []*big.Rat
	for _, b := range bounds {
		for _, end := range []*big.Rat{b.Low, b.High} {
			if end != nil {
				floor := new(big.Rat).SetInt(new(big.Int).Div(end.Num(), end.Denom()))
				points = append(points, floor, new(big.Rat).Add(floor, big.NewRat(1, 1)))
			}
		}
	}
	return points
}

func percent(n, rows int64) *big.Rat { return big.NewRat(n*100, max(rows, 1)) }

// decimal writes a number with the digits that it needs, and one that has no end with four that count.
func decimal(n *big.Rat) string {
	if digits, exact := n.FloatPrec(); exact {
		return n.FloatString(digits)
	}
	return new(big.Float).SetRat(n).Text('g', 4)
}

// allows words a rule's bounds, as in "at most 5%".
func allows(rule contract.Rule) string {
	unit := ""
	if rule.Percent {
		unit = "%"
	}
	var parts []string
	for _, b := range rule.Bounds {
		part := boundWords[b.Operator] + decimal(b.Low) + unit
		if b.High != nil {
			part += " to " + decimal(b.High) + unit
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " and ")
}

// demand is the sentence that says what a rule wants.
func demand(rule contract.Rule) string {
	wants := "wants " + allows(rule)
	if wants == "wants 0" && rule.Metric != contract.QueryResult {
		wants = "allows no such row"
	}
	if rule.Name == "" {
		return "the contract " + wants
	}
	return fmt.Sprintf("the contract's rule %q %s", rule.Name, wants)
}
