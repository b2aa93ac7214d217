package values

import (
	"encoding/binary"
	"encoding/hex"
	"math/big"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"
)

// A pgtype.Map caches plans, and is not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// codecs has, by type name, the function that turns one format into the other.
var codecs = map[string]func(name string, data []byte, from, to int16) ([]byte, bool){
	"int2": via[pgtype.Int2], "int4": via[pgtype.Int4], "int8": via[pgtype.Int8], "oid": via[pgtype.Uint32],
	"xid": via[pgtype.Uint32], "cid": via[pgtype.Uint32], "xid8": via[pgtype.Uint64],
	"float4": via[pgtype.Float4], "float8": via[pgtype.Float8], "numeric": via[pgtype.Numeric], "bool": via[pgtype.Bool],
	"date": via[pgtype.Date], "time": via[pgtype.Time], "timestamp": via[pgtype.Timestamp],
	"timestamptz": via[pgtype.Timestamptz], "interval": via[pgtype.Interval],
	"bit": via[pgtype.Bits], "varbit": via[pgtype.Bits], "uuid": via[pgtype.UUID],
	"inet": via[netip.Prefix], "cidr": via[netip.Prefix], "macaddr": via[net.HardwareAddr], "macaddr8": via[net.HardwareAddr],
	"point": via[pgtype.Point], "line": via[pgtype.Line], "lseg": via[pgtype.Lseg], "box": via[pgtype.Box],
	"path": via[pgtype.Path], "polygon": via[pgtype.Polygon], "circle": via[pgtype.Circle],
}

func via[T any](name string, data []byte, from, to int16) (out []byte, ok bool) {
	types, _ := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	defer func() {
		if recover() != nil { // not every codec checks the lengths in what it decodes
			out, ok = nil, false
		}
	}()
	var value T
	typ, ok := types.TypeForName(name)
	if !ok || types.Scan(typ.OID, from, append([]byte{}, data...), &value) != nil {
		return nil, false
	}
	out, err := types.Encode(typ.OID, to, value, []byte{})
	return out, err == nil && out != nil
}

func (s Set) transcode(data []byte, from, to int16) ([]byte, bool) {
	codec := codecs[s.typ.Name.Name]
	if codec == nil || s.typ.Name.Schema != systemSchema {
		return nil, false
	}
	return codec(s.typ.Name.Name, data, from, to)
}

// send returns a value's binary form, where it is known.
func (s Set) send(text string) ([]byte, bool) {
	t := s.traits()
	switch m := s.model.(type) {
	case *bytea:
		data, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		return data, err == nil
	case *char:
		return []byte(text + "\x00")[:1], len(text) <= 1
	case *money:
		n, ok := parseNumber(moneyMarks.Replace(text))
		if !ok || n.value == nil || m.locale != dollars {
			return nil, false
		}
		return binary.BigEndian.AppendUint64(nil, uint64(times(n.value, 100).Num().Int64())), true
	case container:
		return sendContainer(m, text)
	}
	switch {
	case t.form == textForm:
		return []byte(text), true
	case t.form == "jsonb", t.form == "ltree ltree", t.form == " jsonpath":
		return []byte("\x01" + text), true
	case t.binaries != nil:
		data, ok := t.binaries[text]
		return []byte(data), ok
	case t.form == "numeric" && count(text, digits) > 0:
		return sendNumeric(text), true
	case strings.Contains(text, "NaN") && t.form != "numeric":
		return nil, false // Go's NaN has other bits
	}
	data, ok := s.transcode([]byte(text), pgtype.TextFormatCode, pgtype.BinaryFormatCode)
	if ok && s.typ.Name.Name == "cidr" {
		data[2] = 1 // the flag that tells it from inet
	}
	return data, ok
}

// sendNumeric writes a finite numeric as the server does, which pgtype does not:
// in groups of four digits, with no group of zeros at either end.
func sendNumeric(text string) []byte {
	const group, negative = 4, 0x4000
	whole, fraction, _ := strings.Cut(unsigned(text), ".")
	all := "000"[:(group-len(whole)%group)%group] + whole + fraction + "000"[:(group-len(fraction)%group)%group]
	weight, sign := (len(whole)-1)/group, 0
	for ; strings.HasPrefix(all, "0000"); weight-- {
		all = all[group:]
	}
	for strings.HasSuffix(all, "0000") {
		all = all[:len(all)-group]
	}
	if all == "" {
		weight = 0
	}
	if text[0] == '-' {
		sign = negative
	}
	words := []int{len(all) / group, weight, sign, len(fraction)}
	for ; all != ""; all = all[group:] {
		n, _ := strconv.Atoi(all[:group])
		words = append(words, n)
	}
	var data []byte
	for _, word := range words {
		data = binary.BigEndian.AppendUint16(data, uint16(word))
	}
	return data
}

