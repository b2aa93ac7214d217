package diff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// indexKey is a key of an index, as an expression.
type indexKey struct {
	catalog.IndexKey
	expr logic.Expr
	// function is the built-in function that an expression ends in, if it does.
	function string
	// short is set where that function's result fits into any index.
	short bool
}

// digests lists functions whose result is taken to be short.
var digests = []string{"md5", "sha224", "sha256", "sha384", "sha512", "jsonb_typeof", "to_char"}

// shortens reports whether a call gives a digest, or cuts its argument to a length that fits.
func shortens(call *sqlparse.Node) bool {
	const maxCharacters = 670 // of up to four bytes
	lengthAt, cuts := map[string]int{"left": 1, "right": 1, "substr": 2, "substring": 2}[call.Text]
	if !cuts || len(call.Args) <= lengthAt {
		return slices.Contains(digests, call.Text)
	}
	length, err := strconv.Atoi(call.Args[lengthAt].Text)
	return err == nil && 0 <= length && length <= maxCharacters
}

func (k indexKey) operator() string { return cmp.Or(k.Operator, "=") }

// keys takes an index apart. Where its expressions cannot be read or parsed,
// each stands for the whole list, and equals nothing but the same list.
func (p *path) keys(s *side, x *catalog.Index) []indexKey {
	var exprs []logic.Expr
	var nodes []*sqlparse.Node
	if x.Exprs != nil {
		exprs = logic.ParseList(p.read(s, x.Exprs).SQL)
		nodes, _ = sqlparse.List(x.Exprs.SQL)
	}
	keys := make([]indexKey, len(x.Keys))
	for i, key := range x.Keys {
		switch keys[i].IndexKey = key; {
		case key.Column != "":
			keys[i].expr = logic.Col(key.Column)
		case len(exprs) == 0 || len(nodes) == 0:
			keys[i].expr = logic.Of(x.Exprs)
		default:
			if keys[i].expr = exprs[0]; nodes[0].Op == sqlparse.Call && nodes[0].Schema == "" {
				keys[i].function, keys[i].short = nodes[0].Text, shortens(nodes[0])
			}
			exprs, nodes = exprs[1:], nodes[1:]
		}
	}
	return keys
}

// indexReads returns the columns that an index's keys read.
func indexReads(x *catalog.Index) []string {
	columns := keyColumns(x)
	if x.Exprs != nil {
		columns = append(columns, outside(x.Exprs.Columns, columns)...)
	}
	return columns
}

func describeIndex(x *catalog.Index) string {
	parts := ident.List(keyColumns(x))
	if x.Exprs != nil {
		parts = strings.TrimPrefix(parts+", "+oneLine(cmp.Or(x.Exprs.SQL, "an expression")), ", ")
	}
	if parts = ident.Quote(x.Name) + " (" + parts + ")"; x.Predicate != nil && x.Predicate.SQL != "" {
		parts += " WHERE " + oneLine(x.Predicate.SQL)
	}
	return parts
}

// sameEntries reports whether an index of the publisher and one of the
// subscriber have an entry for the same rows, with the same values.
func (p *path) sameEntries(y, x *catalog.Index) bool {
	return y.Method == x.Method && !y.Unready && slices.Equal(y.Include, x.Include) &&
		slices.EqualFunc(y.Keys, x.Keys, func(a, b catalog.IndexKey) bool {
			return a.Column == b.Column && a.Operator == b.Operator && a.Collation == b.Collation
		}) &&
		p.twins(y.Exprs, x.Exprs) && p.twins(y.Predicate, x.Predicate) && p.alike(keyColumns(x)) && p.alike(x.Include)
}

// dropIndex drops an index of the subscriber where it is declared.
func (p *path) dropIndex(t *catalog.Table, x *catalog.Index, note string) []Step {
	for x.Inherited && p.sub.parent(t) != nil {
		above := findIndex(p.sub.parent(t), func(y *catalog.Index) bool {
			return y.Unique == x.Unique && y.Primary == x.Primary && slices.Equal(indexReads(y), indexReads(x))
		})
		if above == nil {
			break
		}
		t, x = p.sub.parent(t), above
	}
	if x.Constraint {
		return []Step{{Side: Subscriber, Action: DropConstraint, Object: tableObject(t.Name), Name: x.Name, Note: note}}
	}
	return []Step{{Side: Subscriber, Action: DropIndex, Object: Object{Schema: t.Name.Schema, Name: x.Name}, Note: note}}
}

// indexes judges each index that a sent row has to go into.
func (p *path) indexes() {
	for _, target := range p.targets() {
		origin := p.origin(target)
		for i := range target.Indexes {
			x := &target.Indexes[i]
			if x.Unready || x.Inherited && target != p.to || p.readsRenamed(indexReads(x)) {
				continue
			}
			twin := findIndex(origin, func(y *catalog.Index) bool { return p.sameEntries(y, x) })
			if p.blind = false; x.Unique || x.Exclusion {
				p.uniqueness(origin, target, x)
			}
			if twin == nil {
				p.entrySize(origin, target, x)
				p.indexExpressions(target, x)
			}
		}
	}
}
