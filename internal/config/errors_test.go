package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/config"
)

// checkError wants one line without the secret, in which the parts of want,
// separated by "…", occur in order.
func checkError(t *testing.T, err error, want string) {
	t.Helper()
	rest := fmt.Sprint(err)
	if strings.Contains(rest, "hunter") || strings.Contains(rest, "\n") {
		t.Errorf("a secret or a second line: %v", err)
	}
	for part := range strings.SplitSeq(want, "…") {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("got %.300v, want %s", err, want)
			return
		}
	}
}

func TestMistakesInTheFile(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := range 9 {
		fmt.Fprintf(&bomb, "a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	url := "postgres://u:" + secret + "@h/d"
	for _, c := range [][2]string{
		{"\n", "c.yaml is empty"},
		{"grace: 0\nshedule: x", `c.yaml:2: unknown key "shedule"; did you mean "schedule"?`},
		{"links:\n- name: a\n  publication: p", `c.yaml:3: …did you mean "publications"?`},
		{"notify:\n  email: x", "c.yaml:2: …expected one of alertmanager, slack, webhook"},
		{"grace: 0\nGrace: 1s", "c.yaml:2: grace: already set on line 1"},
		{"grace: 0\ngrace: 1s", "c.yaml:2: grace: already set on line 1"},
		{"new_key: 1\nversion: 2", "c.yaml:2: version: …only version 1"},
		{"grace: 0\nschedule: */5 * * * *", `c.yaml:2: …in quotes, as in "*/5`},
		{"schedule: * * * * *", "c.yaml:1: …in quotes"},
		{"schedule: @daily", "in quotes"},
		{"exclude:\n  - *_tmp", "c.yaml:2: …in quotes"},
		{"schedule: 0 0 30 2 *", "c.yaml:1: schedule…never run"},
		{"links:\n\t- name: a", "c.yaml:2: …not tabs"},
		{"```yaml\ngrace: 0\n```", "c.yaml:1: …Markdown fence"},
		{"grace: 0\nremind:\u00a01h", "c.yaml:2: …no-break space"},
		{"grace: 0\n---\nremind: 0", "c.yaml:…second document"},
		{"grace: 30", "c.yaml:1: grace: …a unit"},
		{"grace: [1s]", "single value"},
		{"probe_interval: 0", "least interval"},
		{"rows: on", "c.yaml:1: rows: …keys from budget, schedule, triggered"},
		{"rows:\n  schedule: on", "c.yaml:2: schedule: …five fields"},
		{"rows:\n  budget: 0", "c.yaml:2: budget: …between 100ms and 1d"},
		{"rows:\n  triggered: auto", "c.yaml:2: triggered: …on or off"},
		{"stream: maybe", "auto, on or off"},
		{"include:\n- a\n- a.b.c", "c.yaml:3: include: …too many dots"},
		{"include: [a, '']", "empty"},
		{"links: {a: b}", "want a list"},
		{"links: [{publisher: host=a}]", "no name"},
		{"links: [{name: a}]", "neither"},
		{`links: [{name: "a\e[2J", publisher: host=a}]`, "control character"},
		{oneLink + "- {name: a}", `c.yaml:3: name: "a" is already used at c.yaml:2`},
		{"links: [{name: a, publisher: host=a, publisher_file: dsn}]", "not both"},
		{"links: [{name: a, publisher_file: gone}]", "publisher_file: …gone: no such file"},
		{"links: [{name: a, publisher_file: /dev/zero}]", "limit of 64 KiB"},
		{"notify:\n  webhook:\n    url:", "nothing would be sent"},
		{"notify:\n  slack:", "nothing would be sent"},
		{"notify:\n  slack:\n    token: xoxb-1\n    channel: #alerts", "needs a channel…quotes"},
		{"notify: {slack: {channel: a}}", "needs a token"},
		{"notify: {slack: {token: a, channel: a b}}", "channel: "},
		{"notify: {slack: {token: a, channel: a, api_url: slack}}", "api_url: "},
		{"notify: {slack: {token: a, webhook: b}}", "not both"},
		{"notify: {slack: {channel: a, webhook: b}}", "its own channel"},

		{"#" + strings.Repeat("x", 1<<20), "limit of 1.0 MiB"},
		{"links: " + strings.Repeat("[", 100_000), "more than 16 deep"},
		{"links: &a [*a]", "c.yaml:1: "},
		{"&a {<<: *a}", "c.yaml:1: "},
		{bomb.String(), "aliases…limit"},
		{"links: [" + strings.Repeat("{},", 1001) + "]", "limit of 1000 links"},

		// A secret in the wrong place stays out of the error.
		{url, "key: value"},
		{url + ": x", "unknown key"},
		{"links: [" + url + "]", "key: value"},
		{"links: [{name: " + url + "}]", "does not belong"},
		{"links: [{name: a, publisher_file: " + url + "}]", "does not belong"},
		{"links: [{name: a, publisher: password=a,hunter}]", "unknown key"},
		{"links: [{name: a, publisher: password=a " + secret + "}]", "publisher: not a connection string"},
		{"grace: 1s\n  " + url, "does not belong"},
		{"notify: {slack: {token: *" + secret + "}}", "not valid YAML"},
		{"notify: {slack: {token: !" + secret + " a}}", "tags"},
		{"notify: {slack: {token_file: xoxb-" + secret + ", channel: a}}", "does not belong"},
		{"notify: {webhook: https://h/" + secret + "}", "keys from url, url_file"},
		{"notify: {webhook: {url: h/" + secret + "}}", "url: …https://"},
	} {
		_, err := load(t, c[0], nil, config.Overrides{})
		checkError(t, err, c[1])
	}
}

func TestMistakesInFlagsAndEnvironment(t *testing.T) {
	for _, c := range []struct {
		file  string
		env   env
		flags config.Overrides
		want  string
	}{
		{"", nil, config.Overrides{Grace: "soon"}, "--grace: "},
		{"", nil, config.Overrides{Stream: "x"}, "--stream: "},
		{"", nil, config.Overrides{Publisher: "postgres://u:" + secret}, "--publisher: "},
		{"", nil, config.Overrides{Links: []string{"a"}}, "no config file"},
		{twoLinks, nil, config.Overrides{Links: []string{"Shops"}}, `did you mean "shop"?`},
		{twoLinks, env{"SCHEMALAG_PUBLISHER": "host=a"}, config.Overrides{}, "SCHEMALAG_PUBLISHER: …2 links"},
		{twoLinks, env{"SCHEMALAG_PUBLISHER": "host=a dbname=e"}, config.Overrides{Links: []string{"shop"}}, `SCHEMALAG_PUBLISHER: …a/e…"shop" has p/e`},
		{"", env{"SCHEMALAG_WEBHOOK": "https://h/" + secret, "SCHEMALAG_WEBHOOK_FILE": "dsn"}, config.Overrides{}, "not both"},
		{"", env{"SCHEMALAG_SLACK_WEBHOOK_FILE": "dsn"}, config.Overrides{}, "SCHEMALAG_SLACK_WEBHOOK_FILE: …https://"},
		{"", env{"SCHEMALAG_SUBSCRIBER_FILE": "/dev/null"}, config.Overrides{}, "is empty"},
	} {
		_, err := load(t, c.file, c.env, c.flags)
		checkError(t, err, c.want)
	}
}
