package twin_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/twin"
)

func sampleBundle(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/bundle-v1.json")
	must(t, err)
	var compact bytes.Buffer
	must(t, json.Compact(&compact, data))
	return compact.String() + "\n"
}

func TestStoredBundleReadsBack(t *testing.T) {
	stored := sampleBundle(t)
	b, err := twin.Decode([]byte(stored))
	must(t, err)
	if file := b.Originals(); file.Label != "before-release" || file.Subscriber.Table(name("orders")) == nil || !b.Sampled() || len(b.Links[0].Tables) != 1 {
		t.Errorf("read %+v", b)
	}
	again, err := b.Encode()
	if must(t, err); string(again) != stored {
		t.Errorf("written again, it is\n%s", again)
	}
}

func TestBadBundles(t *testing.T) {
	stored := sampleBundle(t)
	edit := func(old, with string) string { return strings.Replace(stored, old, with, 1) }
	for want, text := range map[string]string{
		"not a bundle":                 `{"format":"schemalag-snapshot","version":1}`,
		"unexpected end of JSON input": stored[:len(stored)/2],
		"format version 2":             edit(`"version":1`, `"version":2`),
		`unknown field "lynx"`:         edit(`"links"`, `"lynx"`),
		"lacks its database":           edit(`"founder":"postgres"`, `"founder":"nobody"`),
		"does not fit its columns":     edit(`["1","first"]`, `["1"]`),
		"not a snapshot file":          edit(`"schemalag-snapshot"`, `"other"`),
		"up to 256 MB":                 "",
	} {
		data := []byte(text)
		if text == "" {
			data = make([]byte, twin.MaxBundleBytes+1)
		}
		if _, err := twin.Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
