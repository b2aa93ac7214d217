package logic

import (
	"encoding/json"
	"slices"
	"strings"
)

func jsonKind(text string) string {
	switch (strings.TrimSpace(text) + " ")[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

func isEmptyJSON(text string) bool {
	text = strings.Join(strings.Fields(text), "")
	return text == "{}" || text == "[]"
}

// decode returns a JSON value as a T, or the zero T if it is of another kind.
func decode[T string | []json.RawMessage | map[string]json.RawMessage](text string) T {
	var out, none T
	if json.Unmarshal([]byte(text), &out) != nil {
		return none
	}
	return out
}

// jsonFunction makes the functions that ask for a kind or length, or returns nil.
func (r *resolver) jsonFunction(name string, args []*term) *term {
	if args[0].typ.class != jsons || len(args) != 1 {
		return nil
	}
	kind := r.call(&function{
		name:  "json kind",
		image: fixed(stringSet("object", "array", "string", "boolean", "null", "number")),
		eval:  func(a []value) value { return str(jsonKind(a[0].str)) },
	}, r.text, args[0])
	switch name {
	case "json_typeof", "jsonb_typeof":
		return kind
	case "json_array_length", "jsonb_array_length":
		return r.call(&function{name: "json length", image: fixed(naturals), eval: func(a []value) value {
			return whole(int64(len(decode[[]json.RawMessage](a[0].str))))
		}}, int4Type, args[0], r.checked(kind, stringSet("array"), r.text))
	}
	return nil
}

// jsonOperator makes the operators that look up keys, or returns nil.
func (r *resolver) jsonOperator(a *term, operator string, key *term) *term {
	if (operator == "?&" || operator == "?|") && key.op == opConstant && len(key.value.items()) > 0 && !hasNull(key.value) {
		var tests []*term
		for _, item := range key.value.items() {
			tests = append(tests, r.jsonOperator(a, "?", r.constant(item, r.text)))
		}
		return r.connect(map[string]op{"?&": opAnd, "?|": opOr}[operator], tests)
	}
	if key.typ.class != texts {
		return nil
	}
	lookUp := func(v []value) value {
		if found, ok := decode[map[string]json.RawMessage](v[0].str)[v[1].str]; ok {
			return str(string(found))
		}
		return nullValue
	}
	switch operator {
	case "?":
		return r.call(&function{name: "json ?", eval: func(v []value) value {
			isKey := func(item json.RawMessage) bool { return item[0] == '"' && decode[string](string(item)) == v[1].str }
			return boolean(lookUp(v).state == known || isKey([]byte(strings.TrimSpace(v[0].str))) || slices.ContainsFunc(decode[[]json.RawMessage](v[0].str), isKey))
		}}, boolType, a, key)
	case "->":
		return r.call(&function{name: "json ->", nullable: true, eval: lookUp}, a.typ, a, key)
	case "->>":
		text := r.call(&function{name: "json ->>", nullable: true, eval: func(v []value) value {
			switch found := lookUp(v); {
			case found.state == null || found.str == "null":
				return nullValue
			case found.str[0] == '"':
				return str(decode[string](found.str))
			case jsonKind(found.str) == "boolean" || strings.Trim(found.str, "0123456789") == "":
				return found
			}
			return value{} // jsonb may write it otherwise
		}}, r.text, a, key)
		return r.given(text, r.or(r.test(opIsNull, text), r.jsonOperator(a, "?", key)))
	}
	return nil
}
