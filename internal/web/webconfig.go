package web

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/time/rate"
)

// protection is what a web config gives.
type protection struct {
	tls bool
	// auth is set where every client needs a password, or a certificate from a CA that the config names.
	auth bool
}

// lacks says what is missing for an address beyond loopback, or "".
func (p protection) lacks() string {
	switch {
	case !p.tls && !p.auth:
		return "neither TLS nor authentication"
	case !p.tls:
		return "no TLS"
	case !p.auth:
		return "no authentication"
	}
	return ""
}

// readProtection reads the file as the toolkit does, which keeps its own reading to itself.
func readProtection(path string) (protection, error) {
	if path == "" {
		return protection{}, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return protection{}, err
	}
	var c toolkit.Config
	if err := yaml.UnmarshalStrict(text, &c); err != nil {
		return protection{}, err
	}
	for _, user := range slices.Sorted(maps.Keys(c.Users)) {
		if _, err := bcrypt.Cost([]byte(c.Users[user])); err != nil {
			return protection{}, fmt.Errorf("the password of %q is not a bcrypt hash; htpasswd -nBC 10 USER makes one", user)
		}
	}
	certified := c.TLSConfig.ClientAuth == "RequireAndVerifyClientCert" && c.TLSConfig.ClientCAs+c.TLSConfig.ClientCAsText != ""
	return protection{tls: c.TLSConfig.IsEnabled(), auth: len(c.Users) > 0 || certified}, nil
}

// checkWebConfig loads the certificates too.
func checkWebConfig(path string) (protection, error) {
	p, err := readProtection(path)
	if err == nil {
		err = toolkit.Validate(path)
	}
	if err != nil {
		return p, fmt.Errorf("the web config %s: %s", path, withoutSecrets(err.Error()))
	}
	return p, nil
}

// quoted finds what errors repeat of a web config: a value of the wrong type, and a key in the place of a path.
var quoted = regexp.MustCompile("(?s)`.*`|-----BEGIN.*")

func withoutSecrets(text string) string { return quoted.ReplaceAllString(text, "…") }

// serverLog passes on the complaints of the toolkit and of net/http without
// secrets. Any client can cause one, so only one a minute is a warning.
type serverLog struct {
	log  *slog.Logger
	loud *rate.Sometimes
}

func newServerLog(log *slog.Logger) serverLog {
	return serverLog{log, &rate.Sometimes{Interval: time.Minute}}
}

func (serverLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (l serverLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l serverLog) WithGroup(string) slog.Handler                  { return l }

func (l serverLog) Handle(ctx context.Context, r slog.Record) error {
	text := r.Message
	r.Attrs(func(a slog.Attr) bool {
		text += ": " + a.Value.String()
		return true
	})
	l.complain(ctx, text)
	return nil
}

func (l serverLog) complain(ctx context.Context, text string) {
	level := slog.LevelDebug
	l.loud.Do(func() { level = slog.LevelWarn })
	l.log.Log(ctx, level, "a request was not served", "error", withoutSecrets(text))
}
