package logic

import (
	"fmt"
	"math"
	"strings"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

// changing has the result types of the built-in functions whose value does not
// follow from their arguments. None gives NULL.
var changing = map[string]string{
	"now": "timestamptz", "statement_timestamp": "timestamptz", "clock_timestamp": "timestamptz",
	"current_date": "date", "localtimestamp": "timestamp", "localtime": "time", "current_time": "timetz",
	"timeofday": "text", "current_user": "name", "current_role": "name", "session_user": "name", "user": "name",
	"current_database": "name", "current_catalog": "name", "pg_backend_pid": "int4",
	"txid_current": "int8", "pg_current_xact_id": "xid8", "nextval": "int8", "currval": "int8", "random": "float8",
	"gen_random_uuid": "uuid", "uuidv4": "uuid", "uuidv7": "uuid",
}

// total has the result types of built-in functions that we do not evaluate, and
// that give NULL just where an argument is NULL.
var total = map[string]string{
	"md5": "text", "initcap": "text", "lpad": "text", "rpad": "text", "repeat": "text", "translate": "text",
	"regexp_replace": "text", "encode": "text", "quote_ident": "text", "array_to_string": "text", "host": "text",
	"decode": "bytea", "sha256": "bytea", "to_tsvector": "tsvector", "to_jsonb": "jsonb", "to_json": "json",
	"isempty": "bool", "lower_inc": "bool", "upper_inc": "bool", "lower_inf": "bool", "upper_inf": "bool",
	"masklen": "int4", "family": "int4", "bit_length": "int4", "ascii": "int4", "pg_column_size": "int4",
}

func (r *resolver) function(n *sqlparse.Node, args []*term) *term {
	name := n.Text
	about := "function " + name
	switch {
	case n.Schema != "":
		return r.unknown(fmt.Sprintf("function %s.%s", n.Schema, name), typ{}, args...)
	case changing[name] != "" && (name != "random" || len(args) == 0):
		return r.call(&function{name: name, about: about + ", whose value changes", foreign: true}, r.builtin(changing[name]), args...)
	case name == "age" && len(args) == 1, name == "current_setting", name == "current_schema", name == "random", strings.HasPrefix(name, "inet_client_"):
		return r.unknown(about+", whose value changes", typ{}, args...)
	}
	if len(args) > 0 {
		for _, family := range []func(string, []*term) *term{r.conditional, r.mathematical, r.temporal, r.textual, r.arrayFunction, r.rangeFunction, r.jsonFunction} {
			if t := family(name, args); t != nil {
				return t
			}
		}
	}
	fn := &function{name: name + signatures(args), about: about}
	switch {
	case total[name] != "":
		return r.call(fn, r.builtin(total[name]), args...)
	case name == "timezone" && len(args) == 2 && args[1].typ.class == instants:
		return r.call(fn, r.builtin("timestamp"), args...)
	case name == "timezone" && len(args) == 2 && args[1].typ.class == timestamps:
		return r.call(fn, r.builtin("timestamptz"), args...)
	case name == "date_trunc" && len(args) == 2:
		fn.name += r.snapshot.Server.TimeZone
		return r.call(fn, args[1].typ.plain(), args...)
	}
	fn.lax = true
	if name == "row" {
		return r.call(fn, typ{class: composites, name: "record"}, args...)
	}
	fn.nullable = name != "concat" && !strings.Contains(name, "_build_")
	return r.call(fn, typ{}, args...)
}

// conditional makes the functions that choose by NULL, or returns nil.
func (r *resolver) conditional(name string, args []*term) *term {
	switch name {
	case "coalesce":
		common := r.unify(args)
		var arms []*term
		for _, arg := range args[:len(args)-1] {
			arms = append(arms, r.not(r.test(opIsNull, arg)), arg)
		}
		return r.choose(common, append(arms, args[len(args)-1])...)
	case "nullif":
		if len(args) == 2 {
			a := r.adopt(args[0], args[1].typ)
			return r.choose(a.typ, r.compare(a, equal, args[1]), r.constant(nullValue, a.typ), a)
		}
	case "greatest", "least":
		common, best := r.unify(args), args[0]
		for _, arg := range args[1:] {
			better := r.compare(arg, map[string]order{"greatest": greater, "least": less}[name], best)
			best = r.choose(common, r.or(r.test(opIsNull, best), better), arg, best)
		}
		return best
	case "num_nonnulls", "num_nulls":
		sum := r.constant(zero, int4Type)
		for _, arg := range args {
			if arg.op == opCall && strings.HasPrefix(arg.fn.name, "variadic") {
				return nil
			}
			counts := name == "num_nulls"
			sum = r.calculate(sum, "+", r.choose(int4Type, r.test(opIsNull, arg),
				r.constant(boolean(counts), int4Type), r.constant(boolean(!counts), int4Type)), wholeType)
		}
		return sum.as(int4Type)
	}
	return nil
}

// constantInt returns the value of a small whole constant.
func constantInt(t *term) (int, bool) {
	n, ok := t.value.small()
	return int(n), ok && t.op == opConstant && t.typ.class == integers && n == int64(int32(n))
}

func constantText(t *term) (string, bool) {
	return t.value.str, t.op == opConstant && t.value.state == known && (t.typ.class == texts || t.typ.class == untyped)
}

func (r *resolver) mathematical(name string, args []*term) *term {
	x := args[0]
	how, rounds := map[string]rounding{"round": halfAway, "trunc": towardZero, "floor": down, "ceil": up}[name]
	switch places, ok := constantInt(args[len(args)-1]); {
	case name == "abs":
		return r.abs(x)
	case rounds && x.typ.class == floats:
		f := map[rounding]func(float64) float64{halfAway: math.RoundToEven, towardZero: math.Trunc, down: math.Floor, up: math.Ceil}[how]
		return r.call(monotone("float "+name, func(v value) value { return fromFloat(f(v.float(64))) }), float8Type, x)
	case rounds && x.typ.exact() && (len(args) == 1 || ok && max(places, -places) <= 1000):
		if len(args) == 1 {
			places = 0
		}
		return r.round(x, places, how).as(typ{class: decimals, name: "numeric", scaled: true, scale: places})
	case name == "sign" && (x.typ.exact() || x.typ.class == floats):
		result := func(v value) *term { return r.constant(v, x.typ.plain()) }
		ofNaN := map[bool]value{true: zero, false: nan}[x.typ.class == floats]
		return r.choose(x.typ.plain(), r.in(x, points(nan)), result(ofNaN), r.in(x, comparing(greater, zero)), result(one),
			r.in(x, comparing(less, zero)), result(whole(-1)), r.in(x, points(zero)), result(zero), result(nullValue))
	case name == "scale" && x.typ.class == decimals && x.typ.scaled && x.typ.scale >= 0:
		return r.choose(int4Type, r.in(x, finites), r.constant(whole(int64(x.typ.scale)), int4Type), r.constant(nullValue, int4Type))
	}
	return nil
}

func (r *resolver) temporal(name string, args []*term) *term {
	unit, ok := constantText(args[0])
	switch last := args[len(args)-1]; {
	case name == "isfinite" && last.typ.numeric():
		return r.in(last, finites)
	case name == "date" && len(args) == 1:
		return r.convert(last, r.builtin("date"), explicitly)
	case !ok || len(args) != 2:
	case name == "date_trunc":
		return r.truncate(strings.ToLower(unit), last)
	case name == "extract":
		return r.extract(strings.ToLower(unit), last)
	case name == "date_part":
		if t := r.extract(strings.ToLower(unit), last); t != nil {
			return t.as(float8Type)
		}
	}
	return nil
}
