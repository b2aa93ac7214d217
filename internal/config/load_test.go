package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/notify"
)

const (
	secret   = "hunter2hunter2"
	oneLink  = "links:\n- {name: a, publisher: host=p dbname=d, subscriber: host=s dbname=d}\n"
	twoLinks = oneLink + "- {name: shop, publisher: host=p dbname=e}\n"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// load reads file, if not empty, as c.yaml in a new working directory, beside
// a file named dsn.
func load(t *testing.T, file string, e env, flags config.Overrides) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "dsn", "\ufeffpostgres://u:"+secret+"@filed/d\r\n")
	if file == "" {
		return config.Load("", e.get, flags)
	}
	write(t, "c.yaml", file)
	return config.Load("c.yaml", e.get, flags)
}

func pairs(c *config.Config) string {
	var lines []string
	for _, p := range c.Pairs {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s|%s|%s", p.Name, p.Publisher.Short(), p.Subscriber.Short(),
			p.Subscription, strings.Join(p.Publications, ","), p.Stream))
	}
	return strings.Join(lines, " ; ")
}

func settings(c *config.Config) string {
	return fmt.Sprintln(c.Rows) + fmt.Sprint(c.Schedule, c.ProbeInterval, c.Grace, c.Remind, " ", c.StateDir, " ", slices.Sorted(maps.Keys(c.Notifiers())))
}

