package meaning

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// datum is a value that an example states or that SQL has returned.
type datum struct {
	contract.Value
	// oid is the type of a returned value.
	oid catalog.OID
	// private is set if it could have come from a real row.
	private bool
}

// row is a made-up row, by column.
type row map[string]datum

func rowOf(fields []contract.Field) row {
	r := row{}
	for _, f := range fields {
		r[f.Name] = datum{Value: f.Value}
	}
	return r
}

func returned(text *string, oid catalog.OID, private bool) datum {
	if text == nil {
		return datum{contract.Value{Kind: contract.NullValue}, oid, private}
	}
	v := contract.Value{Kind: contract.TextValue, Text: *text}
	switch oid {
	case pgtype.BoolOID:
		v = contract.Value{Kind: contract.BoolValue, Text: fmt.Sprint(*text == "t")}
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		v.Kind = contract.NumberValue
	case pgtype.JSONOID, pgtype.JSONBOID:
		v.Kind = contract.JSONValue
	}
	return datum{v, oid, private}
}

// parameter returns a value as [fence.Session.Query] takes it.
func parameter(v contract.Value) *string {
	if v.Kind == contract.NullValue {
		return nil
	}
	return &v.Text
}

// sameValue reports whether two values are equal without the help of a server: as text, or as numbers.
func sameValue(a, b contract.Value) bool {
	if a.Kind == contract.NullValue || b.Kind == contract.NullValue {
		return a.Kind == b.Kind
	}
	if a.Kind == contract.NumberValue && b.Kind == contract.NumberValue {
		x, xOK := new(big.Rat).SetString(a.Text)
		y, yOK := new(big.Rat).SetString(b.Text)
		if xOK && yOK {
			return x.Cmp(y) == 0
		}
	}
	return a.Text == b.Text
}

// equal reports whether a returned value equals a stated one, as the returned
// type compares. A stated value that the type refuses is not equal.
func (p *player) equal(ctx context.Context, side diff.Side, got datum, want contract.Value) (bool, error) {
	switch {
	case sameValue(got.Value, want):
		return true, nil
	case got.Kind == contract.NullValue || want.Kind == contract.NullValue:
		return false, nil
	case got.Kind == contract.JSONValue:
		got.oid = pgtype.JSONBOID // json has no equality
	case got.oid == pgtype.RecordOID: // which cannot be read back
		return false, nil
	}
	name, err := p.query(ctx, side, "SELECT pg_catalog.format_type($1::pg_catalog.oid, -1)", new(fmt.Sprint(got.oid)))
	if err != nil {
		return false, err
	}
	if strings.HasSuffix(*name.Rows[0][0], "[]") {
		want = asArray(want)
	}
	result, err := p.query(ctx, side, fmt.Sprintf("SELECT $1::%[1]s = $2::%[1]s", *name.Rows[0][0]), &got.Text, &want.Text)
	if f, ok := errors.AsType[*fence.Failure](err); ok && f.Telling() {
		return false, nil
	}
	return err == nil && *result.Rows[0][0] == "t", err
}

//go:embed private.sql
var privateSQL string

// reach is what some SQL names beyond the made-up row.
type reach struct {
	sql                           string
	functions, columns, relations []string
}

// add takes in a query, of whose relations only those given are really read.
func (r *reach) add(q sqlparse.Query, relations []sqlparse.Mention) {
	r.sql, r.columns = r.sql+" "+q.SQL, append(r.columns, q.Columns...)
	for _, f := range q.Functions {
		r.functions = append(r.functions, f.Name)
	}
	for _, relation := range relations {
		r.relations = append(r.relations, relation.Name)
	}
}

func reachOf(q sqlparse.Query) (r reach) {
	r.add(q, q.Relations)
	return r
}

// isPrivate reports whether SQL could return a value of a real row. Where that cannot be told, it could.
func (p *player) isPrivate(ctx context.Context, side diff.Side, r reach) bool {
	list := func(names []string) *string { return new(asJSON(append([]string{}, names...))) }
	result, err := p.query(ctx, side, privateSQL, &r.sql, list(r.functions), list(r.columns), list(r.relations))
	return err != nil || *result.Rows[0][0] == "t"
}
