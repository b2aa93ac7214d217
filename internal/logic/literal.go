package logic

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

// maxDigits bounds the length of a number that is evaluated.
const maxDigits = 2000

var (
	decimalText = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	uuidText    = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	specialText = map[string]value{"NaN": nan, "Infinity": highest, "-Infinity": lowest, "infinity": highest, "-infinity": lowest}
)

// parse reads a value as PostgreSQL writes it, without regard to the type's
// modifier. Any other spelling gives an undecided value.
func (t *typ) parse(text string) value {
	if v, ok := specialText[text]; ok && t.numeric() {
		if plain := t.plain(); plain.domain().has(v) {
			return v
		}
	}
	switch t.class {
	case booleans:
		if i := slices.Index([]string{"f", "t", "false", "true"}, text); i >= 0 {
			return boolean(i%2 == 1)
		}
	case integers:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return whole(n)
		}
	case decimals:
		if len(text) <= maxDigits && decimalText.MatchString(text) {
			r, _ := new(big.Rat).SetString(text)
			return number(r)
		}
	case floats:
		if f, err := strconv.ParseFloat(text, t.bits); err == nil && decimalText.MatchString(text) {
			return fromFloat(f)
		}
	case dates, timestamps, instants:
		return parseMoment(text, t.class)
	case clocks:
		return parseClock(text)
	case intervals:
		return parseInterval(text)
	case texts:
		if t.padded {
			text = strings.TrimRight(text, " ")
		}
		return str(text)
	case uuids:
		if uuidText.MatchString(text) {
			return str(text)
		}
	case jsons:
		if json.Valid([]byte(text)) {
			return str(text)
		}
	case arrays:
		return t.parseArray(text)
	default:
		return str(text)
	}
	return value{}
}

func (t *typ) parseArray(text string) value {
	items, ok := sqlparse.ArrayItems(text)
	if !ok {
		return value{}
	}
	values := make([]value, len(items))
	for i, item := range items {
		values[i] = nullValue
		if item != nil {
			values[i] = t.element.parse(*item)
		}
	}
	return t.array(values)
}

var (
	bareItem   = regexp.MustCompile(`^[\w.-]+$`)
	itemEscape = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// array makes an array of one dimension.
func (t *typ) array(items []value) value {
	texts := make([]string, len(items))
	for i, item := range items {
		switch item.state {
		case null:
			texts[i] = "NULL"
		case known:
			if texts[i] = t.element.format(item); !bareItem.MatchString(texts[i]) || strings.EqualFold(texts[i], "null") {
				texts[i] = `"` + itemEscape.Replace(texts[i]) + `"`
			}
		default:
			return value{}
		}
	}
	return value{state: known, str: "{" + strings.Join(texts, ",") + "}", parts: &parts{items: slices.Clone(items)}}
}

// format writes a known value so that the type's input function reads it back.
func (t *typ) format(v value) string {
	switch {
	case v.rank != finite && t.class >= dates:
		return [...]string{"-infinity", "", "infinity", "NaN"}[v.rank+1]
	case v.rank != finite:
		return [...]string{"-Infinity", "", "Infinity", "NaN"}[v.rank+1]
	case v.num == nil && t.padded:
		return v.str + strings.Repeat(" ", max(0, t.length-utf8.RuneCountInString(v.str)))
	case v.num == nil:
		return v.str
	case t.class == booleans:
		return strconv.FormatBool(v.is(true))[:1]
	case t.class == floats:
		if f := v.float(t.bits); f > -1e15 && f < 1e15 && v.num.IsInt() {
			return strconv.FormatFloat(f, 'f', -1, t.bits)
		}
		return strconv.FormatFloat(v.float(t.bits), 'g', -1, t.bits)
	case t.dated():
		return formatMoment(v, t.class)
	case t.class == clocks || t.class == intervals:
		return formatDuration(v, t.class)
	}
	digits, _ := v.num.FloatPrec()
	return v.num.FloatString(max(digits, t.scale))
}

// key is equal for constants only if they are the same.
func (v value) key() string {
	switch {
	case v.state != known || v.rank != finite:
		return fmt.Sprint("special ", v.state, v.rank)
	case v.num != nil && v.parts != nil:
		return fmt.Sprint(v.num.RatString(), " ", v.parts.months, v.parts.days)
	case v.num != nil:
		return v.num.RatString()
	}
	return strconv.Quote(v.str)
}
