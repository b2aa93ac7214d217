package logic

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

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
	float8Type  = typ{class: floats, name: "float8", bits: 64}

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
	zone := strings.TrimPrefix(s.snapshot.Server.TimeZone, "Etc/")
	return zone == "UTC" || zone == "GMT"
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

func arrayOf(element typ) typ { return typ{class: arrays, name: element.name + "[]", element: &element} }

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

// step returns the distance between neighbouring finite values, or nil.
func (t *typ) step() *big.Rat {
	switch {
	case t.class == dates:
		return day.num
	case t.scaled && t.class == decimals:
		return powerOfTen(-t.scale)
	case t.scaled:
		return powerOfTen(6 - t.scale)
	case t.numeric() && t.class != decimals && t.class != floats:
		return one.num
	}
	return nil
}

// domain returns the values of the type, and NULL.
func (t *typ) domain() set {
	s := anyValue
	switch t.class {
	case booleans:
		s = between(zero, one)
	case integers:
		s = finites
		if t.bits > 0 {
			s = between(whole(-1<<(t.bits-1)), whole(1<<(t.bits-1)-1))
		}
	case decimals:
		s = finites.or(specials)
		if t.precision > 0 {
			limit := number(powerOfTen(t.precision - t.scale))
			s = span(cut{negate(limit), true}, cut{limit, false}).or(points(nan))
		}
	case floats:
		limit := math.MaxFloat64
		if t.bits == 32 {
			limit = math.MaxFloat32
		}
		s = between(fromFloat(-limit), fromFloat(limit)).or(specials)
	case dates, timestamps, instants:
		s = finites.or(infinities)
	case clocks:
		s = between(zero, day)
	case intervals:
		s = finites
		if t.endless {
			s = s.or(infinities)
		}
	case texts:
		s = comparing(equal|greater, str(""))
		if t.enum {
			s = stringSet(t.labels...)
		}
	case uuids:
		s = between(str("00000000-0000-0000-0000-000000000000"), str("ffffffff-ffff-ffff-ffff-ffffffffffff"))
	default:
	}
	return s.orNull()
}

func stringSet(members ...string) set {
	values := make([]value, len(members))
	for i, member := range members {
		values[i] = str(member)
	}
	return points(values...)
}

// nearest returns the type's first value from a cut, upward or downward.
func (t *typ) nearest(c cut, step *big.Rat, how rounding) value {
	var v value
	if t.class == floats {
		v = fromFloat(c.at.float(t.bits))
	} else {
		v = roundTo(c.at, step, how)
	}
	by := cut{v, how == down}.compare(c)
	switch toward := float64(2*int(how) - 1); {
	case by == 0 || (by > 0) == (how == up):
		return v
	case t.bits == 32 && t.class == floats:
		return fromFloat(float64(math.Nextafter32(float32(v.float(32)), float32(math.Inf(int(toward))))))
	case t.class == floats:
		return fromFloat(math.Nextafter(v.float(64), math.Inf(int(toward))))
	case how == up:
		return add(v, number(step))
	}
	return subtract(v, number(step))
}

// snap shrinks each stretch of a subset of the domain until its ends are values
// of the type.
func (t *typ) snap(s set) set {
	step := t.step()
	if step == nil && t.class != floats && t.class != texts || !s.bounded() {
		return s
	}
	out := set{null: s.null}
	for from, to := range s.spans() {
		if t.class == texts && compare(from.at, to.at) == 0 && !t.fits(from.at.str) {
			continue
		}
		if from.at.num != nil {
			from = cut{t.nearest(from, step, up), false}
		}
		if to.at.num != nil {
			to = cut{t.nearest(to, step, down), true}
		}
		if from.compare(to) < 0 {
			out.cuts = append(out.cuts, from, to)
		}
	}
	return out
}

func (t *typ) fits(text string) bool {
	return (t.length == 0 || utf8.RuneCountInString(text) <= t.length) && (!t.padded || !strings.HasSuffix(text, " "))
}

// list returns the values of a snapped set, if there are no more than limit.
func (t *typ) list(s set, limit int) ([]value, bool) {
	if !s.bounded() || len(s.cuts) > 2*limit {
		return nil, !s.hasValues()
	}
	var values []value
	step := t.step()
	for from, to := range s.spans() {
		if compare(from.at, to.at) == 0 {
			values = append(values, from.at)
			continue
		}
		if step == nil || from.at.num == nil || to.at.num == nil ||
			compare(subtract(to.at, from.at), multiply(number(step), whole(int64(limit-len(values))))) >= 0 {
			return nil, false
		}
		for v := from.at; compare(v, to.at) <= 0; v = add(v, number(step)) {
			values = append(values, v)
		}
	}
	return values, len(values) <= limit
}
