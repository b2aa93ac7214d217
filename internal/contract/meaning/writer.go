package meaning

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// PostgreSQL's codes for values whose types do not suit a function, an operator or a CASE.
const (
	undefinedFunction = "42883"
	datatypeMismatch  = "42804"
)

// written is what became of one column of an example.
type written struct {
	column string
	datum
	// failed is nil if there is a value.
	failed *setback
}

// write turns an example's input into values for the wanted columns. A column
// with no writer takes the input of its name, unless the example states what is stored.
func (p *player) write(ctx context.Context, of contract.Subject, l layout, example contract.Example, wanted func(column string) bool) (all []written) {
	input, stated := rowOf(example.Input), rowOf(example.Stored)
	for _, f := range l {
		_, isInput := input[f.name]
		_, isStated := stated[f.name]
		c := columnOf(of.Table, f.name)
		switch {
		case !wanted(f.name):
		case c != nil && c.Writer != nil:
			// The column's own writer must work, unless the example is for the reader alone.
			if accepts(of.Table, c.Writer, input) || c == of.Column && (len(input) > 0 || !isStated) {
				all = append(all, p.runWriter(ctx, of.Table, *c.Writer, f, example.Input))
			}
		case isInput && !isStated:
			asItIs := contract.SQL{Place: example.Place, Query: sqlparse.Query{SQL: "SELECT " + ident.Quote(f.name)}}
			all = append(all, p.runWriter(ctx, of.Table, asItIs, f, []contract.Field{{Name: f.name, Value: f.takes(input[f.name].Value)}}))
		}
	}
	return all
}

func columnOf(t *contract.Table, name string) *contract.Column {
	if i := slices.IndexFunc(t.Columns, func(c *contract.Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return nil
}

// accepts reports whether an input has all that a writer asks for. In a writer
// that reads relations, a name that no example gives is taken for a column of those.
func accepts(t *contract.Table, writer *contract.SQL, input row) bool {
	return !slices.ContainsFunc(writer.Columns, func(name string) bool {
		_, given := input[name]
		return !given && (len(writer.Relations) == 0 || kindOfInput(t, name) != "")
	})
}

// kindOfInput returns the kind that a table's examples give an input: one other than null if there is any.
func kindOfInput(t *contract.Table, name string) (kind contract.Kind) {
	for _, c := range t.Columns {
		for _, example := range c.Examples {
			for _, f := range example.Input {
				if f.Name == name && (kind == "" || kind == contract.NullValue) {
					kind = f.Value.Kind
				}
			}
		}
	}
	return kind
}

func (p *player) runWriter(ctx context.Context, t *contract.Table, writer contract.SQL, f field, input []contract.Field) written {
	run := func(wholeNumbers bool) (fence.Table, error) {
		var columns []string
		var args []*string
		for _, in := range input {
			args = append(args, parameter(in.Value))
			columns = append(columns, fmt.Sprintf("$%d::pg_catalog.%s AS %s", len(args), inputType(t, in, wholeNumbers), ident.Quote(in.Name)))
		}
		sql := fmt.Sprintf("SELECT %s FROM (SELECT %s OFFSET 0) AS input", f.store(fence.Scalar(writer.Query)), strings.Join(columns, ", "))
		return p.attempt(ctx, p.writing, writer.SQL, sql, args...)
	}
	result, err := run(false)
	if code := state(err); code == undefinedFunction || code == datatypeMismatch {
		if second, secondErr := run(true); state(secondErr) != code {
			result, err = second, secondErr
		}
	}
	private := p.isPrivate(ctx, p.writing, reachOf(writer.Query))
	if err != nil {
		return written{column: f.name, failed: p.setback(part{"the writer of " + ident.Quote(f.name), writer.Place, diff.Publisher, private}, err)}
	}
	return written{column: f.name, datum: returned(result.Rows[0][0], result.Types[0], private)}
}

var inputTypes = map[contract.Kind]string{contract.NumberValue: "numeric", contract.BoolValue: "bool", contract.JSONValue: "jsonb"}

// inputType returns the type that a writer sees an input as. Numbers are numeric, so that
// division does not truncate. The second try, with wholeNumbers, suits functions of integers.
func inputType(t *contract.Table, in contract.Field, wholeNumbers bool) string {
	kind := in.Value.Kind
	if kind == contract.NullValue {
		kind = kindOfInput(t, in.Name)
	}
	switch {
	case wholeNumbers && kind == contract.NullValue:
		return "int4"
	case wholeNumbers && kind == contract.NumberValue:
		if n, err := strconv.ParseInt(in.Value.Text, 10, 64); in.Value.Kind == contract.NullValue || err == nil && n == int64(int32(n)) {
			return "int4"
		} else if err == nil {
			return "int8"
		}
	}
	return cmp.Or(inputTypes[kind], "text")
}
