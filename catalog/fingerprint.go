package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
)

// A stored expression is a pg_node_tree, whose text reads
//
//	{OPEXPR :opno 521 :args ({VAR :varattno 1 :location 7} {CONST …})}
//
// Two trees mean the same if they are equal once source positions are dropped
// and numbers that belong to one database are replaced by names. Where such a
// number cannot be named, the fingerprint is salted so that it matches in this
// database only. Nothing else depends on the format: a tree that a new version
// writes differently just gets another fingerprint, and is then deparsed.

// firstLocalOID is the first OID that is not the same in every cluster.
const firstLocalOID = 10000

const regclassOID = 2205

// oidTypes are the other built-in types, with their arrays, whose values are OIDs.
var oidTypes = []OID{
	24, 1008, 2202, 2203, 2204, 2206, 2207, 2208, 2209, 2210, 2211,
	3734, 3735, 3769, 3770, 4089, 4090, 4096, 4097, 4191, 4192,
}

func fingerprint(text []byte) string {
	sum := sha256.Sum256(text)
	var encoded [20]byte
	base64.RawURLEncoding.Encode(encoded[:], sum[:15])
	return string(encoded[:])
}

// treeWalk normalises one tree.
type treeWalk struct {
	*reader
	table     *Table
	expr      *Expr
	rest      []byte
	constType OID
	local     bool
}

// expr describes the tree held by a catalog row, or returns nil for NULL. The
// tree's columns are those of table, which may be nil.
func (r *reader) expr(tree []byte, table *Table, kind exprKind, row OID) *Expr {
	if tree == nil {
		return nil
	}
	w := treeWalk{reader: r, table: table, rest: tree, expr: &Expr{source: exprSource{kind: kind, row: row}}}
	r.canon, r.columnsRead = append(r.canon[:0], r.snap.Server.Encoding...), r.columnsRead[:0]
	for len(w.rest) > 0 {
		if token := w.next(); len(token) > 0 && token[0] == ':' {
			w.field(token)
		} else {
			w.plain(token)
		}
	}
	if w.local {
		r.canon = append(r.canon, r.salt...)
		w.cite(citesTypes, 0)
	}
	w.expr.Fingerprint, w.expr.Columns = fingerprint(r.canon), r.columnLists.share(r.columnsRead)
	return w.expr
}

// cite notes what the expression names, if it is part of a table.
func (w *treeWalk) cite(kind citationKind, oid OID) {
	if w.table != nil && w.expr.source.kind != rowFilterExpr {
		w.reader.cite(w.table, kind, oid)
	}
}

func (w *treeWalk) next() []byte {
	// Tokens are too short for a call of bytes.IndexByte to pay.
	token := w.rest
	for i, c := range token {
		if c == ' ' {
			w.rest = token[i+1:]
			return token[:i]
		}
	}
	w.rest = nil
	return token
}

// value takes the next token apart: a field's value, and the brackets it closes.
func (w *treeWalk) value() (value, closing []byte) {
	token := w.next()
	end := len(token)
	for end > 0 && (token[end-1] == '}' || token[end-1] == ')') {
		end--
	}
	return token[:end], token[end:]
}

func (w *treeWalk) write(token []byte) { w.canon = append(append(w.canon, ' '), token...) }

func (w *treeWalk) writeName(name string) { w.canon = strconv.AppendQuote(w.canon, name) }

// plain copies a token that is not a field's name. A large number may be an OID.
func (w *treeWalk) plain(token []byte) {
	if number(token) >= firstLocalOID {
		w.local = true
	}
	if len(token) > 0 && token[0] == '{' {
		// Later versions spell out some nodes' names.
		token = bytes.TrimSuffix(token, []byte("EXPR"))
	}
	w.write(token)
}

