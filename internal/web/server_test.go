package web

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/web/webtest"
)

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Nothing is bound here: admit comes before that.
func TestAdmission(t *testing.T) {
	dir := t.TempDir()
	keys := webtest.New(t, dir)
	const mutual = "  client_auth_type: RequireAndVerifyClientCert\n"
	for _, c := range []struct {
		listen, webConfig string
		insecure          bool
		refusal           string
	}{
		{listen: "127.0.0.1:0"},
		{listen: "[::1]:0"},
		{listen: "LocalHost:0"},
		{listen: ":9468", refusal: "neither TLS nor authentication"},
		{listen: "0.0.0.0:9468", refusal: "--insecure-listen"},
		{listen: "[::]:9468", refusal: "not a loopback address"},
		{listen: "localhost.example:9468", refusal: "not a loopback address"},
		{listen: ":9468", webConfig: "# nothing yet", refusal: "neither"},
		{listen: ":9468", webConfig: keys.TLS, refusal: "no authentication"},
		{listen: ":9468", webConfig: keys.Users, refusal: "no TLS"},
		{listen: ":9468", webConfig: keys.TLS + "  client_auth_type: RequireAnyClientCert\n", refusal: "no authentication"},
		{listen: ":9468", webConfig: keys.TLS + mutual, refusal: "no authentication"},
		{listen: ":9468", webConfig: keys.TLS + mutual + "  client_ca_file: web.crt\n"},
		{listen: ":9468", webConfig: keys.TLS + keys.Users},
		{listen: ":9468", insecure: true},

		{listen: "127.0.0.1:0", webConfig: "basic_auth_user: {}", refusal: "line 1: field basic_auth_user not found"},
		{listen: "127.0.0.1:0", webConfig: "basic_auth_users: {ops: s3cret}", refusal: `password of "ops" is not a bcrypt hash`},
		{listen: "127.0.0.1:0", webConfig: "basic_auth_users: s3cret", refusal: "line 1"},
		{listen: "127.0.0.1:0", webConfig: "tls_server_config: {cert_file: web.crt}", refusal: "missing one of key or key_file"},
		{listen: "127.0.0.1:0", webConfig: "tls_server_config: {cert_file: web.crt, key_file: gone.key}", refusal: "gone.key"},
		{listen: "127.0.0.1:0", webConfig: `tls_server_config: {cert_file: web.crt, key_file: "-----BEGIN KEY-----\ns3cret"}`, refusal: "key_file"},
	} {
		s := Server{settings: config.Web{Listen: c.listen, Insecure: c.insecure}}
		if c.webConfig != "" {
			s.settings.ConfigFile = write(t, filepath.Join(dir, "web.yml"), c.webConfig)
		}
		_, err := s.admit()
		if (err != nil) != (c.refusal != "") || err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestGuard(t *testing.T) {
	dir := t.TempDir()
	users := webtest.New(t, dir).Users
	for _, c := range []struct {
		name, host, webConfig string
		beyond                bool
		want                  int
	}{
		{name: "an address", host: "127.0.0.1:9468", want: http.StatusOK},
		{name: "a tunnel", host: "localhost:8000", want: http.StatusOK},
		{name: "IPv6", host: "[::1]", want: http.StatusOK},
		{name: "the proxy", host: "Ops.example:443", want: http.StatusOK},
		{name: "a foreign name", host: "other.example:9468", want: http.StatusForbidden},
		{name: "a name that looks like ours", host: "127.0.0.1.other.example", want: http.StatusForbidden},
		{name: "any name with a password", host: "other.example", webConfig: users, want: http.StatusOK},
		{name: "beyond loopback", host: "other.example", webConfig: users, beyond: true, want: http.StatusOK},
		{name: "a file that has lost its users", host: "other.example", beyond: true, want: http.StatusServiceUnavailable},
		{name: "a file that has gone bad", host: "localhost", webConfig: "basic_auth_users: s3cret", want: http.StatusServiceUnavailable},
	} {
		var log bytes.Buffer
		s := Server{loopback: !c.beyond, settings: config.Web{ConfigFile: write(t, filepath.Join(dir, "web.yml"), c.webConfig)}}
		source := Source{
			Config: func() *config.Config {
				return &config.Config{Web: config.Web{ExternalURL: "https://ops.example/schemalag"}}
			},
			Log: slog.New(slog.NewTextHandler(&log, nil)),
		}
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.Host = c.host
		s.guard(source, probe(func(context.Context) []string { return nil })).ServeHTTP(w, r)
		if logged := log.Len() > 0; w.Code != c.want || logged != (c.want == http.StatusServiceUnavailable) || strings.Contains(log.String()+w.Body.String(), "s3cret") {
			t.Errorf("%s: got %d %s, and the log %s", c.name, w.Code, w.Body, &log)
		}
	}
}

func TestServeLimitsHeadersAndFreesItsPort(t *testing.T) {
	s, err := Listen(config.Web{Listen: "localhost:0"})
	if err != nil {
		t.Fatal(err)
	}
	address := s.listener.Addr().String()
	ctx, stop := context.WithCancel(t.Context())
	ended, source := make(chan error), newSite(t).Source
	go func() { ended <- s.Serve(ctx, source) }()
	for size, want := range map[int]int{1: http.StatusOK, 2 * maxHeaderBytes: http.StatusRequestHeaderFieldsTooLarge} {
		r, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
		r.Header.Set("Cookie", strings.Repeat("x", size))
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("a header of %d bytes: got %s", size, response.Status)
		}
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	if err := s.listener.Close(); err == nil {
		t.Error("the listener was still open")
	}
}
