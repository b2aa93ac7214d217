package values

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/schemalag/schemalag/internal/ident"
)

const (
	longestLiteral = 120 // bytes; a longer example is written with repeat()
	longestPeriod  = 64  // bytes of the longest unit that repeat() is tried with
)

// Example is a value of the publisher's type.
type Example struct {
	// Text is the value as the publisher writes it, and a valid literal of its
	// type. The empty string is a value too.
	Text string
	// Expr, where set, stands in for Text: an SQL expression of type text, for a
	// value that is too long to show or that UTF-8 cannot spell.
	Expr string
}

// SQL returns the example as a quoted literal or as an expression of type text.
// Either can be cast to the publisher's type.
func (e Example) SQL() string {
	if e.Expr != "" {
		return e.Expr
	}
	return ident.Literal(e.Text)
}

// ExampleOf returns the example that shows a value, such as one of [Set.Witnesses].
func ExampleOf(text string) *Example {
	if before, after, found := strings.Cut(text, strayByte); found {
		after = strings.ReplaceAll(after, strayByte, "x")
		return &Example{Expr: concatenate(before, "chr(255)", after)}
	}
	if len(text) > longestLiteral {
		if start, period, count := longestRun(text); period*count > len(text)/2 && count > 2 {
			run := fmt.Sprintf("repeat(%s, %d)", ident.Literal(text[start:start+period]), count)
			return &Example{Expr: concatenate(text[:start], run, text[start+period*count:])}
		}
	}
	return &Example{Text: text}
}

func concatenate(before, expr, after string) string {
	if before == "" && after == "" {
		return expr
	}
	if before != "" {
		expr = ident.Literal(before) + " || " + expr
	}
	if after != "" {
		expr += " || " + ident.Literal(after)
	}
	return "(" + expr + ")"
}

// longestRun finds the longest stretch of text that repeats a unit of whole characters.
func longestRun(text string) (start, period, count int) {
	for p := 1; p <= longestPeriod && period*count < len(text)*3/4; p++ {
		for from := 0; from+p < len(text); from++ {
			if !utf8.RuneStart(text[from]) || !utf8.RuneStart(text[from+p]) {
				continue
			}
			end := from + p
			for end < len(text) && text[end] == text[end-p] {
				end++
			}
			if n := (end - from) / p; n*p > period*count {
				start, period, count = from, p, n
			}
			from = end - p
		}
	}
	return start, period, count
}

// abridge shortens a long value or message for display.
func abridge(text string) string {
	const most = 2 * longestLiteral
	if len(text) <= most {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	return strings.ToValidUTF8(text[:most/2]+"…"+text[len(text)-most/2:], "")
}
