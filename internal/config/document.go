package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/internal/spelling"
	"github.com/schemalag/schemalag/internal/yamlfile"
)

// document decodes YAML nodes into settings. The library's own decoding would
// forget each value's line, and quote values, secret or not, in its errors.
type document struct {
	*loader
	path string
}

// decoder reads the value of a key. Aliases are resolved before it is called.
type decoder func(key string, value *yaml.Node)

type keys map[string]decoder

func (d document) line(number int) string {
	if number < 1 {
		return d.path
	}
	return fmt.Sprintf("%s:%d", d.path, number)
}

func (d document) at(n *yaml.Node, key string) string { return d.line(n.Line) + ": " + key }

func (d document) scalar(into *setting) decoder {
	return func(key string, n *yaml.Node) {
		*into = setting{origin: d.at(n, key), dir: filepath.Dir(d.path)}
		if n.Kind != yaml.ScalarNode {
			d.fail(into.origin, errors.New("want a single value"))
		} else if !yamlfile.IsNull(n) {
			into.text = strings.TrimSpace(n.Value)
		}
	}
}

// list takes a single value for a list of one.
func (d document) list(into *[]setting) decoder {
	return func(key string, n *yaml.Node) {
		items := []*yaml.Node{n}
		if n.Kind == yaml.SequenceNode || yamlfile.IsNull(n) {
			items = n.Content
		}
		*into = make([]setting, len(items))
		for i, item := range items {
			if d.scalar(&(*into)[i])(key, yamlfile.Resolve(item)); !(*into)[i].isSet() {
				d.fail(d.at(item, key), errors.New("an entry is empty"))
			}
		}
	}
}

func (d document) mapping(known keys) decoder {
	return func(parent string, n *yaml.Node) { d.merge(known, parent, n, map[string]bool{}) }
}

// section is a mapping whose presence matters even if it sets nothing.
func (d document) section(origin *string, known keys) decoder {
	return func(key string, n *yaml.Node) {
		*origin = d.at(n, key)
		d.mapping(known)(key, n)
	}
}

// merge decodes the keys of n that are not taken yet, and then those that it
// inherits through "<<".
func (d document) merge(known keys, parent string, n *yaml.Node, taken map[string]bool) {
	if n.Kind != yaml.MappingNode {
		if !yamlfile.IsNull(n) {
			d.fail(d.at(n, parent), fmt.Errorf(`want "key: value" lines, with keys from %s`, strings.Join(known.names(), ", ")))
		}
		return
	}
	lines := map[string]int{}
	var inherited []*yaml.Node
	for key, value := range yamlfile.Entries(n) {
		name := strings.ToLower(key.Value)
		switch {
		case d.err != nil:
			return
		case lines[name] > 0:
			d.fail(d.at(key, name), fmt.Errorf("already set on line %d", lines[name]))
		case name == "<<" && value.Kind == yaml.SequenceNode:
			inherited = value.Content
		case name == "<<":
			inherited = []*yaml.Node{value}
		case known[name] == nil:
			d.unknown(known, key, n.Style&yaml.FlowStyle != 0 && yamlfile.IsNull(value))
		case !taken[name]:
			known[name](name, value)
		}
		lines[name], taken[name] = key.Line, true
	}
	for _, base := range inherited {
		d.merge(known, parent, yamlfile.Resolve(base), taken)
	}
}

var plainKey = regexp.MustCompile(`^[\pL_ .-]{1,30}$`)

// unknown names the key unless it may be a piece of a secret, as it is when a
// comma has split a value inside braces.
func (d document) unknown(known keys, key *yaml.Node, split bool) {
	if split || !plainKey.MatchString(key.Value) || looksSecret.MatchString(key.Value) {
		d.fail(d.line(key.Line), errors.New("unknown key; "+spelling.Suggest("", known.names())))
		return
	}
	d.fail(d.line(key.Line), fmt.Errorf("unknown key %q; %s", key.Value, spelling.Suggest(key.Value, known.names())))
}

func (k keys) names() []string { return slices.Sorted(maps.Keys(k)) }
