package compat_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/registry"
	"github.com/schemalag/schemalag/internal/web/compat"
)

const latest = "/compatibility/subjects/public.orders/versions/latest"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// registered returns a folder with the sample version, and that version's text.
func registered(t *testing.T) (dir, version string) {
	dir, version = t.TempDir(), string(must(os.ReadFile("../../registry/testdata/version-v1.json")))
	r, _ := registry.Load(dir) // it is empty
	v := must(registry.Parse([]byte(version)))
	if err := r.Add([]registry.Verdict{r.Subject(v.Subject).Judge(v)}); err != nil {
		t.Fatal(err)
	}
	return dir, version
}

func request(version string) string {
	return string(must(json.Marshal(map[string]string{"schema": version, "schemaType": "JSON"})))
}

func expect(t *testing.T, h http.Handler, method, path, body string, status int, want string) {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	if w.Code != status || !strings.Contains(w.Body.String(), want) || w.Header().Get("Content-Type") != "application/vnd.schemaregistry.v1+json" {
		t.Errorf("%s %s: got %d %.300s, want %d %s", method, path, w.Code, w.Body, status, want)
	}
}

func TestAnswers(t *testing.T) {
	dir, same := registered(t)
	stricter := strings.Replace(same, `"name": "total",`, `"name": "total", "not_null": true,`, 1)
	h := compat.New(func() []string { return []string{dir, dir} })
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{latest, request(same), 200, `{"is_compatible":true}`},
		{latest + "?verbose=true", request(same), 200, `{"is_compatible":true,"messages":[]}`},
		{latest, "\ufeff{\"schema\":\r\n" + same + "}", 200, `{"is_compatible":true}`},
		{latest, request(stricter), 200, `{"is_compatible":false}`},
		{latest + "?verbose=True", request(stricter), 200, `{"is_compatible":false,"messages":["halts public.orders.total (publisher on version 1`},
		{strings.Replace(latest, "orders", "%22orders%22", 1), request(same), 200, "true"},
		{strings.Replace(latest, "orders", "order", 1), request(same), 404, `"error_code":40401`},
		{strings.Replace(latest, "public.orders", "..%2Fx", 1), request(same), 404, `"error_code":40401`},
		{strings.Replace(latest, "latest", "1", 1), request(same), 422, `"error_code":42202`},
		{latest, request(strings.Replace(same, `"public.orders"`, `"public.other"`, 1)), 422, "a version of public.other"},
		{latest, request("DROP TABLE orders"), 422, `"error_code":42201`},
		{latest, request(strings.Repeat("[", 100_000)), 422, `"error_code":42201`},
		{latest, "{}", 422, `no \"schema\"`},
		{latest, "schema=x", 400, `"error_code":400`},
		{latest, request(strings.Repeat(" ", 9<<20)), 413, "larger than 8 MiB"},
		{"/compatibility/other", "", 404, "The route is"},
	} {
		expect(t, h, http.MethodPost, c.path, c.body, c.status, c.want)
	}
	expect(t, h, http.MethodGet, latest, "", 405, "POST")
	expect(t, compat.New(func() []string { return nil }), http.MethodPost, latest, request(same), 404, "--registry")
	other, _ := registered(t)
	expect(t, compat.New(func() []string { return []string{dir, other} }), http.MethodPost, latest, request(same), 409, "2 of")
}

func TestFollowsTheFiles(t *testing.T) {
	dir, same := registered(t)
	stricter := request(strings.Replace(same, `"name": "total",`, `"name": "total", "not_null": true,`, 1))
	h := compat.New(func() []string { return []string{dir} })
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, "public.orders", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, h, http.MethodPost, latest, stricter, 200, "false")
	write("settings.yaml", "mode: FORWARD")
	expect(t, h, http.MethodPost, latest, stricter, 200, "true")
	write("0001.json", "<<<<<<< ours")
	expect(t, h, http.MethodPost, latest, stricter, 500, `"error_code":50001`)
}
