package pgtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var listening = regexp.MustCompile(`msg="Listening on" address=(127\.0\.0\.1:\d+)`)

// Alertmanager is a real one on loopback, which routes its alerts nowhere.
type Alertmanager struct {
	URL string
	t   testing.TB
}

// Alert is one that fires in an [Alertmanager].
type Alert struct {
	Labels, Annotations map[string]string
	GeneratorURL        string
}

// StartAlertmanager returns one that lasts as long as the test.
func StartAlertmanager(t testing.TB) Alertmanager {
	t.Helper()
	dir := t.TempDir()
	config, logPath := filepath.Join(dir, "config.yml"), filepath.Join(dir, "log")
	err := os.WriteFile(config, []byte("route: {receiver: none}\nreceivers: [{name: none}]\n"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), Program(t, "alertmanager"), "--config.file="+config, "--storage.path="+dir,
		"--web.listen-address=127.0.0.1:0", "--web.external-url=http://localhost", "--cluster.listen-address=")
	if cmd.Stderr = log; cmd.Start() != nil {
		t.Fatal("Alertmanager does not start")
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	a := Alertmanager{t: t}
	Eventually(t, "Alertmanager to listen", func() bool {
		text, _ := os.ReadFile(logPath)
		if m := listening.FindSubmatch(text); m != nil {
			a.URL = fmt.Sprintf("http://%s", m[1])
		}
		if bytes.Contains(text, []byte(" err=")) && a.URL == "" {
			t.Fatalf("Alertmanager does not start:\n%s", text)
		}
		return a.URL != ""
	})
	return a
}

// Firing returns the alerts that are not resolved.
func (a Alertmanager) Firing() (alerts []Alert) {
	a.t.Helper()
	resp, err := http.Get(a.URL + "/api/v2/alerts")
	if err != nil {
		a.t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&alerts); err != nil {
		a.t.Fatal(err)
	}
	return alerts
}
