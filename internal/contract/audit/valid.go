package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

var (
	numeral = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
	escape  = regexp.MustCompile(`\\.|\(\?<\w+>`)
)

// asText returns a value as text, and a JSON string without its quotes.
func asText(value string, t sqlType) string {
	if t.isJSON() {
		return "(" + value + "::jsonb #>> '{}')"
	}
	return value + "::text"
}

// listed returns the condition that a value is one of a list's, NULL aside. Numbers are compared as numbers.
// Where typed is set, so are times and UUIDs as what they are, and each of the list must be one.
func listed(value string, t sqlType, list []contract.Value, typed bool) string {
	var texts []string
	for _, v := range list {
		if v.Kind != contract.NullValue && (!t.isNumber() || numeral.MatchString(v.Text) || v.Text == "NaN") {
			texts = append(texts, v.Text)
		}
	}
	switch {
	case texts == nil:
		return "false"
	case t.isNumber():
		value += "::numeric"
	case t.isText(): // its own equality knows of padding and case
	case !typed || !t.isMoment() && !t.isOneOf("uuid", "bool"):
		value = asText(value, t)
	}
	return value + " IN (" + literals(texts) + ")"
}

// missing returns the condition for a missing value: one of the list, or with no list NULL or the empty string.
func missing(value string, t sqlType, list []contract.Value) string {
	if list == nil {
		list = []contract.Value{{Kind: contract.NullValue}, {Kind: contract.TextValue}}
	}
	condition := listed(value, t, list, false)
	if slices.ContainsFunc(list, func(v contract.Value) bool { return v.Kind == contract.NullValue }) {
		condition += " OR " + value + " IS NOT DISTINCT FROM NULL"
	}
	return condition
}

// invalid returns the condition for a value that is not NULL and not valid. An array is as valid as its elements.
func invalid(value string, t sqlType, rule contract.Rule, server catalog.Server) string {
	if t.Array {
		t.Array = false
		return fmt.Sprintf("EXISTS (SELECT FROM unnest(%s) AS element(v) WHERE %s)", value, invalid("element.v", t, rule, server))
	}
	valid := []string{"true"}
	if rule.Values != nil {
		valid = append(valid, listed(value, t, rule.Values, true))
	}
	if rule.Pattern != "" {
		valid = append(valid, asText(value, t)+" ~ "+ident.Literal(posix(rule.Pattern)))
	}
	if rule.Minimum != nil {
		valid = append(valid, within(value, t, ">", *rule.Minimum, server))
	}
	if rule.Maximum != nil {
		valid = append(valid, within(value, t, "<", *rule.Maximum, server))
	}
	if rule.MinLength != nil {
		valid = append(valid, fmt.Sprintf("length(%s) >= %d", asText(value, t), *rule.MinLength))
	}
	if rule.MaxLength != nil {
		valid = append(valid, fmt.Sprintf("length(%s) <= %d", asText(value, t), *rule.MaxLength))
	}
	return fmt.Sprintf("%s IS DISTINCT FROM NULL AND NOT (%s)", value, strings.Join(valid, " AND "))
}

// within compares a value with one end of its range. Text that is no number or time is left to the check of casts.
func within(value string, t sqlType, operator string, limit contract.Limit, server catalog.Server) string {
	if !limit.Exclusive {
		operator += "="
	}
	switch {
	case t.isNumber():
		value += "::numeric"
	case t.isText() || t.isJSON():
		to := sqlparse.Type{Name: "timestamptz"}
		if numeral.MatchString(limit.Value.Text) {
			to.Name = "numeric"
		} else if !strings.Contains(limit.Value.Text, "-") {
			to.Name = "time"
		}
		text := asText(value, t)
		value = fmt.Sprintf("CASE WHEN (%s) IS NOT FALSE THEN %s::%s END", castable(text, to, server), text, typeSQL(to))
	}
	return fmt.Sprintf("%s %s %s", value, operator, ident.Literal(limit.Value.Text))
}

// posix rewrites what the standard's ECMA-262 patterns and PostgreSQL's spell differently.
func posix(pattern string) string {
	return escape.ReplaceAllStringFunc(pattern, func(match string) string {
		switch {
		case match == `\b`:
			return `\y`
		case match == `\B`:
			return `\Y`
		case match[0] == '(': // a named group
			return "("
		}
		return match
	})
}

// validWords completes "a value that is not …".
func validWords(rule contract.Rule) string {
	const shown = 8
	var parts, texts []string
	for _, v := range rule.Values {
		if v.Kind != contract.NullValue {
			texts = append(texts, v.Text)
		}
	}
	if len(texts) > shown {
		parts = append(parts, fmt.Sprintf("one of the %d that are allowed", len(texts)))
	} else if rule.Values != nil {
		parts = append(parts, "one of "+literals(texts))
	}
	if rule.Pattern != "" {
		parts = append(parts, "of the pattern "+rule.Pattern)
	}
	if l := rule.Minimum; l != nil {
		parts = append(parts, map[bool]string{true: "more than ", false: "at least "}[l.Exclusive]+l.Value.Text)
	}
	if l := rule.Maximum; l != nil {
		parts = append(parts, map[bool]string{true: "less than ", false: "at most "}[l.Exclusive]+l.Value.Text)
	}
	if rule.MinLength != nil {
		parts = append(parts, "at least "+english.Plural(*rule.MinLength, "character", "")+" long")
	}
	if rule.MaxLength != nil {
		parts = append(parts, "at most "+english.Plural(*rule.MaxLength, "character", "")+" long")
	}
	return strings.Join(parts, " and ")
}
