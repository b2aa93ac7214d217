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
	var numbers vector[int16]
	var collations, classes vector[uint32]
	var scratch []IndexKey
	var exprs, predicate pgtype.DriverBytes
	// A table's indexes mostly come together, and are added at once.
	var last *Table
	var batch []Index
	flush := func() {
		if last != nil {
			last.Indexes, batch = slices.Concat(last.Indexes, batch), batch[:0]
		}
	}
	defer flush()
	return r.each("indexes", []any{
		&oid, &table, &keys, &numbers, &collations, &classes, &x.Unique, &x.Primary, &x.Exclusion,
		&x.NullsNotDistinct, &x.Deferrable, &x.Identity, &x.Invalid, &x.Unready, &exprs, &predicate,
	}, func() {
		t := r.tables[OID(table)]
		if t == nil {
			return
		}
		r.cite(t, citesRelation, OID(oid))
		index, rel := x, r.other(OID(oid))
		index.Name, index.Method, index.Inherited = rel.name, r.methods[rel.method], rel.partition
		index.Constraint, index.Include = x.Primary, t.named(numbers[keys:])
		scratch = scratch[:0]
		for i, number := range numbers[:keys] {
			key := IndexKey{Collation: r.keyCollation(t, OID(collations[i])), Class: r.classes[OID(classes[i])]}
			if c := t.numbered(number); c != nil {
				key.Column = c.Name
			} else {
				key.Type = r.keyTypes[indexKey{OID(oid), int16(i + 1)}]
			}
			scratch = append(scratch, key)
		}
		index.Keys = r.keyLists.share(scratch)
		index.Exprs = r.expr(exprs, t, indexKeysExpr, OID(oid))
		index.Predicate = r.expr(predicate, t, indexPredicateExpr, OID(oid))
		if t != last {
			flush()
		}
		last, batch = t, append(batch, index)
	})
}

func (r *reader) constraints() error {
	var c Check
	var oid, table, domain, referenced uint32
	var kind byte
	var numbers pgtype.FlatArray[int16]
	var operators pgtype.FlatArray[string]
	var name, tree pgtype.DriverBytes
	return r.each("constraints", []any{
		&oid, &table, &domain, &name, &kind, &c.NotValid, &c.NotEnforced, &c.Inherited,
		&numbers, &referenced, &tree, &operators,
	}, func() {
		r.count(OID(table), rowCount{constraints: 1})
		c.Name = r.word(name)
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
			r.editor.open(t)
			t.numbered(numbers[0]).NotValid = true
			r.editor.close()
		case kind == 'f':
			if to := r.tables[OID(referenced)]; to != nil {
				r.cite(t, citesRelation, to.OID)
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
	if len(operators) > 0 {
		t.Indexes[i].Keys = slices.Clone(t.Indexes[i].Keys) // other indexes may share them
	}
	for k, operator := range operators {
		t.Indexes[i].Keys[k].Operator = operator
	}
}
