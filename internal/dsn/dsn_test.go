package dsn_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/dsn"
)

const secret = "hunter2"

func parse(t *testing.T, text string) dsn.DSN {
	t.Helper()
	d, err := dsn.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestThePasswordNeverShows(t *testing.T) {
	for _, c := range []struct{ text, address, bare string }{
		{"postgres://u:hunter2@h/d", "h:5432/d", "postgres://u@h/d"},
		{" postgresql://u@h:1,[::1]:2/d?pass%77ord=hunter2&sslmode=require\n", "h:1,[::1]:2/d", "postgresql://u@h:1,[::1]:2/d?sslmode=require"},
		{"postgres://:hunter2@/d?host=/run/pg", "/run/pg:5432/d", "postgres:///d?host=/run/pg"},
		{`host = h password = 'a\' hunter2' user='u v' sslpassword=hunter2`, "h:5432/u v", "host=h user='u v'"},
		{`host=h password=a\ hunter2 dbname=d keepalives=1`, "h:5432/d", "host=h dbname=d keepalives=1"},
	} {
		d := parse(t, c.text)
		if bare, had := d.WithoutPassword(); d.String() != c.address || bare != c.bare || !had {
			t.Errorf("%q: got %s and %q, %t", c.text, d, bare, had)
		}
		var out strings.Builder
		hidden := struct{ d dsn.DSN }{d}
		marshalled, _ := json.Marshal(d)
		fmt.Fprintf(&out, "%v %#v %q %+v %#v %s", d, d, d, hidden, hidden, marshalled)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "dsn", d)
		if strings.Contains(out.String(), secret) {
			t.Error(out.String())
		}
	}
}

func TestMalformedStringsAreNotEchoed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "not a connection string",
		"hunter2":                                 "not a connection string",
		"u:hunter2@h/d":                           "not a connection string",
		"mysql://u:hunter2@h/d?a=b":               "not a connection string",
		"jdbc:postgresql://h/d?password=hunter2":  "not a connection string",
		"host=h password='hunter2":                "not a connection string",
		"host=h password=a hunter2 dbname=d":      "not a connection string",
		"host=h password=a hunter2=b":             "setting 3",
		"host=h pasword=hunter2":                  `unknown keyword "pasword"`,
		"host=h sslmod=require":                   `unknown keyword "sslmod"`,
		"host=h user= password=hunter2":           "runs into the next",
		"host=h;password=hunter2":                 "runs into the next",
		"dbname=postgres://u:hunter2@h/d":         "runs into the next",
		"postgres://h/d&password=hunter2":         "runs into the next",
		"postgres://u:a@hunter2@h/d":              "percent-encode",
		"postgres://u:1/hunter2@h/d":              "percent-encode",
		"postgres://u:1/?hunter2=a@h/d":           "setting 1",
		"postgres://u:hunter2%@h/d":               "percent-encode",
		"postgres://h/d?password=a&hunter2":       "percent-encode",
		"postgres://u:hunter2/d":                  "invalid port",
		"postgres://u:hunter2@h/d?sslmode=always": "sslmode is invalid",
		"hostaddr=127.0.0.1 password=hunter2":     "hostaddr is not supported",
		"host=h gssencmode=require":               "not supported",
	} {
		if d, err := dsn.Parse(text); err == nil || strings.Contains(err.Error(), secret) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s, %v; want %q", text, d, err, want)
		}
	}
}

func TestConfigFollowsLibpq(t *testing.T) {
	passfile, services := filepath.Join(t.TempDir(), "pgpass"), filepath.Join(t.TempDir(), "services")
	write(t, services, "[shop]\nhost=h\nuser=u\nconnect_timeout=9\n")
	for name, value := range map[string]string{"PGPASSFILE": passfile, "PGSERVICEFILE": services, "PGPORT": "6432",
		"PGAPPNAME": "mine", "PGOPTIONS": "-c work_mem=1MB", "PGTZ": "UTC"} {
		t.Setenv(name, value)
	}
	d := parse(t, "service=shop")
	for _, password := range []string{"first", "rotated"} {
		write(t, passfile, "h:6432:u:u:"+password+"\n")
		c, err := d.Config()
		if err != nil {
			t.Fatal(err)
		}
		params := fmt.Sprint(c.RuntimeParams)
		if c.Password != password || c.ConnectTimeout != 9*time.Second || params != "map[application_name:mine client_encoding:UTF8]" {
			t.Errorf("got %q, %s, %s", c.Password, c.ConnectTimeout, params)
		}
	}
	if c, err := parse(t, "host=h").Config(); err != nil || c.ConnectTimeout != 5*time.Second {
		t.Errorf("want the default time limit (%v)", err)
	}
}
