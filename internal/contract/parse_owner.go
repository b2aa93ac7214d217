package contract

import (
	"cmp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/spelling"
	"github.com/schemalag/schemalag/internal/yamlfile"
)

func (r *reader) owner(custom map[string]entry, inherited Owner) Owner {
	return Owner{cmp.Or(r.text(custom["owner"]), inherited.Name), cmp.Or(r.channel(custom["slackChannel"]), inherited.Channel)}
}

func (r *reader) channel(e entry) string {
	if e.exists() && yamlfile.IsNull(e.node) {
		r.fail(e.Place, `%s is empty; put a name that starts with # in quotes, as in "#payments"`, e.key)
	}
	return r.text(e)
}

// teamOwner returns the first member in the role of an owner who has not left, or else the team's name.
// In v3.0, the team is the list of its members.
func (r *reader) teamOwner(team entry) string {
	name, members := "", team
	if !team.is(yaml.SequenceNode) {
		f := r.fields(team, teamKeys)
		name, members = r.text(f["name"]), f["members"]
	}
	for _, member := range r.list(members) {
		f := r.fields(member, memberKeys)
		who := cmp.Or(r.text(f["username"]), r.text(f["name"]))
		if who != "" && strings.Contains(spelling.Fold(r.word(f["role"])), "owner") && !f["dateOut"].given() {
			return who
		}
	}
	return name
}

// supportChannel returns the Slack channel for notifications, or else that for issues, or else the first.
func (r *reader) supportChannel(support entry) string {
	var first string
	byScope := map[string]string{}
	for _, item := range r.list(support) {
		f := r.fields(item, supportKeys)
		tool, scope := spelling.Fold(r.word(f["tool"])), spelling.Fold(r.word(f["scope"]))
		if tool == "slack" || tool == "" && strings.HasPrefix(r.word(f["channel"]), "#") {
			channel := r.channel(f["channel"])
			first, byScope[scope] = cmp.Or(first, channel), cmp.Or(byScope[scope], channel)
		}
	}
	return cmp.Or(byScope["notifications"], byScope["issues"], first)
}

func (r *reader) retirement(e entry) Retirement {
	if !e.given() {
		return Retirement{}
	}
	if e.is(yaml.ScalarNode) {
		return Retirement{Place: e.Place, Date: r.date(e)}
	}
	f := r.fields(e, retirementKeys)
	end := Retirement{Place: e.Place, Date: r.date(f["date"])}
	for _, item := range r.list(f["consumers"]) {
		consumer := map[string]entry{"name": item}
		if !item.is(yaml.ScalarNode) {
			consumer = r.fields(item, consumerKeys)
		}
		if r.word(consumer["name"]) == "" {
			r.fail(item.Place, "the consumer has no name")
		}
		end.Consumers = append(end.Consumers, Consumer{r.word(consumer["name"]), r.flag(consumer["confirmed"])})
	}
	if text := r.text(f["quietShadow"]); text != "" {
		var err error
		if end.QuietShadow, err = config.ParseDuration(text); err != nil {
			r.fail(f["quietShadow"].Place, "quietShadow: %.200v", err)
		}
	}
	return end
}

func (r *reader) date(e entry) time.Time {
	text := r.text(e)
	for _, layout := range []string{"2006-1-2", time.RFC3339, time.DateTime} {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	if text != "" {
		r.fail(e.Place, "%s: %.60q is not a date; write the year, month and day, as in 2027-03-01", e.key, text)
	}
	return time.Time{}
}
