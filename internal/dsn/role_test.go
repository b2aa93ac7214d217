package dsn_test

import (
	"testing"

	"github.com/schemalag/schemalag/internal/dsn"
)

func TestAsKeepsTheDatabaseAndDropsThePassword(t *testing.T) {
	t.Setenv("PGPASSFILE", t.TempDir()+"/none")
	const role = `it's a\ role@&`
	for _, text := range []string{
		"postgres://shop:old@db1:6000,db2?sslmode=disable", "postgres://db1/shop?user=u&password=old",
		"host=db1 user=shop password='old'", "host=db1 dbname=shop user=u",
	} {
		for _, password := range []string{"", `p w'\=&%+`} {
			before, err := dsn.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			after, err := before.As(role, password)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			if config, err := after.Config(); err != nil || config.User != role || config.Password != password || after.String() != before.String() {
				t.Errorf("%s with %q: got %s, %v", text, password, after, err)
			}
		}
	}
}