func (w *treeWalk) field(name []byte) {
	switch string(name) {
	case ":varnullingrels": // always empty outside a query
		w.next()
	case ":location", ":list_start", ":list_end", ":varnosyn", ":varattnosyn", ":varreturningtype",
		":hashfuncid", ":negfuncid", ":opno": // :opfuncid says what an operator does
		_, closing := w.value()
		w.canon = append(w.canon, closing...)
	case ":constvalue":
		w.constant()
	case ":fieldnum": // a position in a composite type
		w.local = true
		w.write(name)
	case ":varattno":
		w.numbered(name, w.column)
	case ":funcid", ":opfuncid":
		w.numbered(name, w.call)
	case ":consttype":
		w.numbered(name, func(oid OID) bool { w.constType = oid; return w.typeName(oid) })
	case ":vartype", ":resulttype", ":funcresulttype", ":opresulttype", ":array_typeid", ":element_typeid",
		":typeId", ":casetype", ":coalescetype":
		w.numbered(name, w.typeName)
	case ":vartypmod", ":consttypmod", ":resulttypmod", ":typeMod":
		w.write(name)
		w.write(w.next())
	default:
		w.write(name)
	}
}

// numbered copies a field whose number rename may replace by a name.
func (w *treeWalk) numbered(name []byte, rename func(OID) bool) {
	w.write(name)
	value, closing := w.value()
	if !rename(number(value)) {
		w.plain(value)
	}
	w.canon = append(w.canon, closing...)
}

func (w *treeWalk) column(attnum OID) bool {
	if w.table == nil {
		w.local = true
		return false
	}
	w.expr.source.table = w.table.OID
	read := w.table.Columns // the whole row, unless attnum names one column
	if c := w.table.numbered(int16(attnum)); c != nil {
		read = []Column{*c}
	} else {
		w.local = true
	}
	for i := range read {
		w.writeName(read[i].Name)
		if !slices.Contains(w.columnsRead, read[i].Name) {
			w.columnsRead = append(w.columnsRead, read[i].Name)
		}
	}
	return true
}

func (w *treeWalk) call(oid OID) bool {
	if oid >= firstLocalOID {
		w.cite(citesFunction, oid)
	}
	f := w.function(oid)
	if f == nil {
		return false
	}
	w.writeName(string(f.Signature))
	if !slices.Contains(w.expr.Functions, f.Signature) {
		w.expr.Functions = append(w.expr.Functions, f.Signature)
	}
	return true
}

func (w *treeWalk) typeName(oid OID) bool {
	if oid < firstLocalOID || w.types[oid] == nil {
		return false
	}
	w.cite(citesTypes, 0)
	w.writeName(w.types[oid].Name.Schema)
	w.writeName(w.types[oid].Name.Name)
	return true
}

// constant copies a value, which reads <> for NULL or else 4 [ 7 64 0 0 … ].
func (w *treeWalk) constant() {
	end := bytes.IndexByte(w.rest, ']')
	if end < 0 || bytes.HasPrefix(w.rest, []byte("<>")) {
		return
	}
	datum := w.rest[:end]
	w.rest = w.rest[end:]
	typ := w.types[w.constType]
	switch {
	case w.constType == regclassOID:
		oid := datumOID(datum)
		w.cite(citesRelation, oid)
		if name := w.relationName(oid); !name.IsZero() {
			w.writeName(name.Schema)
			w.writeName(name.Name)
			return
		}
		w.local = true
	case w.constType < firstLocalOID:
		w.local = w.local || slices.Contains(oidTypes, w.constType)
	case typ != nil && typ.Kind == EnumType:
		if label, ok := w.labels[datumOID(datum)]; ok {
			w.writeName(label)
			return
		}
		w.local = true
	case typ == nil || typ.Kind != BaseType:
		w.local = true
	}
	w.write(datum)
}

// datumOID reads an OID from a little-endian datum. On other servers it gives
// 0, which names nothing.
func datumOID(datum []byte) OID {
	var oid OID
	parts := bytes.Fields(datum)
	for i := 0; i < 4 && i+2 < len(parts); i++ {
		b, _ := strconv.Atoi(string(parts[i+2])) // -128 to 255, as char may be signed
		oid |= OID(byte(b)) << (8 * i)
	}
	return oid
}

// number reads the digits that a token begins with.
func number(token []byte) OID {
	var n OID
	for _, c := range token {
		if c < '0' || c > '9' {
			break
		}
		n = n*10 + OID(c-'0')
	}
	return n
}