func TestVersion1(t *testing.T) {
	sample := string(must(os.ReadFile("testdata/v1.yaml")))
	if !strings.Contains(string(must(os.ReadFile("../../docs/configuration.md"))), sample) {
		t.Error("docs/configuration.md does not show testdata/v1.yaml")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":    sample,
		"Windows":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(sample, "\n", "\r\n"))),
		"capitals": strings.NewReplacer("links:", "Links:", "stream: off", "STREAM: False", "1d", "1D").Replace(sample),
		"markers":  "---\n" + sample + "---\n",
	} {
		write(t, filepath.Join(dir, "c.yaml"), text)
		c := must(config.Load(filepath.Join(dir, "c.yaml"), env{}.get, config.Overrides{}))
		const want = "shop|db1/shop|db2/shop|orders_sub||auto ; warehouse|db1/shop|dwh:6432/facts||sales,stock|off" +
			" schedule 30 3 * * *, triggered false, budget 5m0s\n*/5 * * * * 1s 2m0s 24h0m0s /var/lib/schemalag [slack webhook]"
		if got := pairs(c) + " " + settings(c); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestDefaults(t *testing.T) {
	for want, e := range map[string]env{
		"/x/schemalag":              {"XDG_STATE_HOME": "/x", "HOME": "/h"},
		"/h/.local/state/schemalag": {"XDG_STATE_HOME": "relative", "HOME": "/h", "SCHEMALAG_PUBLISHER": " "},
		"":                          {},
	} {
		c := must(load(t, "", e, config.Overrides{}))
		if got := settings(c); got != "schedule off, triggered true, budget 30s\n*/15 * * * * 1s 0s 4h0m0s "+want+" []" || len(c.Pairs) > 0 || !c.Filter.IsZero() {
			t.Errorf("got %s and pairs %q", got, pairs(c))
		}
	}
}

func TestRowFlagsWin(t *testing.T) {
	flags := config.Overrides{RowsSchedule: "Off", RowsTriggered: "yes", RowsBudget: "1 m"}
	c := must(load(t, `rows: {schedule: "@daily", triggered: false, budget: 1h}`, nil, flags))
	if want := (config.Rows{Triggered: true, Budget: time.Minute}); c.Rows != want {
		t.Errorf("got %+v", c.Rows)
	}
}

func TestPrecedence(t *testing.T) {
	both := config.Overrides{Publisher: "host=fp dbname=d", Subscriber: "host=fs dbname=d"}
	for _, c := range []struct {
		file  string
		env   env
		flags config.Overrides
		want  string
	}{
		{"", nil, both, "fp:5432/d → fs:5432/d|fp/d|fs/d|||auto"},
		{"", env{"SCHEMALAG_SUBSCRIBER_FILE": "dsn"}, config.Overrides{}, "filed:5432/d||filed/d|||auto"},
		{"", env{"SCHEMALAG_PUBLISHER_FILE": "missing"}, both, "fp:5432/d → fs:5432/d|fp/d|fs/d|||auto"},
		{oneLink, env{"SCHEMALAG_PUBLISHER": "host=e dbname=d"}, config.Overrides{Subscriber: both.Subscriber}, "a|e/d|fs/d|||auto"},
		{twoLinks + "stream: ON", nil, both, "fp:5432/d → fs:5432/d|fp/d|fs/d|||on"},
		{twoLinks, env{"SCHEMALAG_PUBLISHER": "host=p dbname=e user=u", "SCHEMALAG_SUBSCRIBER": "host=s dbname=e"},
			config.Overrides{Links: []string{"shop"}}, "shop|p/e|s/e|||auto"},
		{twoLinks + "- {name: c, publisher_file: missing}", nil,
			config.Overrides{Links: []string{"shop"}, Subscription: "s", Publications: []string{"x"}, Stream: "no"}, "shop|p/e||s|x|off"},
		{"links:\n- &a {name: a, publisher_file: dsn, stream: true}\n- {<<: *a, name: b}\nstream: off", nil, config.Overrides{},
			"a|filed/d||||on ; b|filed/d||||on"},
	} {
		if got := pairs(must(load(t, c.file, c.env, c.flags))); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	c := must(load(t, "grace: 1h\nremind: 2h\nstate_dir: /a", env{"HOME": "/h"},
		config.Overrides{Remind: "0", Schedule: "@hourly", ProbeInterval: "500ms", StateDir: "~/s"}))
	if got := settings(c); got != "schedule off, triggered true, budget 30s\n@hourly 500ms 1h0m0s 0s /h/s []" {
		t.Error(got)
	}
}

func TestIncludesReplaceAndExcludesAddUp(t *testing.T) {
	const file = "include: a*\nexclude: '*1'\nlinks: [{name: x, publisher_file: dsn, include: b*, exclude: ['*2']}]"
	for want, flags := range map[string]config.Overrides{"b3 b4": {}, "c4": {Include: []string{"c*"}, Exclude: []string{"*3"}}} {
		filter := must(load(t, file, nil, flags)).Pairs[0].Filter
		got := slices.DeleteFunc(strings.Fields("a3 b1 b2 b3 b4 c1 c2 c3 c4"), func(table string) bool { return !filter.Admits("s", table) })
		if strings.Join(got, " ") != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEqual(t *testing.T) {
	pair := func(keys string) config.Pair {
		return must(load(t, "links: [{<<: {name: a, publisher: host=p password=1}, "+keys+"}]", nil, config.Overrides{})).Pairs[0]
	}
	base := pair("")
	if !base.Equal(pair("stream: auto")) {
		t.Error("equal pairs differ")
	}
	for _, change := range []string{"name: b", "publisher: host=p password=2", "subscriber: host=s", "subscription: s",
		"publications: p", "include: a", "exclude: a", "stream: on"} {
		if base.Equal(pair(change)) {
			t.Errorf("%s goes unnoticed", change)
		}
	}
}

func TestNotifiersReachSlack(t *testing.T) {
	mock := must(slackmock.Start())
	defer mock.Close()
	file := fmt.Sprintf("notify: {slack: {token: %s, channel: alerts, api_url: %q}}", mock.Token(), mock.APIURL())
	for want, e := range map[slackmock.Method]env{slackmock.PostMessage: nil, slackmock.Webhook: {"SCHEMALAG_SLACK_WEBHOOK": mock.WebhookURL()}} {
		must(must(load(t, file, e, config.Overrides{})).Notifiers()["slack"].Send(t.Context(), notify.Sample(time.Now()), ""))
		if got := must(mock.Next(t.Context())).Method; got != want {
			t.Errorf("sent by %s, want %s", got, want)
		}
	}
}

func TestPrintingShowsNoSecret(t *testing.T) {
	c := must(load(t, "", env{"SCHEMALAG_PUBLISHER_FILE": "dsn", "SCHEMALAG_WEBHOOK": "https://h/" + secret,
		"SCHEMALAG_SLACK_TOKEN": secret, "SCHEMALAG_SLACK_CHANNEL": "#a"}, config.Overrides{}))
	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v %s", c, c, c, must(json.Marshal(c)))
	slog.New(slog.NewTextHandler(&out, nil)).Info("loaded", "config", c)
	if strings.Contains(out.String(), secret) || !strings.Contains(out.String(), "filed") {
		t.Error(out.String())
	}
}

func TestStarterLoadsBack(t *testing.T) {
	publisher := must(dsn.Parse("postgres://u:" + secret + "@p:6432/d?sslmode=require"))
	subscriber := must(dsn.Parse(`host=s password='` + secret + ` x' dbname='it\'s "é" #1'`))
	text := must(config.Starter("a: b", publisher, subscriber))
	if strings.Contains(text, secret) || !strings.Contains(text, ".pgpass") {
		t.Error(text)
	}
	c := must(load(t, text, nil, config.Overrides{}))
	if got := pairs(c); got != `a: b|p:6432/d|s/it's "é" #1|||auto` {
		t.Error(got)
	}
	_, defaults, _ := strings.Cut(text, "# The defaults:")
	if got := settings(must(load(t, strings.ReplaceAll(defaults, "\n# ", "\n"), nil, config.Overrides{}))); got != settings(c) {
		t.Errorf("the starter states the defaults as %s", got)
	}
	if got := pairs(must(load(t, must(config.Starter("", dsn.DSN{}, publisher)), nil, config.Overrides{}))); got != "main||p:6432/d|||auto" {
		t.Error(got)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "7d": 168 * time.Hour, "1.5D": 36 * time.Hour, "1d 2h": 26 * time.Hour} {
		if got, err := config.ParseDuration(text); got != want || err != nil {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5", "d", "-1s", "-1d", "1d-1h", "1w", "999999d", "7days", "1 5m"} {
		if got, err := config.ParseDuration(text); err == nil {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
