package values

import (
	"fmt"
	"regexp"
	"strings"
)

// extension returns the model of a base type that is not built in.
func extension(s Set) model {
	m := newOpaque(s)
	switch s.typ.Extension + "." + s.typ.Name.Name {
	case "citext.citext":
		folded := newText(0, s.server)
		folded.equality = ignoringCase
		return folded
	case "hstore.hstore":
		m.samples, m.check = []string{`"a"=>"1"`, ""}, checkHstore
		m.binaries = map[string]string{m.samples[0]: "\x00\x00\x00\x01\x00\x00\x00\x01a\x00\x00\x00\x011"}
		m.holding = func(word string) string { return `"a"=>` + quoteJSON(word) }
	case "ltree.ltree":
		m.samples, m.check = []string{"a.b", "", "1"}, checkLtree
		m.novelty, m.since, m.noveltyError = "a-b", 16, "ltree syntax error at character 2"
		return &labelPath{m}
	case "vector.vector", "vector.halfvec":
		m.wide = false
		return &vector{m}
	case "postgis.geometry", "postgis.geography":
		m.wide = false
		return &geometry{m, parseGeometryMod(s.ref.SQL)}
	}
	return m
}

func checkHstore(text string) reading {
	if text != "" && isASCII(text) && !strings.ContainsAny(text, spaces+`="\`) {
		return refuses(Syntax, "syntax error in hstore: unexpected end of string")
	}
	return unsure
}

var (
	plainLtree   = regexp.MustCompile(`^\w+(?:\.\w+)*$`)
	invalidLtree = regexp.MustCompile(`^\w*[ -,/:-@\[-^{-~]`)
)

func checkLtree(text string) reading {
	if len(text) > longestLiteral {
		return unsure // the limits on labels differ between versions
	}
	if plainLtree.MatchString(text) {
		return stores(text)
	}
	if start := invalidLtree.FindString(text); start != "" {
		return refuses(Syntax, "ltree syntax error at character %d", len(start))
	}
	return unsure
}

// labelPath models ltree, whose values grow by labels and not by long words.
type labelPath struct{ *opaque }

func (m *labelPath) boundaries(w wish) []string {
	const mostLabels = 65535
	values := m.opaque.boundaries(w)
	for _, n := range w.lengths {
		values = append(values, strings.Repeat("a.", min(n/2, mostLabels-1))+"a")
	}
	return values
}

// vector models pgvector's dense vectors, whose typmod is their dimension.
type vector struct{ *opaque }

func (m *vector) boundaries(wish) []string {
	of := func(dimensions int32) string { return "[" + strings.Repeat("1,", int(dimensions)-1) + "1]" }
	if m.self.ref.Mod > 0 {
		return []string{of(m.self.ref.Mod)}
	}
	return []string{of(1), of(2)}
}

func (m *vector) input(text string, from source) reading {
	if !sameBaseType(from.Set, m.self) {
		return unsure
	}
	if want, got := int(m.self.ref.Mod), strings.Count(text, ",")+1; want > 0 && got != want {
		return refuses(Modifier, "expected %d dimensions, not %d", want, got)
	}
	return stores(text)
}

// geometry models PostGIS's types, whose typmod fixes shape, axes and reference system.
type geometry struct {
	*opaque
	geometryMod
}

// geometryMod is a typmod. An empty shape or srid allows any.
type geometryMod struct {
	set               bool
	shape, axes, srid string
}

var (
	geometryModText = regexp.MustCompile(`\((\w+?)(Z?M?)(?:,(\d+))?\)$`)
	geometrySample  = regexp.MustCompile(`^(?:SRID=(\d+);)?(\w+) (?:(Z?M?) )?(?:EMPTY|\(\(1[ 1]+\)\))$`)
)

func parseGeometryMod(sql string) geometryMod {
	parts := geometryModText.FindStringSubmatch(sql)
	if parts == nil {
		return geometryMod{}
	}
	if parts[1] == "Geometry" {
		parts[1] = ""
	}
	return geometryMod{true, parts[1], parts[2], parts[3]}
}

// boundaries returns literals in EWKT, though values are sent in hexadecimal.
func (m *geometry) boundaries(wish) []string {
	shapes, axes, srids := []string{m.shape}, []string{m.axes}, []string{m.srid}
	if m.shape == "" {
		shapes = []string{"Point", "LineString"}
	}
	if !m.set {
		axes = []string{"", "Z"}
	}
	if m.srid == "" {
		srids = []string{"4326", "4269"}
	}
	var values []string
	for _, srid := range srids {
		for _, axis := range axes {
			for _, shape := range shapes {
				body := "EMPTY"
				if shape == "MultiPoint" { // PostGIS takes an empty one for a point
					body = "((1 1" + strings.Repeat(" 1", len(axis)) + "))"
				}
				values = append(values, fmt.Sprintf("SRID=%s;%s %s", srid, strings.TrimSpace(shape+" "+axis), body))
			}
		}
	}
	return values
}

func (m *geometry) covers(from source) bool {
	sent, ok := from.model.(*geometry)
	return ok && sameBaseType(from.Set, m.self) && (!m.set ||
		sent.set && sent.axes == m.axes && (m.shape == "" || m.shape == sent.shape) && (m.srid == "" || m.srid == sent.srid))
}

func (m *geometry) input(text string, from source) reading {
	if m.covers(from) {
		return stores(text)
	}
	parts := geometrySample.FindStringSubmatch(text)
	if parts == nil || !sameBaseType(from.Set, m.self) {
		return unsure
	}
	srid, shape, axes := parts[1], parts[2], parts[3]
	switch {
	case m.srid != "" && srid != "" && srid != m.srid:
		return refuses(Modifier, "Geometry SRID (%s) does not match column SRID (%s)", srid, m.srid)
	case m.shape == "Multi"+shape, m.shape == "GeometryCollection":
		return unsure // PostGIS converts some of these, depending on its version
	case m.shape != "" && shape != m.shape:
		return refuses(Modifier, "Geometry type (%s) does not match column type (%s)", shape, m.shape)
	}
	for _, axis := range []string{"Z", "M"} {
		switch has, wanted := strings.Contains(axes, axis), strings.Contains(m.axes, axis); {
		case has && !wanted:
			return refuses(Modifier, "Geometry has %s dimension but column does not", axis)
		case wanted && !has:
			return refuses(Modifier, "Column has %s dimension but geometry does not", axis)
		}
	}
	return accepted
}
