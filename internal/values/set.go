package values

import "github.com/schemalag/schemalag/catalog"

// Types that nest deeper or have more parts than this are [Unknown], even into themselves.
const (
	MaxDepth = 12
	MaxParts = 4096
)

// Set is the values of a type on one server. It is immutable and cheap to copy.
// Only [Of] makes a usable one.
type Set struct {
	model    model
	declared *catalog.TypeRef // before domains are resolved
	ref      *catalog.TypeRef
	typ      *catalog.Type
	domains  []*catalog.Type
	server   *catalog.Server
	bounds   []Bounds
}

// Of returns the set of a type, with domains resolved to their base type.
func Of(snap *catalog.Snapshot, ref *catalog.TypeRef) Set {
	b := builder{snap: snap}
	s := b.set(ref, ref.Mod, 0)
	if b.exceeded {
		s.model = newMystery()
	}
	return s
}

// Base returns the type with domains resolved.
func (s Set) Base() *catalog.TypeRef { return s.ref }

// Domains returns the domains that were resolved, outermost first.
func (s Set) Domains() []*catalog.Type { return s.domains }

func (s Set) traits() *traits { return s.model.describe() }

// oid returns the identifier by which binary arrays and records name the type.
func (s Set) oid() catalog.OID {
	if len(s.domains) > 0 {
		return s.domains[0].OID
	}
	return s.typ.OID
}

// notNull reports whether a domain rules NULL out, or may.
func (s Set) notNull() bool { return s.admits(nil) != Admitted }

func isNotNull(domain *catalog.Type) bool { return domain.NotNull }

// asText returns the set of all strings on the same server. It stands for the
// sender of a piece that the receiver cuts out of a value of another structure.
func (s Set) asText() Set {
	ref := &catalog.TypeRef{Name: catalog.Name{Schema: systemSchema, Name: "text"}, Mod: -1, SQL: "text"}
	typ := &catalog.Type{Name: ref.Name, Kind: catalog.BaseType, Size: -1}
	return Set{model: newText(0, s.server), declared: ref, ref: ref, typ: typ, server: s.server}
}

// deterministic reports whether equal strings of the set have equal bytes.
func deterministic(snap *catalog.Snapshot, collation catalog.Name) bool {
	for _, c := range snap.Collations {
		if c.Name == collation {
			return !c.Nondeterministic
		}
	}
	return true
}

const systemSchema = "pg_catalog"

type builder struct {
	snap     *catalog.Snapshot
	parts    int
	exceeded bool
}

func (b *builder) set(ref *catalog.TypeRef, mod int32, depth int) Set {
	s := Set{declared: ref, ref: ref, typ: b.snap.Type(ref.Name), server: &b.snap.Server}
	collation := ref.Collation
	for s.typ != nil && s.typ.Kind == catalog.DomainType && s.typ.Of != nil && len(s.domains) < MaxParts {
		s.domains = append(s.domains, s.typ)
		s.ref, mod = s.typ.Of, s.typ.Of.Mod
		s.typ = b.snap.Type(s.ref.Name)
		if collation.IsZero() {
			collation = s.ref.Collation
		}
	}
	if mod != s.ref.Mod || collation != s.ref.Collation {
		resolved := *s.ref
		resolved.Mod, resolved.Collation = mod, collation
		s.ref = &resolved
	}
	listed := s.typ != nil
	if !listed {
		s.typ = &catalog.Type{Name: s.ref.Name, Kind: catalog.BaseType, Size: -1}
	}
	b.parts++
	b.exceeded = b.exceeded || depth > MaxDepth || b.parts > MaxParts
	if !b.exceeded && (listed || s.ref.Name.Schema == systemSchema) {
		s.model = b.model(s, depth)
	}
	if s.model == nil {
		s.model = newMystery()
	}
	if text, ok := s.model.(*text); ok && !deterministic(b.snap, collation) {
		text.equality = byCollation
	}
	return s
}

func (b *builder) model(s Set, depth int) model {
	switch kind := s.typ.Kind; {
	case kind == catalog.EnumType:
		return newEnum(s.typ)
	case kind == catalog.CompositeType:
		fields := make([]Set, len(s.typ.Fields))
		for i, field := range s.typ.Fields {
			fields[i] = b.set(field.Type, field.Type.Mod, depth+1)
		}
		return newComposite(s.typ.Fields, fields)
	case kind == catalog.BaseType && s.ref.Name.Schema == systemSchema, isVector(s.ref.Name):
		return builtin(s)
	case kind == catalog.BaseType:
		return extension(s)
	case s.typ.Of == nil:
		return nil
	case kind == catalog.ArrayType:
		element := *s.typ.Of
		if element.Collation.IsZero() {
			element.Collation = s.ref.Collation
		}
		if n := len(s.ref.SQL) - len("[]"); s.ref.Mod >= 0 && n > 0 {
			element.SQL = s.ref.SQL[:n]
		}
		return newArray(b.set(&element, s.ref.Mod, depth+1))
	case kind == catalog.RangeType:
		return newRange(s.typ.Name, b.set(s.typ.Of, -1, depth+1))
	case kind == catalog.MultirangeType:
		return newMultirange(b.set(s.typ.Of, -1, depth+1))
	}
	return nil
}

// isVector reports whether a type is one of the two arrays with a syntax of their own.
func isVector(name catalog.Name) bool {
	return name.Schema == systemSchema && (name.Name == "int2vector" || name.Name == "oidvector")
}

// varlenaHeader is added to the typmods of strings and numerics.
const varlenaHeader = 4

func builtin(s Set) model {
	name, mod := s.ref.Name.Name, int(s.ref.Mod)
	switch name {
	case "int2", "int4", "int8", "oid", "xid", "cid", "xid8":
		return newInteger(name, s.server)
	case "numeric":
		return newNumeric(mod)
	case "float4", "float8":
		return newFloat(name)
	case "money":
		return newMoney(s.server)
	case "bool":
		return newBoolean()
	case "text":
		return newText(0, s.server)
	case "varchar":
		return newText(max(mod-varlenaHeader, 0), s.server)
	case "bpchar":
		return newPadded(max(mod-varlenaHeader, 0), s.server)
	case "name":
		return newName(s.server)
	case "char":
		return newChar(s.server)
	case "bytea":
		return newBytea()
	case "uuid":
		return newUUID()
	case "pg_lsn":
		return newLSN()
	case "bit", "varbit":
		return newBits(mod, name == "bit")
	case "json", "jsonb":
		return newJSON(name == "jsonb", s.server)
	case "xml":
		return newXML()
	case "date", "time", "timetz", "timestamp", "timestamptz":
		return newMoment(name, mod, s.server)
	case "interval":
		return newInterval(mod, s.server)
	case "inet", "cidr":
		return newNetwork(name)
	case "macaddr", "macaddr8":
		return newMAC(name)
	case "point", "line", "lseg", "box", "path", "polygon", "circle":
		return newShape(name)
	}
	return newOpaque(s)
}
