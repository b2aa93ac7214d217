package config_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/config"
)

func TestContracts(t *testing.T) {
	file := "contracts: {files: all, role: runner, timeout: 2s, shadow_schedule: '@hourly'}\nsignatures: off\n" +
		oneLink + "- {name: b, publisher: host=p dbname=e, contracts: [b.yaml, c.yaml]}\n"
	c := must(load(t, file, env{"SCHEMALAG_CONTRACT_PASSWORD": secret}, config.Overrides{ContractRows: "50"}))
	a, b := c.Pairs[0], c.Pairs[1]
	if len(a.Contracts) != 1 || filepath.Base(a.Contracts[0]) != "all" || len(b.Contracts) != 2 || !filepath.IsAbs(b.Contracts[0]) {
		t.Errorf("got %v and %v", a.Contracts, b.Contracts)
	}
	if login := must(a.Runner.Subscriber.Config()); login.User != "runner" || login.Password != secret || login.Host != "s" || !b.Runner.Subscriber.IsZero() {
		t.Errorf("the contracts log in as %s at %s", login.User, login.Host)
	}
	if a.Runner.Timeout != 2*time.Second || a.Runner.Rows != 50 || c.ContractSchedule == nil || c.ShadowSchedule == nil || c.Signatures != nil {
		t.Errorf("got %+v", c)
	}
	if c = must(load(t, "contracts: [x.yaml]\n"+oneLink, nil, config.Overrides{})); len(c.Pairs[0].Contracts) != 1 || c.Signatures == nil ||
		c.ShadowSchedule != nil || !c.Pairs[0].Runner.Publisher.Equal(c.Pairs[0].Publisher) {
		t.Errorf("got %+v", c)
	}
}

func TestMistakesAboutContracts(t *testing.T) {
	const slack = "notify:\n  slack:\n    webhook: http://localhost/a\n    channels:\n"
	for file, want := range map[string]string{
		"contracts: {timeout: 0}":                             "c.yaml:1: timeout: …not between",
		"contracts: {rows: many}":                             "c.yaml:1: rows: …not a whole number",
		"contracts: {password: " + secret + "}":               "c.yaml:1: password: …no role",
		"contracts: {roles: x}":                               `did you mean "role"`,
		"signatures: sometimes":                               "c.yaml:1: signatures:",
		slack + "    - {channel: a}":                          "c.yaml:5: …needs a channel",
		slack + "    - {channel: a, webhook: " + secret + "}": "c.yaml:5: webhook: …want one URL",
	} {
		_, err := load(t, file, nil, config.Overrides{})
		checkError(t, err, want)
	}
}
