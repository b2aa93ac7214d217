package draft

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

const header = `# A draft by schemalag contract init. Fill in each TODO, or delete the customProperties
# of a column that needs no promise. schemalag contract lint names what is missing.
`

func write(id string, tables []table) (string, error) {
	schema := list()
	for _, t := range tables {
		schema.Content = append(schema.Content, t.node())
	}
	root := mapping(
		field{"apiVersion", text("v3.1.0")}, field{"kind", text("DataContract")}, field{"id", text(id)},
		field{"version", text("1.0.0")}, field{"status", text(string(contract.Draft))},
		field{"team", mapping(field{"name", todo("who may change this contract")})},
		field{"support", list(mapping(field{"channel", todo("their channel, as in #payments")}, field{"tool", text("slack")}))},
		field{"schema", schema})
	data, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	return header + string(data), err
}

func (t table) node() *yaml.Node {
	suspects := map[*contract.Column]contract.Suspect{}
	for _, s := range t.Suspects() {
		suspects[s.Column] = s
	}
	columns := list()
	for _, c := range t.Columns {
		columns.Content = append(columns.Content, t.column(c, suspects[c]))
	}
	return mapping(
		field{"name", text(t.Name.Name)}, field{"physicalName", text(t.Name.String())},
		field{"logicalType", text(string(contract.Object))}, field{"physicalType", text("table")},
		field{"description", optional(t.comment)}, field{"properties", columns})
}

func (t table) column(c *contract.Column, suspect contract.Suspect) *yaml.Node {
	var physicalName, keyPosition, quality, promise *yaml.Node
	// Quotes keep a name's capitals and outer spaces from being forgiven.
	if strings.ContainsFunc(c.Name, func(r rune) bool { return r == '"' || unicode.IsUpper(r) || unicode.IsSpace(r) }) {
		physicalName = text(ident.Quote(c.Name))
	}
	position := slices.Index(t.key, c.Name) + 1
	if position > 0 {
		keyPosition = plain(strconv.Itoa(position))
	}
	if len(c.Rules) > 0 {
		quality = list(allowed(c.Rules[0].Values))
	}
	name, definition := text(c.Name), optional(c.Definition)
	if suspect.Hides != "" {
		name.LineComment, promise = suspect.Reason, placeholders(c, suspect.Hides)
		if definition == nil {
			definition = todo("what the value is")
		}
	}
	return mapping(
		field{"name", name}, field{"physicalName", physicalName}, field{"description", definition},
		field{"logicalType", optional(string(c.Logical))}, field{"physicalType", text(c.Physical)},
		field{"required", flag(c.Required)}, field{"unique", flag(c.Unique)},
		field{"primaryKey", flag(position > 0)}, field{"primaryKeyPosition", keyPosition},
		field{"quality", quality}, field{"customProperties", promise})
}

func allowed(values []contract.Value) *yaml.Node {
	valid := inline(list())
	for _, v := range values {
		if v.Kind == contract.NumberValue {
			valid.Content = append(valid.Content, plain(v.Text))
		} else {
			valid.Content = append(valid.Content, quoted(v.Text))
		}
	}
	return mapping(
		field{"metric", text(string(contract.InvalidValues))}, field{"arguments", mapping(field{"validValues", valid})}, field{"mustBe", plain("0")})
}

// placeholders has the parts of a promise that the standard has no key for.
func placeholders(c *contract.Column, hides contract.Hides) *yaml.Node {
	properties := list()
	add := func(name string, value *yaml.Node) {
		property := mapping(field{"property", text(name)}, field{"value", value})
		if value.Kind == yaml.ScalarNode {
			inline(property)
		}
		properties.Content = append(properties.Content, property)
	}
	switch hides {
	case contract.HidesMoney:
		add("currency", todo("such as USD"))
		add("scale", todo("2 for cents, 0 for whole units"))
	case contract.HidesUnit:
		add("unit", todo("such as seconds"))
	default:
		add("unit", text("none"))
	}
	add("lifecycleEvent", todo("the moment that the value marks"))
	if c.Required {
		add("nullMeans", text("never NULL"))
	} else {
		add("nullMeans", todo("what NULL stands for"))
	}
	add("owner", todo("who may change it, if not the team"))
	add("writer", todo("SQL from an example's input to the stored value"))
	add("reader", todo("SQL from the stored row to a decision"))
	add("examples", list(mapping(
		field{"name", todo("a business fact")}, field{"input", todo("its values, as in {dollars: 100}")}, field{"expect", todo("the reader's decision")})))
	return properties
}

// field is left out of its mapping if it has no value.
type field struct {
	key   string
	value *yaml.Node
}

func mapping(fields ...field) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, f := range fields {
		if f.value != nil {
			n.Content = append(n.Content, plain(f.key), f.value)
		}
	}
	return n
}

func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

func inline(n *yaml.Node) *yaml.Node {
	n.Style = yaml.FlowStyle
	return n
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func quoted(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: yaml.DoubleQuotedStyle}
}

// text stays a string, on one line and with nothing in it that a terminal would obey.
func text(value string) *yaml.Node {
	// Readers of YAML 1.1 take these for booleans.
	old := slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(value))
	if old || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return quoted(value)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func optional(value string) *yaml.Node {
	if value == "" {
		return nil
	}
	return text(value)
}

func flag(set bool) *yaml.Node {
	if !set {
		return nil
	}
	return plain("true")
}

func todo(what string) *yaml.Node { return quoted("TODO: " + what) }