// sendContainer knows the binary form of the simplest values only.
func sendContainer(m container, text string) ([]byte, bool) {
	const null = 1<<32 - 1 // the length -1
	word := func(data []byte, n uint32) []byte { return binary.BigEndian.AppendUint32(data, n) }
	switch m := m.(type) {
	case *array:
		if text == "{NULL}" { // one dimension with NULLs, of one element from index 1
			return word(word(word(word(word(word(nil, 1), 1), uint32(m.element.oid())), 1), 1), null), true
		}
		return word(make([]byte, 8), uint32(m.element.oid())), text == "{}"
	case *multirange:
		if text == "{}" {
			return make([]byte, 4), true
		}
		member, ok := m.member.send(strings.Trim(text, "{}"))
		return append(word(word(nil, 1), uint32(len(member))), member...), ok
	case *bounded:
		const empty, withLowerOnly = 0x01, 0x12
		e, rest, ok := cutRange(text)
		if !ok || rest != "" || !e.withLower || e.upper != nil {
			return []byte{empty}, text == emptyRange
		}
		lower, ok := m.subtype.send(*e.lower)
		return append(word([]byte{withLowerOnly}, uint32(len(lower))), lower...), ok
	case *composite:
		data := word(nil, uint32(len(m.sets)))
		for _, field := range m.sets {
			data = word(word(data, uint32(field.oid())), null)
		}
		return data, text == formatRecord(make([]*string, len(m.sets)))
	}
	return nil, false
}

// decode returns a literal for a value in binary form, where it can be read.
func (s Set) decode(data []byte) (string, bool) {
	t := s.traits()
	if t.size > 0 && len(data) != t.size {
		return "", false
	}
	switch m := s.model.(type) {
	case *bytea:
		return `\x` + hex.EncodeToString(data), true
	case *money:
		return formatMoney(big.NewRat(int64At(data), 100)), m.locale == dollars
	case *boolean:
		if data[0] != 0 {
			return "t", true
		}
		return "f", true
	case *interval:
		d := duration{int64(int32At(data, 12)), int64(int32At(data, 8)), int64At(data)}
		if _, ok := parseDuration(d.String()); !ok {
			return "", false
		}
		return d.String(), true
	case *array:
		return decodeArray(m, data)
	case *composite:
		return decodeRecord(m, data)
	}
	switch t.form {
	case textForm:
		return string(data), true
	case "jsonb":
		return strings.CutPrefix(string(data), "\x01")
	case "numeric":
		if !modestNumeric(data) {
			return "", false
		}
	}
	text, ok := s.transcode(data, pgtype.BinaryFormatCode, pgtype.TextFormatCode)
	return string(text), ok
}

// modestNumeric reports whether a numeric's header promises few enough digits to expand cheaply.
func modestNumeric(data []byte) bool {
	const header, group = 8, 4
	if len(data) < header || len(data) > mostExponent {
		return false
	}
	weight, scale := int(int16(binary.BigEndian.Uint16(data[2:]))), int(binary.BigEndian.Uint16(data[6:]))
	return max(weight, -weight)*group <= mostExponent && scale <= mostExponent
}

// cutDatum reads a part of a container, which its length precedes.
func cutDatum(s Set, data []byte) (value *string, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	n, rest := int32At(data, 0), data[4:]
	if n < 0 || n > len(rest) {
		return nil, rest, n == -1
	}
	text, ok := s.decode(rest[:n])
	return &text, rest[n:], ok
}

// decodeArray returns the elements in one dimension, which is all that judging needs.
func decodeArray(m *array, data []byte) (string, bool) {
	const header, perDimension = 12, 8
	if len(data) < header || int32At(data, 0) < 0 || int32At(data, 0) > (len(data)-header)/perDimension {
		return "", false
	}
	var elements []string
	for data = data[header+perDimension*int32At(data, 0):]; len(data) > 0; {
		value, rest, ok := cutDatum(m.element, data)
		if !ok {
			return "", false
		}
		elements, data = append(elements, m.quote(value)), rest
	}
	return "{" + strings.Join(elements, m.delimiter) + "}", true
}

func decodeRecord(m *composite, data []byte) (string, bool) {
	if len(data) < 4 || int32At(data, 0) != len(m.sets) {
		return "", false
	}
	data = data[4:]
	values := make([]*string, len(m.sets))
	for i, field := range m.sets {
		var ok bool
		if values[i], data, ok = cutDatum(field, data[min(4, len(data)):]); !ok {
			return "", false
		}
	}
	return formatRecord(values), len(data) == 0
}
