package catalog

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// indexKey is a position, from 1, in an index.
type indexKey struct {
	index  OID
	number int16
}

func (r *reader) indexTypes() error {
	var table OID
	var key indexKey
	var typ typeKey
	return r.each("index_types", []any{&table, &key.index, &key.number, &typ.oid, &typ.mod}, func() {
		if r.tables[table] != nil {
			r.keyTypes[key] = r.ref(typ)
		}
	})
}

func (r *reader) indexes() error {
	var x Index
	var oid, table uint32
	var keys int16
	var numbers pgtype.FlatArray[int16]
	var collations, classes pgtype.FlatArray[uint32]
	var exprs, predicate pgtype.DriverBytes
	return r.each("indexes", []any{
		&oid, &table, &keys, &numbers, &collations, &classes, &x.Unique, &x.Primary, &x.Exclusion,
		&x.NullsNotDistinct, &x.Deferrable, &x.Identity, &x.Invalid, &x.Unready, &exprs, &predicate,
	}, func() {
		t := r.tables[OID(table)]
		if t == nil {
			return
		}
		index, rel, names := x, r.others[OID(oid)], t.named(numbers)
		index.Name, index.Method, index.Inherited = rel.name.Name, r.methods[rel.method], rel.partition
		index.Constraint = x.Primary
		index.Keys = make([]IndexKey, keys)
		for i := range index.Keys {
			index.Keys[i] = IndexKey{Column: names[i], Collation: r.collation(OID(collations[i])), Class: r.classes[OID(classes[i])]}
			if names[i] == "" {
				index.Keys[i].Type = r.keyTypes[indexKey{OID(oid), int16(i + 1)}]
			}
		}
		if len(names) > int(keys) {
			index.Include = names[keys:]
		}
		index.Exprs = r.expr(exprs, t, indexKeysExpr, OID(oid))
		index.Predicate = r.expr(predicate, t, indexPredicateExpr, OID(oid))
		t.Indexes = append(t.Indexes, index)
	})
}

func (r *reader) constraints() error {
	var c Check
	var oid, table, domain, referenced uint32
	var kind byte
	var numbers pgtype.FlatArray[int16]
	var operators pgtype.FlatArray[string]
	var tree pgtype.DriverBytes
	return r.each("constraints", []any{
		&oid, &table, &domain, &c.Name, &kind, &c.NotValid, &c.NotEnforced, &c.Inherited,
		&numbers, &referenced, &tree, &operators,
	}, func() {
		t, d := r.tables[OID(table)], r.types[OID(domain)]
		switch {
		case d != nil && kind == 'c':
			c.Expr = r.expr(tree, nil, checkExpr, OID(oid))
			d.Checks = append(d.Checks, c)
		case t == nil || !t.IsTable():
		case kind == 'c':
			c.Expr = r.expr(tree, t, checkExpr, OID(oid))
			t.Checks = append(t.Checks, c)
		case kind == 'n':
			t.numbered(numbers[0]).NotValid = true
		case kind == 'f':
			if to := r.tables[OID(referenced)]; to != nil {
				t.ForeignKeys = append(t.ForeignKeys, ForeignKey{c.Name, t.named(numbers), to.Name, c.Inherited})
			}
		default:
			t.markConstraint(c.Name, operators)
		}
	})
}

// markConstraint notes that the index of that name enforces a constraint.
func (t *Table) markConstraint(name string, operators []string) {
	i := slices.IndexFunc(t.Indexes, func(x Index) bool { return x.Name == name })
	if i < 0 {
		return
	}
	t.Indexes[i].Constraint = true
	for k, operator := range operators {
		t.Indexes[i].Keys[k].Operator = operator
	}
}
