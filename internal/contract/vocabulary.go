package contract

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/spelling"
)

// vocabulary is the keys that a mapping may have in any of the standard's versions 3.0 to 3.2.
type vocabulary struct {
	read, ignored []string
	// custom are the custom properties that are read in this place.
	custom []string
	// closed is set where another key cannot be another tool's.
	closed bool
}

func standard(read, ignored string, custom ...string) vocabulary {
	const anywhere = " id description tags authoritativeDefinitions customProperties"
	return vocabulary{read: strings.Fields(read), ignored: strings.Fields(ignored + anywhere), custom: custom}
}

func ours(read string) vocabulary {
	return vocabulary{read: strings.Fields(read), ignored: []string{"description"}, closed: true}
}

var (
	contractKeys = standard("apiVersion kind id name version status schema servers support team customProperties",
		"context contractCreatedTs dataProduct domain price roles slaDefaultElement slaProperties tenant",
		"owner", "slackChannel", "historicalRows", "retirement")
	tableKeys = standard("name physicalName properties quality customProperties",
		"businessName context dataGranularityDescription logicalType physicalType relationships synonyms",
		"owner", "slackChannel", "recentBy")
	columnKeys = standard(
		"name physicalName description logicalType logicalTypeOptions physicalType required unique primaryKey enum quality "+
			"properties items semanticType criticalDataElement customProperties",
		"businessName classification encryptedName examples map partitioned partitionKeyPosition "+
			"primaryKeyPosition relationships synonyms transformDescription transformLogic transformSourceObjects",
		"owner", "slackChannel", "unit", "currency", "scale", "lifecycleEvent", "nullMeans", "writer", "reader", "readerView",
		"readAs", "examples", "mapper")
	optionKeys = standard(
		"minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern required "+strings.Join(uncheckedOptions, " "),
		"format timezone defaultTimezone")
	ruleKeys = standard(
		"id name type metric rule arguments validValues unit query engine mustBe mustNotBe mustBeGreaterThan "+
			"mustBeGreaterOrEqualTo mustBeLessThan mustBeLessOrEqualTo mustBeBetween mustNotBeBetween",
		"businessImpact dimension implementation method schedule scheduler severity")
	argumentKeys = standard("validValues missingValues pattern properties", "")
	enumKeys     = standard("value", "label")
	teamKeys     = standard("name members", "")
	memberKeys   = standard("username name role dateOut", "dateIn replacedByUsername comment")
	supportKeys  = standard("channel tool scope", "url invitationUrl")
	customKeys   = standard("property value", "vendor")

	retirementKeys = ours("date consumers quietShadow")
	consumerKeys   = ours("name confirmed")
	exampleKeys    = ours("name input stored expect")
	mappingKeys    = ours("column key sql")

	allCustom = slices.Concat(columnKeys.custom, tableKeys.custom, contractKeys.custom)

	uncheckedOptions = strings.Fields("multipleOf minItems maxItems uniqueItems minProperties maxProperties")
)

// custom returns the values of our custom properties. Those of other tools are left alone.
func (r *reader) custom(e entry, known []string) map[string]entry {
	found := map[string]entry{}
	decimal := false
	for _, item := range r.list(e) {
		f := r.fields(item, customKeys)
		written := r.word(f["property"])
		name := among(written, known)
		decimal = decimal || spelling.Fold(written) == "precision"
		switch first, repeated := found[name]; {
		case written == "":
			r.fail(item.Place, "a custom property is written {property: NAME, value: VALUE}")
		case name == "" && among(written, allCustom) != "":
			r.doubt(item.Place, "the custom property %q is not read in this place", written)
		case name == "" && spelling.Nearest(written, known) != "":
			r.doubt(item.Place, "the custom property %q is not read; %s", written, spelling.Suggest(written, known))
		case name == "":
		case repeated:
			r.fail(item.Place, "%s is already set on line %d", name, first.Line)
		case !f["value"].exists():
			r.fail(item.Place, "%s has no value", name)
		default:
			found[name] = entry{f["value"].Place, name, f["value"].node}
		}
	}
	// Other tools write a decimal type's precision and scale, which shifts nothing.
	if decimal && !found["currency"].exists() {
		delete(found, "scale")
	}
	return found
}
