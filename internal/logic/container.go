package logic

import "strings"

// This file evaluates tests of ranges and composites, on the text that PostgreSQL writes for them.

// rangeTests take a range or a multirange without its braces. A bound that has a
// comma or a bracket is quoted, so the ends of the text tell all.
var rangeTests = map[string]func(text string) bool{
	"isempty":   func(text string) bool { return text == "empty" || text == "" },
	"lower_inc": func(text string) bool { return strings.HasPrefix(text, "[") },
	"upper_inc": func(text string) bool { return strings.HasSuffix(text, "]") },
	"lower_inf": func(text string) bool { return strings.HasPrefix(text, "(,") },
	"upper_inf": func(text string) bool { return strings.HasSuffix(text, ",)") },
}

// rangeFunction makes one of the [rangeTests], or returns nil.
func (r *resolver) rangeFunction(name string, args []*term) *term {
	test := rangeTests[name]
	if test == nil || len(args) != 1 || args[0].typ.class != opaque {
		return nil
	}
	return r.call(&function{name: name + signatures(args), about: "function " + name, eval: func(a []value) value {
		return boolean(test(strings.TrimSuffix(strings.TrimPrefix(a[0].str, "{"), "}")))
	}}, boolType, args...)
}

// everyField returns an evaluation of whether all fields of a record are NULL, or none is.
func everyField(wantNull bool) func([]value) value {
	return func(a []value) value {
		text, ok := strings.CutPrefix(a[0].str, "(")
		if !ok || text == ")" { // which is one NULL field, or no field
			return value{}
		}
		// A quote within quotes is written twice, and nothing is written for NULL.
		start, quoted := 0, false
		for i := range len(text) {
			if text[i] == '"' {
				quoted = !quoted
			} else if !quoted && (text[i] == ',' || text[i] == ')') {
				if (i == start) != wantNull {
					return zero
				}
				start = i + 1
			}
		}
		return one
	}
}
