// Package recordtest holds records to docs/record.schema.json.
package recordtest

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Validate fails the test unless the JSON fits the schema.
func Validate(t testing.TB, text []byte) {
	t.Helper()
	if err := Check(text); err != nil {
		t.Errorf("%v\nin %s", err, text)
	}
}

// Check says why the JSON does not fit the schema. It is stricter than the
// published one: a property that the schema does not describe is an error.
func Check(text []byte) error {
	schema, err := compiled()
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

var compiled = sync.OnceValues(func() (*jsonschema.Schema, error) {
	_, here, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(here), "../../../docs/record.schema.json"))
	if err != nil {
		return nil, err
	}
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	forbidOthers(schema)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("record.schema.json", schema); err != nil {
		return nil, err
	}
	return compiler.Compile("record.schema.json")
})

// forbidOthers closes each object that the schema defines. Conditions have no type, and stay open.
func forbidOthers(node any) {
	object, _ := node.(map[string]any)
	for _, child := range object {
		forbidOthers(child)
	}
	if object["type"] != nil && object["properties"] != nil {
		object["additionalProperties"] = false
	}
}
