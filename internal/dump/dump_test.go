package dump

import (
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

const (
	bare       = "CREATE TABLE t ();"
	publishes  = "CREATE PUBLICATION p;"
	subscribes = "CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p;"
)

func parsed(t *testing.T, text string, side diff.Side) *Dump {
	t.Helper()
	d, err := Parse("d", text)
	if err != nil {
		t.Fatal(err)
	}
	d.Side = side
	return d
}

func TestOppose(t *testing.T) {
	for _, c := range []struct {
		first, second string
		given, want   diff.Side // the second's
		sure          bool
	}{
		{publishes, subscribes, "", diff.Subscriber, true},
		{bare, publishes, "", diff.Publisher, true},
		{publishes + subscribes, publishes, "", diff.Publisher, true},
		{publishes + subscribes, bare, "", diff.Subscriber, true},
		{publishes, publishes, "", diff.Subscriber, false},
		{publishes, publishes, diff.Publisher, diff.Publisher, true},
	} {
		first, second := parsed(t, c.first, ""), parsed(t, c.second, c.given)
		if sure := Oppose(first, second); sure != c.sure || second.Side != c.want || first.Side != opposite(c.want) {
			t.Errorf("%+v: got %s, %s, %v", c, first.Side, second.Side, sure)
		}
	}
}

func TestComplement(t *testing.T) {
	plain, publishing := new(catalog.Snapshot), &catalog.Snapshot{Publications: []*catalog.Publication{{Name: "p"}}}
	for i, c := range []struct {
		text string
		file catalog.File
		want diff.Side
	}{
		{publishes, catalog.File{Publisher: publishing}, diff.Subscriber},
		{publishes + subscribes, catalog.File{Subscriber: plain}, diff.Publisher},
		{bare, catalog.File{Publisher: publishing, Subscriber: plain}, diff.Subscriber},
		{publishes, catalog.File{Publisher: publishing, Subscriber: plain}, diff.Publisher},
		{publishes, catalog.File{Publisher: publishing, Subscriber: publishing}, ""},
		{publishes + subscribes, catalog.File{Publisher: publishing, Subscriber: plain}, ""},
	} {
		if d := parsed(t, c.text, ""); d.Complement(c.file) != (c.want != "") || d.Side != c.want {
			t.Errorf("case %d: got %q", i, d.Side)
		}
	}
}
