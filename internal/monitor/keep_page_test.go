package monitor

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/notify"
)

func TestThePagesAddress(t *testing.T) {
	host, err := os.Hostname()
	secure := filepath.Join(t.TempDir(), "web.yml")
	if err != nil || os.WriteFile(secure, []byte("tls_server_config: {cert_file: a.crt, key_file: a.key}"), 0o600) != nil {
		t.Fatal("no host name, or no web config:", err)
	}
	const external = "https://example.com/lag"
	for flags, want := range map[*config.Overrides]string{
		{}:                      "",
		{ExternalURL: external}: "",
		{ExternalURL: external, StateDSN: "dbname=state"}: external,
		{Listen: "127.0.0.1:0"}:                           "",
		{Listen: "127.0.0.1:0", ExternalURL: external}:    external,
		{Listen: "[::1]:9468"}:                            "http://[::1]:9468",
		{Listen: "0.0.0.0:9468"}:                          "http://" + net.JoinHostPort(host, "9468"),
		{Listen: ":9468", WebConfig: secure}:              "https://" + net.JoinHostPort(host, "9468"),
	} {
		cfg, err := config.Load("", func(string) string { return "" }, *flags)
		if err != nil {
			t.Fatal(err)
		}
		if got := pageOf(cfg); got != pagelink.Base(want) {
			t.Errorf("%+v gives %q, want %q", cfg.Web, got, want)
		}
	}
}

func TestQuestionsLinkToTheirLink(t *testing.T) {
	l := &loop{checker: &checker{pair: config.Pair{Name: "a & b"}}, applied: &config.Config{Web: config.Web{Listen: "localhost:9468"}}}
	if got, want := l.linker()([]notify.Message{{Link: "x/y"}})[0].URL, "http://localhost:9468/link?name=x%2Fy&pair=a+%26+b"; got != want {
		t.Errorf("the address is %q, want %q", got, want)
	}
}
