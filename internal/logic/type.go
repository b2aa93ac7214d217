package logic

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// class groups the types whose values behave alike. Those from booleans on are
// ordered by [compare], and those from booleans to intervals are numbers.
type class uint8

const (
	untyped class = iota // the result of a function that we do not know
	opaque
	composites
	arrays
	jsons
	booleans
	integers
	decimals
	floats
	dates
	timestamps
	instants // timestamp with time zone
	clocks
	intervals
	texts // enums too
	uuids
)

// typ is a type with its modifier, and without its domains.
type typ struct {
	class class
	name  string
	bits  int // of an integer or float; 0 for an integer without bounds
	// precision and scale are a numeric's or a time's. With scaled, all finite
	// values are multiples of 10^-scale.
	precision, scale int
	scaled           bool
	length           int // the most characters, or 0
	padded           bool
	enum             bool
	labels           []string
	collation        collation
	element          *typ
	endless          bool // an interval that can be infinite
}

var (
	boolType    = typ{class: booleans, name: "bool"}
	int4Type    = typ{class: integers, name: "int4", bits: 32}
	wholeType   = typ{class: integers, name: "int8"}
	numericType = typ{class: decimals, name: "numeric"}
	// countType has whole numbers, the infinities and NaN.
	countType  = typ{class: decimals, name: "numeric", scaled: true}
	float8Type = typ{class: floats, name: "float8", bits: 64}

	builtinTypes = map[string]typ{
		"bool": boolType, "int4": int4Type, "numeric": numericType, "float8": float8Type,
		"int2": {class: integers, bits: 16}, "int8": {class: integers, bits: 64}, "float4": {class: floats, bits: 32},
		"text": {class: texts}, "varchar": {class: texts}, "bpchar": {class: texts, padded: true},
		"date": {class: dates}, "timestamp": {class: timestamps}, "timestamptz": {class: instants},
		"time": {class: clocks}, "interval": {class: intervals},
		"uuid": {class: uuids}, "json": {class: jsons}, "jsonb": {class: jsons},
	}
)

// side is a server, as far as it decides what an expression means.
type side struct{ snapshot *catalog.Snapshot }

func (s side) utc() bool {
	zone := strings.TrimPrefix(strings.ToLower(s.snapshot.Server.TimeZone), "etc/")
	return zone == "utc" || zone == "gmt"
}

func (s side) utf8() bool { return s.snapshot.Server.Encoding == "UTF8" }

func (s side) builtin(name string, mods ...int) typ {
	t, ok := builtinTypes[name]
	t.name = name
	switch {
	case !ok:
		t.class = opaque
		if len(mods) > 0 {
			t.name += fmt.Sprint(mods)
		}
	case t.class == texts:
		t.collation = s.collation(catalog.Name{})
		if len(mods) > 0 {
			t.length = mods[0]
		}
	case t.class == intervals:
		t.endless = s.snapshot.Server.Major() >= 17
		if len(mods) > 0 {
			t.name += fmt.Sprint(mods) // it rounds or cuts fields
		}
	case len(mods) == 0:
	case t.class == decimals:
		t.scaled, t.precision, t.scale = true, min(max(mods[0], 1), 1000), min(max(append(mods, 0)[1], -1000), 1000)
	case t.class >= timestamps && t.class <= clocks:
		t.scaled, t.scale = true, min(max(mods[0], 0), 6)
	}
	return t
}

// typeOf resolves a column's type. Depth guards against a snapshot with a cycle.
func (s side) typeOf(ref *catalog.TypeRef, depth int) typ {
	if ref == nil || depth > sqlparse.MaxDepth {
		return typ{}
	}
	t := typ{class: opaque, name: ref.Name.String()}
	switch def := s.snapshot.Type(ref.Name); {
	case def != nil && def.Kind == catalog.DomainType:
		t = s.typeOf(def.Of, depth+1)
	case def != nil && def.Kind == catalog.ArrayType && def.Of != nil:
		t = arrayOf(s.typeOf(&catalog.TypeRef{Name: def.Of.Name, Mod: ref.Mod, Collation: ref.Collation}, depth+1))
	case def != nil && def.Kind == catalog.EnumType:
		t.class, t.enum = texts, true
		for _, label := range def.Labels {
			t.labels = append(t.labels, label.Text)
		}
	case def != nil && def.Kind == catalog.CompositeType:
		t.class = composites
	case def != nil && def.Extension == "citext":
		t.class, t.collation = texts, s.collation(ref.Collation)
		t.collation.name, t.collation.loose = "citext "+t.collation.name, true
		return t
	case ref.Name.Schema == "pg_catalog":
		t = s.builtin(ref.Name.Name, typeMods(ref)...)
	case ref.Mod >= 0:
		t.name += fmt.Sprint(" ", ref.Mod)
	}
	if t.class == texts && !ref.Collation.IsZero() {
		t.collation = s.collation(ref.Collation)
	}
	return t
}

func typeMods(ref *catalog.TypeRef) []int {
	switch mod := int(ref.Mod); {
	case mod < 0:
		return nil
	case ref.Name.Name == "numeric":
		return []int{(mod - 4) >> 16, ((mod-4)&0x7ff ^ 1024) - 1024}
	case ref.Name.Name == "varchar" || ref.Name.Name == "bpchar":
		return []int{mod - 4}
	default:
		return []int{mod}
	}
}

// named resolves the target of a cast.
func (s side) named(name sqlparse.Type) typ {
	t := s.builtin(name.Name, name.Mods...)
	if name.Schema != "" {
		t = s.typeOf(&catalog.TypeRef{Name: catalog.Name{Schema: name.Schema, Name: name.Name}, Mod: -1}, 0)
		if len(name.Mods) > 0 {
			t.name += fmt.Sprint(name.Mods)
		}
	}
	if name.Array {
		return arrayOf(t)
	}
	return t
}

func arrayOf(element typ) typ {
	return typ{class: arrays, name: element.name + "[]", element: &element}
}

func (t *typ) ordered() bool { return t.class >= booleans }
func (t *typ) numeric() bool { return t.class >= booleans && t.class <= intervals }
func (t *typ) exact() bool   { return t.class == integers || t.class == decimals }
func (t *typ) dated() bool   { return t.class >= dates && t.class <= instants }

// plain returns the type without its modifier.
func (t *typ) plain() typ {
	p := *t
	p.precision, p.scale, p.scaled, p.length = 0, 0, false, 0
	return p
}

// signature is equal for types in which a function sees the same value alike.
func (t *typ) signature() string {
	switch {
	case t.class == arrays:
		return t.element.signature() + "[]"
	case t.enum:
		return fmt.Sprintf("%s%q", t.name, t.labels)
	case t.padded:
		return fmt.Sprint("bpchar", t.length, t.collation.letters)
	case t.class == texts:
		return fmt.Sprint("text", t.collation.letters, t.collation.loose)
	case t.class == decimals && t.scaled:
		return fmt.Sprint(t.name, t.scale)
	}
	return t.name
}
