package audit

import (
	"fmt"
	"math"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// The patterns name their characters, since classes such as \d follow the locale.
const (
	blanks     = `[ \t\n\r\f\v]*`
	wholeText  = `[+-]?[0-9]+`
	plainText  = `[+-]?([0-9]{1,18}([.][0-9]{0,18})?|[.][0-9]{1,18})`
	boolText   = `t|tr|tru|true|y|ye|yes|on|1|f|fa|fal|fals|false|n|no|of|off|0`
	uuidText   = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	dayText    = `[1-9][0-9]{3}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)`
	clockText  = `([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?`
	momentWord = `[0-9]|epoch|infinity|now|today|tomorrow|yesterday|allballs`
)

var integerLimits = map[string]int64{"int2": math.MaxInt16, "int4": math.MaxInt32, "int8": math.MaxInt64}

// castable returns SQL that tells, with no error, whether a text can be cast to a type. It gives
// NULL for NULL, and where it cannot tell: before 16, which has pg_input_is_valid, it knows only
// the usual forms of the usual types.
func castable(text string, to sqlparse.Type, server catalog.Server) string {
	t := sqlType{Type: to}
	if t.isText() { // a cast cuts off what is too long
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN true END", text)
	}
	if server.Major() >= 16 {
		return fmt.Sprintf("pg_input_is_valid(%s, %s)", text, ident.Literal(typeSQL(to)))
	}
	has := func(pattern string) string { return fmt.Sprintf(`%s COLLATE "C" ~* '%s'`, text, pattern) }
	is := func(pattern string) string { return has("^" + blanks + "(" + pattern + ")" + blanks + "$") }
	decide := func(cases ...string) string { return "CASE WHEN " + strings.Join(cases, " WHEN ") + " END" }
	switch {
	case to.Schema != "":
	case t.isOneOf("int2", "int4", "int8"):
		limit := integerLimits[to.Name]
		return decide("NOT "+is(wholeText)+" THEN false", fmt.Sprintf("length(%[1]s) < 1000 THEN %[1]s::numeric BETWEEN %d AND %d", text, -limit-1, limit))
	case t.isOneOf("numeric", "float4", "float8"):
		fits := "true"
		if len(to.Mods) == 2 {
			fits = fmt.Sprintf("abs(round(%s::numeric, %d)) < 1e%d", text, to.Mods[1], to.Mods[0]-to.Mods[1])
		}
		return decide(is(plainText)+" THEN "+fits, "NOT "+is(`[+-]?(nan|inf).*|[+.-]*[0-9][0-9a-fpx.+\s-]*`)+" THEN false")
	case t.isOneOf("bool"):
		return is(boolText)
	case t.isOneOf("uuid"):
		return decide(has("^"+uuidText+"$")+" THEN true", "NOT "+has(`^[0-9a-f{}-]{32,}$`)+" THEN false")
	case t.isOneOf("date", "timestamp", "timestamptz"):
		return decide(is(dayText+"([ T]"+clockText+")?")+" THEN true", "NOT "+has(momentWord)+" THEN false")
	case t.isOneOf("time", "timetz"):
		return decide(is(clockText)+" THEN true", "NOT "+has(momentWord)+" THEN false")
	}
	return "NULL::boolean"
}
