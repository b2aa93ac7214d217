package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// keyPath is the keys that lead to a value in a payload.
type keyPath []string

var plainKey = regexp.MustCompile(`^[\pL\pN_-]+$`)

func (p keyPath) String() string {
	parts := slices.Clone(p)
	for i, key := range parts {
		if !plainKey.MatchString(key) {
			parts[i] = strconv.Quote(key)
		}
	}
	return strings.Join(parts, ".")
}

func (p keyPath) with(key string) keyPath { return append(slices.Clone(p), key) }

func (p keyPath) hasPrefix(prefix keyPath) bool {
	return len(prefix) <= len(p) && slices.Equal(p[:len(prefix)], prefix)
}

// in returns the SQL for the value in a jsonb, which is NULL if a key is absent.
func (p keyPath) in(payload string) string {
	return "(" + payload + " #> ARRAY[" + literals(p) + "]::text[])"
}

func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = ident.Literal(text)
	}
	return strings.Join(quoted, ", ")
}

// follow returns the declared keys along the path, as far as there are any.
func (p keyPath) follow(keys []*contract.Key) []*contract.Key {
	var along []*contract.Key
	for _, name := range p {
		i := slices.IndexFunc(keys, func(k *contract.Key) bool { return k.Name == name })
		if i < 0 {
			break
		}
		along, keys = append(along, keys[i]), keys[i].Keys
	}
	return along
}

// declared returns the declared keys along the path, or nil unless all are.
func (p keyPath) declared(keys []*contract.Key) []*contract.Key {
	if along := p.follow(keys); len(along) == len(p) {
		return along
	}
	return nil
}

// undeclared returns the place of the path's first key that is not declared, and those that are declared there.
func (p keyPath) undeclared(keys []*contract.Key) (depth int, siblings []*contract.Key) {
	switch along := p.follow(keys); len(along) {
	case len(p):
		return 0, nil
	case 0:
		return 0, keys
	default:
		return len(along), along[len(along)-1].Keys
	}
}

// keysRead returns the keys that a mapping reads, as far as the operators ->, ->>, #> and #>> show them.
func keysRead(m contract.Mapping, payload string) []keyPath {
	if m.SQL == nil {
		return []keyPath{m.Path}
	}
	expr, err := sqlparse.Expr(strings.TrimPrefix(m.SQL.SQL, "SELECT "))
	if err != nil {
		return nil
	}
	var read []keyPath
	expr.Replace(func(n *sqlparse.Node) *sqlparse.Node {
		path, ok := pathOf(n, payload)
		if !ok {
			return nil
		}
		if !slices.ContainsFunc(read, func(p keyPath) bool { return slices.Equal(p, path) }) {
			read = append(read, path)
		}
		return n
	})
	return read
}

func pathOf(n *sqlparse.Node, payload string) (keyPath, bool) {
	switch {
	case n.Op == sqlparse.Column:
		return nil, n.Text == payload
	case n.Op == sqlparse.Cast:
		return pathOf(n.Args[0], payload)
	case n.Op != sqlparse.Operator || len(n.Args) != 2 || n.Args[1].Op != sqlparse.String:
		return nil, false
	}
	path, ok := pathOf(n.Args[0], payload)
	switch n.Text {
	case "->", "->>":
		return path.with(n.Args[1].Text), ok
	case "#>", "#>>":
		keys, parsed := sqlparse.ArrayItems(n.Args[1].Text)
		for _, key := range keys {
			if key == nil {
				return nil, false
			}
			path = path.with(*key)
		}
		return path, ok && parsed
	}
	return nil, false
}
