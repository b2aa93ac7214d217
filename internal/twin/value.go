package twin

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// typmodHeader is what PostgreSQL adds to a length or precision in a typmod.
const typmodHeader = 4

var epoch = time.Date(2024, 3, 17, 13, 47, 29, 123457000, time.UTC)

// forms has, for the types that take it, a value with one number in it.
var forms = map[string]string{
	"int4": "%d", "int8": "%d", "oid": "%d", "float4": "%d.375", "float8": "%d.372913", "money": "%d",
	"json": `{"n": %d}`, "jsonb": `{"n": %d}`, "jsonpath": "$.n%d", "xml": "<n>%d</n>", "bytea": "Tw%d",
	"uuid": "7c9e6679-7425-40de-944b-%012x", "macaddr": "0800%08x", "macaddr8": "0800%012x", "pg_lsn": "1/%X",
	"interval": "%d.123457 seconds", "tsvector": "tw%d", "tsquery": "tw%d", "hstore": "n=>%d", "ltree": "tw.n%d", "cube": "(%d)",
	"point": "(%d,3)", "line": "{%d,3,7}", "lseg": "[(%d,3),(1,7)]", "box": "(%d,7),(1,3)", "circle": "<(%d,3),7>",
	"path": "[(%d,3),(1,7)]", "polygon": "((%d,3),(1,7),(3,1))", "geometry": "POINT(3.%d 7)", "geography": "POINT(3.%d 7)",
}

// plainValue returns the nth value of a type, or nil for a type that it does not
// know. Values are not zero and not round, so that a conversion that loses something
// shows, and they grow with n while the type has room.
func plainValue(snap *catalog.Snapshot, ref *catalog.TypeRef, n int) *string {
	t := snap.Type(ref.Name)
	if t == nil {
		return nil
	}
	of := func(n int) *string {
		inner := *t.Of
		if t.Kind == catalog.ArrayType {
			inner.Mod = ref.Mod
		}
		return plainValue(snap, &inner, n)
	}
	switch t.Kind {
	case catalog.DomainType:
		return of(n)
	case catalog.EnumType:
		if len(t.Labels) > 0 {
			return &t.Labels[n%len(t.Labels)].Text
		}
	case catalog.ArrayType:
		return new("{" + quoted(of(n)) + "}")
	case catalog.RangeType:
		return new("[" + quoted(of(2*n)) + "," + quoted(of(2*n+1)) + ")")
	case catalog.MultirangeType:
		return new("{" + *of(n) + "}")
	case catalog.CompositeType:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = quoted(plainValue(snap, field.Type, n+i))
		}
		return new("(" + strings.Join(fields, ",") + ")")
	default:
		if text := baseValue(t.Name.Name, int(ref.Mod), n); text != "" {
			return &text
		}
	}
	return nil
}

var containerEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoted(value *string) string {
	if value == nil {
		return ""
	}
	return `"` + containerEscaper.Replace(*value) + `"`
}

func baseValue(name string, mod, n int) string {
	number := 10007 + 2*n
	moment := epoch.Add(time.Duration(n) * (24*time.Hour + 7*time.Second))
	switch name {
	case "int2":
		return strconv.Itoa(number % 32768)
	case "numeric":
		return decimal(mod, number)
	case "bool":
		return strconv.FormatBool(n%2 == 0)
	case "text", "citext", "name", "varchar", "bpchar", "char":
		text, limit := "Tw"+strconv.Itoa(number), mod-typmodHeader
		if name == "char" {
			limit = 1
		}
		if limit > 0 && limit < len(text) {
			return string(rune('A'+n%26)) + text[len(text)-limit+1:]
		}
		return text
	case "date":
		return moment.Format(time.DateOnly)
	case "timestamp":
		return moment.Format("2006-01-02 15:04:05.999999")
	case "timestamptz":
		return moment.Format("2006-01-02 15:04:05.999999+00")
	case "time", "timetz":
		return moment.Format("15:04:05.999999")
	case "inet", "cidr":
		return fmt.Sprintf("10.%d.%d.%d", number>>16&255, number>>8&255, number&255)
	case "bit", "varbit":
		if mod < 1 {
			mod = 16
		}
		bits := fmt.Sprintf("%0*b", mod, n+1)
		return bits[len(bits)-mod:]
	case "vector", "halfvec":
		return "[" + strings.Repeat("0.375,", max(mod, 1)-1) + strconv.Itoa(number%2048) + "]"
	}
	if form, ok := forms[name]; ok {
		return fmt.Sprintf(form, number)
	}
	return ""
}

// decimal fills a numeric's scale, and as much of its precision as the number needs.
func decimal(mod, number int) string {
	digits := strconv.Itoa(number)
	if mod < typmodHeader {
		return digits + ".37291"
	}
	precision, scale := (mod-typmodHeader)>>16, ((mod-typmodHeader)&0x7ff^1024)-1024
	if scale < 0 || scale > precision { // All the digits are on one side of the point.
		return digits[max(0, len(digits)-precision):] + "e" + strconv.Itoa(-scale)
	}
	whole, fraction := digits[max(0, len(digits)-precision+scale):], strings.Repeat("37", scale)[:scale]
	if whole == "" {
		fraction = (fraction + digits)[len(digits):]
	}
	return strings.TrimSuffix("0"+whole+"."+fraction, ".")
}
