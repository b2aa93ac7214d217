package contract

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/spelling"
	"github.com/schemalag/schemalag/internal/yamlfile"
)

// The limits on one file.
const (
	MaxBytes    = 2 << 20
	maxDepth    = 40
	maxExpanded = 8 << 20
	maxExamples = 1000
	maxPieces   = 1000
	maxSQL      = 256 << 10
	maxFaults   = 50
)

// Parse reads one contract. file names it in places. The error joins a [Fault] for each thing that is wrong.
func Parse(file, text string) (*Contract, error) {
	c, faults := parse(file, text, nowhere)
	errs := make([]error, len(faults))
	for i, f := range faults {
		errs[i] = f
	}
	return c, errors.Join(errs...)
}

func parse(file, text string, locate func(lookup) catalog.Name) (*Contract, []Fault) {
	r := &reader{file: file, locate: locate}
	c := r.document(text)
	byLine := func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) }
	if len(r.faults) > 0 {
		return nil, slices.SortedStableFunc(slices.Values(r.faults), byLine)
	}
	c.Doubts, c.text = slices.SortedStableFunc(slices.Values(r.doubts), byLine), text
	return c, nil
}

func (r *reader) document(text string) *Contract {
	if len(text) > MaxBytes {
		r.fail(Place{File: r.file}, "larger than the limit of %d MiB", MaxBytes>>20)
		return nil
	}
	root, err := yamlfile.Parse(text, yamlfile.Limits{Depth: maxDepth, Bytes: maxExpanded})
	switch {
	case err != nil:
		r.fail(Place{r.file, err.Line}, "%s", err.Message)
	case root == nil:
		r.fail(Place{File: r.file}, "the file is empty; schemalag contract init drafts a contract")
	case root.Kind != yaml.MappingNode:
		r.fail(Place{r.file, root.Line}, notAContract)
	default:
		return r.contract(entry{Place{r.file, root.Line}, "the contract", root})
	}
	return nil
}

const notAContract = "not an Open Data Contract Standard file, which has the lines apiVersion: v3.1.0 and kind: DataContract"

var apiVersion = regexp.MustCompile(`^[vV]?3(?:\.(\d+))?(?:\.\d+)?$`)

// readable reports whether the file is of a kind and a version that can be read.
func (r *reader) readable(root entry) bool {
	version, kind := r.peek(root, "apiVersion"), r.peek(root, "kind")
	switch m := apiVersion.FindStringSubmatch(r.word(version)); {
	case !version.exists() || !kind.exists():
		r.fail(root.Place, notAContract)
	case spelling.Fold(r.word(kind)) != "datacontract":
		r.fail(kind.Place, "the kind is %.60q, and only DataContract is read", r.word(kind))
	case m == nil:
		r.fail(version.Place, "apiVersion is %.60q; only v3.0 to v3.2 of the Open Data Contract Standard are read", r.word(version))
	case !slices.Contains([]string{"", "0", "1", "2"}, m[1]):
		r.doubt(version.Place, "apiVersion is %.60q, and is read as v3.2", r.word(version))
	}
	return len(r.faults) == 0
}

// peek returns one entry of a mapping, whatever the others are.
func (r *reader) peek(e entry, key string) entry {
	for _, child := range r.entries(e) {
		if spelling.Fold(child.key) == spelling.Fold(key) {
			return child
		}
	}
	return entry{}
}

func (r *reader) contract(root entry) *Contract {
	if !r.readable(root) {
		return nil
	}
	f := r.fields(root, contractKeys)
	custom := r.custom(f["customProperties"], contractKeys.custom)
	c := &Contract{
		Place: root.Place, ID: r.word(f["id"]), Name: r.word(f["name"]), Version: r.word(f["version"]),
		Status:  Status(strings.ToLower(cmp.Or(r.word(f["status"]), "active"))),
		Owner:   r.owner(custom, Owner{r.teamOwner(f["team"]), r.supportChannel(f["support"])}),
		History: r.text(custom["historicalRows"]), Retirement: r.retirement(custom["retirement"]),
	}
	if c.ID == "" {
		r.fail(root.Place, "the contract has no id")
	}
	if c.Version == "" {
		r.fail(root.Place, "the contract has no version")
	}
	r.schema = r.serverSchema(f["servers"])
	lines := map[catalog.Name]int{}
	for _, item := range r.list(f["schema"]) {
		t := r.table(item, c.Owner)
		if line := lines[t.Name]; line > 0 && t.Name.Name != "" {
			r.fail(t.Place, "the table %s is already listed on line %d", t.Name, line)
		}
		c.Tables, lines[t.Name] = append(c.Tables, t), t.Line
	}
	return c
}

// serverSchema returns the schema that the PostgreSQL servers of the file agree on, or "".
func (r *reader) serverSchema(servers entry) string {
	var schemas []string
	for _, server := range r.list(servers) {
		if strings.HasPrefix(spelling.Fold(r.word(r.peek(server, "type"))), "postgres") {
			schemas = append(schemas, r.word(r.peek(server, "schema")))
		}
	}
	if schemas = slices.Compact(schemas); len(schemas) != 1 {
		return ""
	}
	return schemas[0]
}

func (r *reader) table(e entry, inherited Owner) *Table {
	f := r.fields(e, tableKeys)
	custom := r.custom(f["customProperties"], tableKeys.custom)
	t := &Table{Place: e.Place, Owner: r.owner(custom, inherited)}
	if name := r.physicalName(e, f, "table"); name.exists() {
		t.Name = r.tableName(name, r.nameParts(name))
	}
	t.RecentBy = r.columnName(t.Name, r.text(custom["recentBy"]))

	// Rules refer to a column by the name of its property.
	physical := map[string]string{}
	lines := map[string]int{}
	var key []*Column
	for _, item := range r.list(f["properties"]) {
		fields := r.fields(item, columnKeys)
		if spelling.Fold(r.word(fields["semanticType"])) == "measure" {
			continue // an aggregate, and no column
		}
		column := r.column(item, fields, t)
		if line := lines[column.Name]; line > 0 && column.Name != "" {
			r.fail(column.Place, "the column %q is already listed on line %d", column.Name, line)
		}
		if r.flag(fields["primaryKey"]) {
			key, column.Required = append(key, column), column.Required || !fields["required"].given()
		}
		t.Columns, lines[column.Name], physical[r.word(fields["name"])] = append(t.Columns, column), column.Line, column.Name
	}
	for _, item := range r.list(f["quality"]) {
		rule := r.rule(item, t.Name, nil)
		for i, name := range rule.Columns {
			rule.Columns[i] = cmp.Or(physical[name], r.columnName(t.Name, name))
		}
		t.Rules = append(t.Rules, rule)
	}
	t.setKey(key)
	return t
}

// setKey promises that the columns of the primary key are unique together.
func (t *Table) setKey(key []*Column) {
	if len(key) == 1 {
		key[0].Unique = true
	} else if len(key) > 1 {
		rule := Rule{Place: key[0].Place, Name: "primaryKey", Metric: DuplicateValues, Bounds: none()}
		for _, column := range key {
			rule.Columns = append(rule.Columns, column.Name)
		}
		t.Rules = append(t.Rules, rule)
	}
}
