package config_test

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/config"
)

func TestSettingsOfAFleet(t *testing.T) {
	c := must(load(t, "web: {listen: 'localhost:1', external_url: 'https://s.example.com/a/', insecure: yes}\nretention: 2d\nstate_dsn_file: dsn\n"+
		"notify: {alertmanager: {url: ['http://a:9093', 'http://b:9093']}}", nil, config.Overrides{Listen: "127.0.0.1:2"}))
	if want := (config.Web{Listen: "127.0.0.1:2", Insecure: true, ExternalURL: "https://s.example.com/a"}); c.Web != want ||
		c.Retention != 48*time.Hour || c.StateDSN.Short() != "filed/d" || c.Notifiers()["alertmanager"] == nil {
		t.Errorf("got %+v", c)
	}
	c = must(load(t, "", env{"SCHEMALAG_ALERTMANAGER": "http://a:9093"}, config.Overrides{Retention: "Forever"}))
	if c.Web != (config.Web{}) || c.Retention != 0 || !c.StateDSN.IsZero() || c.Notifiers()["alertmanager"] == nil {
		t.Errorf("got %+v", c)
	}
	for file, want := range map[string]string{
		"web: {listen: 9468}":                               "c.yaml:1: listen: …not a host and a port",
		"web: {external_url: 'https://u:" + secret + "@h'}": "c.yaml:1: external_url: …no password",
		"retention: 0":                                      "c.yaml:1: retention: …write forever",
		"state_dsn: " + secret:                              "c.yaml:1: state_dsn: …not a connection string",
		"notify: {alertmanager: {}}":                        "nothing would be sent",
		"notify: {alertmanager: {url: " + secret + "}}":     "c.yaml:1: url: …want one URL",
	} {
		_, err := load(t, file, nil, config.Overrides{})
		checkError(t, err, want)
	}
}
