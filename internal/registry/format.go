package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/textfile"
)

const (
	fileFormat  = "schemalag-registry"
	fileVersion = 1
	// MaxBytes bounds the JSON of one version.
	MaxBytes = 4 << 20
	maxDepth = 16
	// maxItems bounds each list. It is PostgreSQL's limit on columns.
	maxItems = 1600
)

type header struct {
	Format string `json:"format"`
	// FormatVersion is not the version of the table.
	FormatVersion int `json:"format_version"`
}

type file struct {
	header
	Version
}

func compact[T any](value T) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // none of these types can fail
	return bytes.TrimSpace(b.Bytes())
}

// Encode writes the version as JSON with one line for each column, constraint
// and type, which is what shows in a review.
func (v *Version) Encode() []byte {
	var out bytes.Buffer
	line := func(indent string) { out.WriteString("\n" + indent) }
	var open []byte // the brackets around this place
	inList := func() bool { return string(open) == "{[" }
	walk([]byte(ident.Printable(string(compact(file{header{fileFormat, fileVersion}, *v})))), func(c byte, quoted bool) {
		switch {
		case quoted:
		case c == '{' || c == '[':
			open = append(open, c)
		case c == ']' && inList():
			line("  ")
		case c == '}' && len(open) == 1:
			line("")
		}
		switch out.WriteByte(c); {
		case quoted:
		case c == '}' || c == ']':
			open = open[:len(open)-1]
		case len(open) == 1 && (c == '{' || c == ','):
			line("  ")
		case inList() && (c == '[' || c == ','):
			line("    ")
		case c == ',' || c == ':':
			out.WriteByte(' ')
		}
	})
	return append(out.Bytes(), '\n')
}

// walk passes each byte of JSON, and whether it is part of a string.
func walk(data []byte, visit func(c byte, quoted bool)) {
	var quoted, escaped bool
	for _, c := range data {
		visit(c, quoted || c == '"')
		quoted, escaped = quoted != (c == '"' && !escaped), quoted && c == '\\' && !escaped
	}
}

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7})( |$)`)

// conflict returns the line on which a merge has left its markers, or 0.
func conflict(text []byte) int {
	if at := conflictMarker.FindIndex(text); at != nil {
		return lineAt(text, at[0])
	}
	return 0
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte{'\n'}) }

const addAgain = "keep the version that was merged first, delete the other, and run schemalag registry add again"

// Parse reads one version, which may come from anyone. It refuses one that is
// past the limits, or that lacks a part which another part names.
func Parse(data []byte) (*Version, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("a version has at most %d MiB", MaxBytes>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	data = []byte(text)
	if line := conflict(data); line > 0 {
		return nil, fmt.Errorf("line %d has a merge conflict, as when two branches add the same number; %s", line, addAgain)
	}
	if err := checkShape(data); err != nil {
		return nil, err
	}
	var f file
	if err := json.Unmarshal(data, &f.header); err != nil {
		return nil, fmt.Errorf("not a version: %w", located(data, err))
	}
	switch {
	case f.Format != fileFormat:
		return nil, fmt.Errorf("not a version: its format is not %q", fileFormat)
	case f.FormatVersion != fileVersion:
		return nil, fmt.Errorf("it has format version %d, and this schemalag reads only %d", f.FormatVersion, fileVersion)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&f); err == nil {
		err = f.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("damaged version: %w", located(data, err))
	}
	f.scrub()
	return &f.Version, nil
}

// checkShape comes before anything is allocated for the text.
func checkShape(data []byte) error {
	const maxObjects = 100_000
	var depth, deepest, objects int
	walk(data, func(c byte, quoted bool) {
		switch {
		case quoted:
		case c == '{' || c == '[':
			depth, deepest, objects = depth+1, max(deepest, depth+1), objects+1
		case c == '}' || c == ']':
			depth--
		}
	})
	if deepest > maxDepth || objects > maxObjects {
		return fmt.Errorf("a version nests at most %d deep, and has at most %d objects and lists", maxDepth, maxObjects)
	}
	return nil
}

func located(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(data, int(syntax.Offset)), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %s", lineAt(data, min(int(wrong.Offset), len(data))), wrong.Field, wrong.Value)
	}
	return err
}

// validate checks what package diff relies on.
func (v *Version) validate() error {
	switch {
	case v.Subject.IsZero() || v.Number < 0:
		return errors.New("it has no subject, or a negative number")
	case v.Gone && !bytes.Equal(compact(v), compact(Version{Subject: v.Subject, Number: v.Number, Gone: true})):
		return errors.New("it is gone, and yet describes a table")
	case v.Gone:
		return nil
	case !v.Operations.Any() || v.ColumnList != nil && len(v.ColumnList) == 0:
		return errors.New("it sends nothing")
	case max(len(v.Columns), len(v.ColumnList), len(v.Checks), len(v.Indexes), len(v.Filters), len(v.Types), len(v.Functions)) > maxItems:
		return fmt.Errorf("a list has more than %d entries", maxItems)
	case slices.Contains(v.Filters, nil) || slices.Contains(v.Types, nil) || slices.Contains(v.Functions, nil):
		return errors.New("a list holds null")
	}
	if err := errors.Join(v.validateTypes(), v.validateTable()); err != nil {
		return err
	}
	var snapshot bytes.Buffer
	if err := (catalog.File{Publisher: v.writer()}).Encode(&snapshot); err != nil {
		return err
	}
	_, err := catalog.Decode(snapshot.Bytes())
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

func (v *Version) validateTypes() error {
	seen := map[catalog.Name]bool{}
	for _, t := range v.Types {
		if seen[t.Name] || t.Name.IsZero() {
			return fmt.Errorf("type %s is listed twice, or has no name", t.Name)
		}
		seen[t.Name] = true
	}
	return nil
}

func (v *Version) validateTable() error {
	has := map[string]bool{}
	for _, c := range v.Columns {
		if has[c.Name] || c.Name == "" {
			return fmt.Errorf("column %q is listed twice, or has no name", c.Name)
		}
		has[c.Name] = true
	}
	for _, x := range v.Indexes {
		if len(x.Keys) == 0 || x.Primary && (x.Exprs != nil || !x.Unique) {
			return fmt.Errorf("index %q has no keys, or cannot be a primary key", x.Name)
		}
	}
	for _, e := range v.exprs() {
		if e.SQL == "" {
			return errors.New("an expression has no sql")
		}
		if i := slices.IndexFunc(e.Columns, func(name string) bool { return !has[name] }); i >= 0 {
			return fmt.Errorf("an expression reads column %q, which is missing", e.Columns[i])
		}
		for _, signature := range e.Functions {
			if !slices.ContainsFunc(v.Functions, func(f *catalog.Function) bool { return f.Signature == signature }) {
				return fmt.Errorf("function %s is not listed", signature)
			}
		}
	}
	return nil
}
