package meaning

import (
	"encoding/json"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
)

var inArray = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// asArray writes an example's list as PostgreSQL writes an array. Any other value stays as it is.
func asArray(v contract.Value) contract.Value {
	if v.Kind == contract.JSONValue && strings.HasPrefix(v.Text, "[") {
		v.Kind, v.Text = contract.TextValue, element(json.RawMessage(v.Text))
	}
	return v
}

func element(raw json.RawMessage) string {
	var list []json.RawMessage
	var text string
	switch {
	case string(raw) == "null":
		return "NULL"
	case json.Unmarshal(raw, &list) == nil:
		elements := make([]string, len(list))
		for i, item := range list {
			elements[i] = element(item)
		}
		return "{" + strings.Join(elements, ",") + "}"
	case json.Unmarshal(raw, &text) != nil:
		text = string(raw)
	}
	return `"` + inArray.Replace(text) + `"`
}

// takes returns a value of an example in the form that the column reads.
func (f field) takes(v contract.Value) contract.Value {
	if strings.HasSuffix(f.sqlType, "[]") || strings.HasPrefix(f.base, "_") {
		return asArray(v)
	}
	return v
}
