package contract

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/spelling"
	"github.com/schemalag/schemalag/internal/yamlfile"
)

// reader turns the nodes of one file into a contract. It goes on after a fault, to report the others too.
type reader struct {
	file string
	// locate decides between the ways to read a name.
	locate func(lookup) catalog.Name
	// schema is that of the tables whose names have none.
	schema           string
	faults, doubts   []Fault
	examples, pieces int
	// sqlBytes counts an alias each time that it is used.
	sqlBytes int
}

// entry is a key of a mapping, or an item of a list under that key. The zero entry is one that the file does not have.
type entry struct {
	Place
	key  string
	node *yaml.Node
}

func (e entry) exists() bool { return e.node != nil }

// todo is what contract init leaves to be filled in.
var todo = regexp.MustCompile(`^\s*(TODO\b|(?i:todo|tbd|fixme)\s*(:|$))`)

func (e entry) isTodo() bool { return e.is(yaml.ScalarNode) && todo.MatchString(e.node.Value) }

// given reports whether the entry has a value other than null and a placeholder.
func (e entry) given() bool { return e.exists() && !yamlfile.IsNull(e.node) && !e.isTodo() }

func (e entry) is(kind yaml.Kind) bool { return e.exists() && e.node.Kind == kind }

func (r *reader) fail(at Place, format string, args ...any) { note(&r.faults, at, format, args) }

func (r *reader) doubt(at Place, format string, args ...any) { note(&r.doubts, at, format, args) }

func note(list *[]Fault, at Place, format string, args []any) {
	if len(*list) >= maxFaults {
		return
	}
	// Aliases lead to the same line more than once.
	if f := (Fault{at, fmt.Sprintf(format, args...)}); !slices.Contains(*list, f) {
		*list = append(*list, f)
	}
}

// entries returns those of a mapping, and then those that it inherits through "<<".
func (r *reader) entries(e entry) []entry {
	if !e.is(yaml.MappingNode) {
		if e.given() {
			r.fail(e.Place, `%s: want "key: value" lines`, e.key)
		}
		return nil
	}
	var own, inherited []entry
	lines := map[string]int{}
	for key, value := range yamlfile.Entries(e.node) {
		child := entry{Place{r.file, key.Line}, key.Value, value}
		switch {
		case key.Kind != yaml.ScalarNode:
			r.fail(child.Place, "a key must be a single word; put a value that starts with { or [ in quotes")
		case lines[key.Value] > 0:
			r.fail(child.Place, "%.60q is already set on line %d", key.Value, lines[key.Value])
		case key.Value == "<<":
			for _, base := range r.list(child) {
				inherited = append(inherited, r.entries(base)...)
			}
		default:
			own = append(own, child)
		}
		lines[key.Value] = key.Line
	}
	for _, child := range inherited {
		if lines[child.key] == 0 {
			own, lines[child.key] = append(own, child), child.Line
		}
	}
	return own
}

// fields returns a mapping's entries under the names that the vocabulary has for their keys.
func (r *reader) fields(e entry, v vocabulary) map[string]entry {
	fields := map[string]entry{}
	for _, child := range r.entries(e) {
		name := among(child.key, v.read)
		switch first, repeated := fields[name]; {
		case name == "":
			r.unknown(child, v, e.node.Style&yaml.FlowStyle != 0)
		case repeated:
			r.fail(child.Place, "%s is already set on line %d", name, first.Line)
		default:
			child.key = name
			fields[name] = child
		}
	}
	return fields
}

func (r *reader) unknown(e entry, v vocabulary, inBraces bool) {
	switch custom := among(e.key, v.custom); {
	case among(e.key, v.ignored) != "" || strings.HasPrefix(e.key, "x-"):
	case custom != "":
		r.fail(e.Place, "the standard has no key %q; write it under customProperties, as {property: %s, value: ...}", e.key, custom)
	case inBraces && yamlfile.IsNull(e.node):
		r.fail(e.Place, "%.60q stands alone inside braces; put a value that has a comma in quotes", e.key)
	case v.closed || spelling.Nearest(e.key, v.read) != "":
		r.fail(e.Place, "unknown key %.60q; %s", e.key, spelling.Suggest(e.key, v.read))
	default:
		r.doubt(e.Place, "%.60q is not a key that the standard has here, and is not read", e.key)
	}
}

// list takes a single value for a list of one.
func (r *reader) list(e entry) []entry {
	if !e.given() {
		return nil
	}
	if !e.is(yaml.SequenceNode) {
		return []entry{e}
	}
	items := make([]entry, len(e.node.Content))
	for i, item := range e.node.Content {
		items[i] = entry{Place{r.file, item.Line}, e.key, yamlfile.Resolve(item)}
	}
	return items
}

// word returns a single value without the space around it, or "".
func (r *reader) word(e entry) string {
	if e.exists() && !e.is(yaml.ScalarNode) {
		r.fail(e.Place, "%s: want a single value; put one that starts with { or [ in quotes", e.key)
	}
	if !e.is(yaml.ScalarNode) || yamlfile.IsNull(e.node) {
		return ""
	}
	return strings.TrimSpace(e.node.Value)
}

// text is word, but takes a placeholder for nothing.
func (r *reader) text(e entry) string {
	if e.isTodo() {
		return ""
	}
	return r.word(e)
}

func (r *reader) flag(e entry) bool {
	word := strings.ToLower(r.text(e))
	yes := slices.Contains([]string{"true", "yes", "on"}, word)
	if !yes && !slices.Contains([]string{"", "false", "no", "off"}, word) {
		r.fail(e.Place, "%s: want true or false, not %.60q", e.key, word)
	}
	return yes
}

// whole returns nil for an entry that is not given.
func (r *reader) whole(e entry, low, high int) *int {
	text := r.text(e)
	if text == "" {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		r.fail(e.Place, "%s: want a whole number from %d to %d, not %.60q", e.key, low, high, text)
	}
	return &n
}

// sql returns nil for no text.
func (r *reader) sql(e entry, text string) *SQL {
	if text == "" {
		return nil
	}
	if r.pieces, r.sqlBytes = r.pieces+1, r.sqlBytes+len(text); r.pieces > maxPieces || r.sqlBytes > maxSQL {
		r.fail(Place{File: r.file}, "the file has more than %d pieces or %d KiB of SQL; split it", maxPieces, maxSQL>>10)
		return nil
	}
	q, err := fence.Vet(text)
	if err != nil {
		r.fail(e.Place, "%s: %.300v", e.key, err)
		return nil
	}
	return &SQL{e.Place, q}
}
