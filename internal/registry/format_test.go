package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestParseRefuses(t *testing.T) {
	_, text := sample(t)
	edit := func(old, now string) string {
		if !strings.Contains(text, old) {
			t.Fatalf("the sample lacks %s", old)
		}
		return strings.Replace(text, old, now, 1)
	}
	for want, data := range map[string]string{
		"at most 4 MiB":               text + strings.Repeat(" ", MaxBytes),
		"nests at most":               strings.Repeat("[", 1000),
		"100000 objects":              "[" + strings.Repeat("{},", 200_000),
		"not a version":               `{"type": "record"}`,
		"unexpected end":              text[:len(text)/2],
		"after top-level value":       text + text,
		"format version 2":            edit(`"format_version": 1`, `"format_version": 2`),
		"line 4 has a merge conflict": edit(`  "subject"`, "<<<<<<< HEAD\n  \"subject\""),
		`unknown field "nullable"`:    edit(`"not_null"`, `"nullable"`),
		"cannot be a JSON string":     edit(`"not_null": true`, `"not_null": "yes"`),
		"schema.name":                 edit(`"public.orders"`, `"orders"`),
		`column "id" is listed twice`: edit(`"name": "total"`, `"name": "id"`),
		`reads column "total"`:        edit(`"name": "total"`, `"name": "sum"`),
		"types nest more than":        edit(`"of": {"name": "pg_catalog.int8"`, `"of": {"name": "public.cents"`),
		`type of column "id"`:         edit(`"pg_catalog.int4"`, `"pg_catalog.int3"`),
		"gone, and yet":               edit(`"subject"`, `"gone": true, "subject"`),
		"slag(text) is not listed":    edit(`["public.slug(text)"]`, `["public.slag(text)"]`),
	} {
		if _, err := Parse([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if v, err := Parse([]byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))); err != nil || string(v.Encode()) != text {
		t.Errorf("with a BOM and CRLF: %v", err)
	}
}

// holds fails unless data is refused, or can be judged both ways.
func holds(t *testing.T, known *Version, data []byte) (accepted bool) {
	t.Helper()
	v, err := Parse(data)
	if err != nil {
		return false
	}
	for _, got := range []Verdict{judged(Full, known, v), judged(Full, v, known), judged(Full, v, Gone(v.Subject))} {
		if strings.Contains(got.Reason, "internal error") {
			t.Errorf("%s in\n%s", got.Reason, data)
		}
	}
	return true
}

func TestNoDamagedVersionUpsetsTheRules(t *testing.T) {
	t.Parallel()
	known, text := sample(t)
	var root any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	accepted := 0
	var damage func(value any, set func(any))
	damage = func(value any, set func(any)) {
		wrong := []any{nil}
		switch node := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(node)) {
				damage(node[key], func(v any) { node[key] = v })
			}
		case []any:
			for i := range node {
				damage(node[i], func(v any) { node[i] = v })
			}
		case string:
			wrong = append(wrong, "x", "public.status")
		case float64:
			wrong = append(wrong, 3, 1<<31-1)
		}
		for _, other := range wrong {
			if set(other); holds(t, known, compact(root)) {
				accepted++
			}
		}
		set(value)
	}
	damage(root, func(v any) { root = v })
	if accepted < 100 {
		t.Errorf("only %d variants reached the rules", accepted)
	}
}

func FuzzParse(f *testing.F) {
	known, text := sample(f)
	f.Add([]byte(text))
	f.Add(Gone(known.Subject).Encode())
	f.Fuzz(func(t *testing.T, data []byte) { holds(t, known, data) })
}
