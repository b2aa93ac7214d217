package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const amountVersion = `apiVersion: v3.1.0
kind: DataContract
id: %s
version: %d.0.0
status: active
customProperties: [{property: retirement, value: {quietShadow: 7d}}]
schema:
  - name: payments
    properties:
      - name: amount
        customProperties:
          - {property: scale, value: %d}
          - {property: writer, value: dollars * 1e%[3]d}
          - {property: reader, value: amount >= 100e%[3]d}
          - {property: examples, value: [{name: large, input: {dollars: 100}, expect: true}]}
`

func TestContractMatrixAndShadow(t *testing.T) {
	t.Parallel()
	db := pgtest.Subscriber(t).NewDB(t)
	db.Exec(t, "CREATE TABLE payments (id int PRIMARY KEY, amount bigint); INSERT INTO payments VALUES (4711, 500), (4712, 50); GRANT SELECT ON payments TO app")
	u := newDBA(t).on("", db.DSN("app"))
	u.write("cents.yaml", fmt.Sprintf(amountVersion, "payments", 1, 2))
	u.write("dollars.yaml", fmt.Sprintf(amountVersion, "payments", 2, 0))
	u.write("a.yaml", fmt.Sprintf(amountVersion, "other", 1, 2))
	u.write("b.yaml", fmt.Sprintf(amountVersion, "other", 2, 2))

	contains(t, u.offline().run(1, "contract", "matrix", "dollars.yaml", "cents.yaml").stdout, "writer 2.0.0  yes / no       yes / unknown", "scale is 0")
	contains(t, u.run(2, "contract", "matrix", "dollars.yaml", "cents.yaml").stdout, "writer 2.0.0  yes / no      yes / yes", "the reader gives false; expected true")

	quietSince := func() string {
		var doc struct {
			Comparisons []struct {
				QuietSince string `json:"quiet_since"`
			}
		}
		r := u.run(0, "contract", "shadow", "a.yaml", "b.yaml", "--format", "json")
		if err := json.Unmarshal([]byte(r.stdout), &doc); err != nil || len(doc.Comparisons) != 1 {
			t.Fatalf("%v: %s", err, r)
		}
		return doc.Comparisons[0].QuietSince
	}
	first := quietSince()
	differing := u.run(2, "contract", "shadow", "cents.yaml", "dollars.yaml").stdout
	contains(t, differing, "differ in 1 of 2 decisions")
	lacks(t, differing, "(id)")
	contains(t, u.run(2, "contract", "shadow", "cents.yaml", "dollars.yaml", "--show-values").stdout, "(id)=(4711): old false, new true")
	contains(t, u.run(0, "contract", "shadow", "cents.yaml", "dollars.yaml", "--rows", "1").stdout, "0 of 1 differ")
	contains(t, u.run(3, "contract", "shadow", "cents.yaml").stdout, "Nothing was compared")
	if again := quietSince(); first == "" || again != first {
		t.Errorf("quiet since %q, and then since %q", first, again)
	}
}
