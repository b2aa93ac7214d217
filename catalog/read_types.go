package catalog

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

var typeKinds = map[byte]TypeKind{
	'b': BaseType, 'p': BaseType, 'd': DomainType, 'e': EnumType, 'c': CompositeType,
	'a': ArrayType, 'r': RangeType, 'm': MultirangeType,
}

// typeKey is one use of a type.
type typeKey struct {
	oid       OID
	mod       int32
	collation OID
}

// ref returns the shared value for a use of a type. loadTypes fills it in.
func (r *reader) ref(key typeKey) *TypeRef {
	ref := r.refs[key]
	if ref == nil {
		ref = &TypeRef{Mod: key.mod}
		r.refs[key] = ref
	}
	return ref
}

// loadTypes reads users' own types and those that columns use, and then what
// these are built from, until nothing is missing.
func (r *reader) loadTypes() error {
	var composites, wanted []OID
	for _, other := range r.others {
		if other.composite {
			composites = append(composites, other.oid)
		}
	}
	var oid OID
	if err := r.each("own_types", []any{&oid}, func() { wanted = append(wanted, oid) }, composites); err != nil {
		return err
	}
	asked := map[OID]bool{}
	for {
		for key := range r.refs {
			if !asked[key.oid] && r.types[key.oid] == nil {
				asked[key.oid] = true
				wanted = append(wanted, key.oid)
			}
		}
		if len(wanted) == 0 {
			break
		}
		if err := r.readTypes(wanted); err != nil {
			return err
		}
		wanted = nil
	}
	var label Label
	err := r.each("labels", []any{&oid, &label.OID, &label.Text}, func() {
		if t := r.types[oid]; t != nil {
			t.Labels = append(t.Labels, label)
			r.labels[label.OID] = label.Text
		}
	})
	if err != nil {
		return err
	}
	r.makeSalt()
	return r.nameRefs()
}

func (r *reader) readTypes(oids []OID) error {
	var t Type
	var schema OID
	var of typeKey
	var kind byte
	var tree pgtype.DriverBytes
	err := r.each("types", []any{
		&t.OID, &schema, &t.Name.Name, &kind, &of.oid, &of.mod, &of.collation, &t.NotNull, &tree,
		&t.Size, &t.TextOnly, &t.NoEquality, &t.RowOfTable, &t.Extension,
	}, func() {
		typ := t
		typ.Name.Schema, typ.Kind = r.schemas[schema], typeKinds[kind]
		if of.oid != 0 {
			typ.Of = r.ref(of)
		}
		if tree != nil {
			r.domainDefaults[t.OID] = slices.Clone(tree)
		}
		r.types[t.OID] = &typ
	}, oids)
	if err != nil {
		return err
	}
	var name string
	return r.each("fields", []any{&t.OID, &name, &of.oid, &of.mod, &of.collation}, func() {
		r.types[t.OID].Fields = append(r.types[t.OID].Fields, Field{name, r.ref(of)})
	}, oids)
}

func (r *reader) nameRefs() error {
	var oids []OID
	var mods []int32
	for key := range r.refs {
		oids, mods = append(oids, key.oid), append(mods, key.mod)
	}
	var key typeKey
	var sql string
	spelled := map[typeKey]string{}
	if err := r.each("type_names", []any{&key.oid, &key.mod, &sql}, func() { spelled[key] = sql }, oids, mods); err != nil {
		return err
	}
	for key, ref := range r.refs {
		now := TypeRef{Mod: key.mod, SQL: spelled[typeKey{oid: key.oid, mod: key.mod}], Collation: r.collation(key.collation)}
		t := r.types[key.oid]
		if t != nil {
			now.Name = t.Name
		}
		switch {
		case r.keptRefs[key] != nil:
			r.keptRefsDiffer = r.keptRefsDiffer || *ref != now
		case t == nil:
			return fmt.Errorf("the catalog refers to type %d, which pg_type lacks", key.oid)
		default:
			*ref = now
		}
	}
	return nil
}

// makeSalt ties local fingerprints to this database, and to the names that the
// text of their expressions may spell out.
func (r *reader) makeSalt() {
	h := sha256.New()
	_, _ = fmt.Fprintln(h, r.snap.Server.SystemID, r.snap.Server.Address, r.origin.database)
	for _, oid := range slices.Sorted(maps.Keys(r.types)) {
		if t := r.types[oid]; oid >= firstLocalOID {
			_, _ = fmt.Fprintln(h, oid, t.Name, t.Labels)
			for _, field := range t.Fields {
				_, _ = fmt.Fprintln(h, field.Name)
			}
		}
	}
	r.salt = string(h.Sum(nil))
}
