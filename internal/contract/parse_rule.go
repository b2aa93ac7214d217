package contract

import (
	"cmp"
	"maps"
	"math/big"
	"regexp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/spelling"
)

var (
	ruleTypes = []string{"library", "sql", "text", "custom"}
	operators = []Operator{
		MustBe, MustNotBe, MustBeGreaterThan, MustBeGreaterOrEqualTo, MustBeLessThan, MustBeLessOrEqualTo, MustBeBetween, MustNotBeBetween,
	}
	// metrics has the names of v3.0's rules too.
	metrics = map[string]Metric{
		"nullValues": NullValues, "nullCount": NullValues, "nullCheck": NullValues,
		"missingValues": MissingValues, "missingCount": MissingValues,
		"invalidValues": InvalidValues, "invalidCount": InvalidValues, "validValues": InvalidValues,
		"duplicateValues": DuplicateValues, "duplicateCount": DuplicateValues,
		"rowCount": RowCount,
	}
	metricNames = slices.Sorted(maps.Keys(metrics))
)

// none is the bound of a rule that no row may break.
func none() []Bound { return []Bound{{Operator: MustBe, Low: new(big.Rat)}} }

func foreign(at Place, why string) Rule { return Rule{Place: at, Metric: Foreign, Why: why} }

// rule reads an item of quality. column is nil for a table's.
func (r *reader) rule(e entry, table catalog.Name, column *Column) Rule {
	f := r.fields(e, ruleKeys)
	var rule Rule
	switch kind := spelling.Fold(r.word(f["type"])); {
	case kind != "" && !slices.Contains(ruleTypes, kind):
		r.fail(f["type"].Place, "unknown type of rule %.60q; %s", r.word(f["type"]), spelling.Suggest(kind, ruleTypes))
	case kind == "custom" || kind == "" && f["engine"].given():
		rule = foreign(e.Place, "a rule for "+cmp.Or(r.word(f["engine"]), "another engine"))
	case kind == "sql" || kind == "" && f["query"].exists():
		rule = r.measured(e, f, Rule{Metric: QueryResult, Query: r.query(e, f["query"], table, column)})
	case kind != "text" && (f["metric"].exists() || f["rule"].exists()):
		rule = r.libraryRule(e, f, column)
	default:
		if len(r.bounds(f)) > 0 {
			r.doubt(e.Place, "the rule has a bound, but neither a metric nor a query, and is not run")
		}
		rule = foreign(e.Place, "a rule in words")
	}
	rule.Place, rule.Name = e.Place, cmp.Or(r.word(f["id"]), r.word(f["name"]))
	return rule
}

func (r *reader) libraryRule(e entry, f map[string]entry, column *Column) Rule {
	name := cmp.Or(f["metric"], f["rule"])
	word := r.word(name)
	rule := Rule{Metric: metrics[among(word, metricNames)]}
	if rule.Metric == "" {
		if spelling.Nearest(word, metricNames) != "" {
			r.fail(name.Place, "unknown %s %q; %s", name.key, word, spelling.Suggest(word, metricNames))
		}
		return r.notRun(e, "a rule whose metric the standard does not define")
	}
	arguments := r.fields(f["arguments"], argumentKeys)
	switch rule.Metric {
	case MissingValues:
		rule.Values = r.values(arguments["missingValues"])
	case InvalidValues:
		rule.Values, rule.Pattern = r.values(cmp.Or(arguments["validValues"], f["validValues"])), r.word(arguments["pattern"])
		if len(rule.Values) > 0 || rule.Pattern != "" {
			break
		}
		if rule.Values = column.takeEnum(); len(rule.Values) == 0 {
			return r.notRun(e, "a rule with neither validValues nor a pattern")
		}
	case DuplicateValues:
		for _, item := range r.list(arguments["properties"]) {
			rule.Columns = append(rule.Columns, r.word(item))
		}
	}
	if column == nil && rule.Metric != RowCount && len(rule.Columns) == 0 {
		return r.notRun(e, "a column's rule that stands under a table")
	}
	return r.measured(e, f, rule)
}

func (r *reader) notRun(e entry, why string) Rule {
	r.doubt(e.Place, "%s is not run", why)
	return foreign(e.Place, why)
}

// measured gives a rule its bounds. One that counts bad values allows none unless it says so.
func (r *reader) measured(e entry, f map[string]entry, rule Rule) Rule {
	switch unit := spelling.Fold(r.word(f["unit"])); {
	case slices.Contains([]string{"percent", "percentage", "%"}, unit):
		rule.Percent = rule.Metric != QueryResult
	case rule.Metric != QueryResult && !slices.Contains([]string{"", "rows", "row", "count"}, unit):
		r.fail(f["unit"].Place, "unknown unit %.60q; %s", unit, spelling.Suggest(unit, []string{"rows", "percent"}))
	}
	if rule.Bounds = r.bounds(f); len(rule.Bounds) > 0 {
		return rule
	}
	if rule.Metric == RowCount || rule.Metric == QueryResult {
		return r.notRun(e, "a rule with no bound, such as mustBe,")
	}
	rule.Bounds = none()
	return rule
}

func (r *reader) bounds(f map[string]entry) []Bound {
	var bounds []Bound
	for _, operator := range operators {
		e := f[string(operator)]
		switch ends := r.list(e); {
		case !e.exists():
		case operator != MustBeBetween && operator != MustNotBeBetween:
			bounds = append(bounds, Bound{Operator: operator, Low: r.number(e)})
		case len(ends) != 2:
			r.fail(e.Place, "%s: want two numbers, as in [0, 100]", operator)
		default:
			bound := Bound{operator, r.number(ends[0]), r.number(ends[1])}
			if bound.Low.Cmp(bound.High) > 0 {
				r.fail(e.Place, "%s: the smaller number comes first", operator)
			}
			bounds = append(bounds, bound)
		}
	}
	return bounds
}

// number takes true for 1 and false for 0, since a query may return either.
func (r *reader) number(e entry) *big.Rat {
	text := r.word(e)
	digits := cmp.Or(map[string]string{"true": "1", "false": "0"}[spelling.Fold(text)], plainNumber(text))
	n, ok := new(big.Rat).SetString(digits)
	if !ok {
		r.fail(e.Place, "%s: want a number, as in 1000 or 0.5, not %.60q", e.key, text)
		return new(big.Rat)
	}
	return n
}

// placeholder also matches strings and comments, so that they are passed over.
var placeholder = regexp.MustCompile(`'[^']*'|--.*|(?:"?\$?\{schema\}"?\.)?"?\$?\{((?i:object|table|model|property|column|field))\}"?`)

func (r *reader) query(rule, e entry, table catalog.Name, column *Column) *SQL {
	text := r.word(e)
	if text == "" {
		r.fail(rule.Place, "the rule has no query")
	}
	return r.sql(e, placeholder.ReplaceAllStringFunc(text, func(match string) string {
		switch spelling.Fold(placeholder.FindStringSubmatch(match)[1]) {
		case "":
			return match
		case "object", "table", "model":
			return ident.Join(table.Schema, table.Name)
		}
		if column == nil {
			r.fail(e.Place, "query: %s stands for a column, but the rule is a table's", match)
			return "NULL"
		}
		return ident.Quote(column.Name)
	}))
}
