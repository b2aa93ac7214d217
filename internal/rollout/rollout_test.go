package rollout_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rollout"
	"github.com/schemalag/schemalag/internal/twin"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const shop = `CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, note text, fax text NOT NULL);
	CREATE INDEX by_name ON customers (name);
	CREATE VIEW named AS SELECT id, name FROM customers;
	CREATE TABLE orders (id int PRIMARY KEY, qty int CONSTRAINT few CHECK (qty < 100000), total bigint);
	CREATE TABLE ledger (version text PRIMARY KEY);`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planner returns a function that plans on one twin of the link. An empty
// migration for the subscriber stands for the publisher's.
func planner(t *testing.T, name string, link *pgtest.Link) func(t *testing.T, publisher, subscriber string) report.Rollout {
	t.Helper()
	publisher, err := dsn.Parse(link.Pub.DSN("monitor"))
	must(t, err)
	subscriber, err := dsn.Parse(link.Sub.DSN("monitor"))
	must(t, err)
	blueprint, err := twin.Draw(t.Context(), config.Pair{Name: name, Publisher: publisher, Subscriber: subscriber}, 0)
	must(t, err)
	built, err := twin.Build(t.Context(), blueprint, twin.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, built.Close()) })
	return func(t *testing.T, publisher, subscriber string) report.Rollout {
		t.Helper()
		var m rollout.Migration
		m.Publisher, err = migration.Parse("change.sql", publisher, migration.Options{})
		must(t, err)
		m.Subscriber, err = migration.Parse("change.sql", cmp.Or(subscriber, publisher), migration.Options{})
		must(t, err)
		plan, err := rollout.Make(t.Context(), built, twin.Rows{}, m, name, blueprint.Originals())
		must(t, err)
		return plan
	}
}

// outline has a line for each phase, and one for each of its statements and remarks.
func outline(plan report.Rollout) (kinds string, text string) {
	var order, lines []string
	for _, phase := range plan.Phases {
		order = append(order, string(phase.Kind))
		for _, table := range phase.Tables {
			lines = append(lines, "backfill: "+table.String())
		}
		for _, batch := range phase.Batches {
			for _, s := range batch.Statements {
				first, _, _ := strings.Cut(s.SQL, "\n")
				lines = append(lines, string(phase.Kind)+": "+first)
			}
		}
	}
	for _, s := range plan.Omitted {
		lines = append(lines, "omitted: "+s.SQL)
	}
	return strings.Join(order, " "), strings.Join(slices.Concat(lines, plan.Halts, plan.Caveats, plan.Differences, []string{plan.Verdict()}), "\n")
}

type example struct {
	name, publisher, subscriber string
	phases                      string
	// want are pieces of the outline, in their order.
	want            []string
	fails, deviates bool
}

func (e example) check(t *testing.T, plan report.Rollout) {
	t.Helper()
	phases, text := outline(plan)
	t.Logf("%s\n%s", phases, text)
	if phases != e.phases || plan.Play.Passed == e.fails || (len(plan.Differences) > 0) != e.deviates || !e.fails && plan.Play.Writes == 0 {
		t.Errorf("want the phases %q, failing: %t, with differences: %t", e.phases, e.fails, e.deviates)
	}
	for _, want := range e.want {
		var found bool
		if _, text, found = strings.Cut(text, want); !found {
			t.Fatalf("%q is missing or out of its place", want)
		}
	}
}

var examples = []example{{
	name: "required columns come and go",
	publisher: `ALTER TABLE customers ADD region text NOT NULL DEFAULT 'eu', ADD token uuid NOT NULL DEFAULT gen_random_uuid(), DROP fax;
		ALTER TABLE customers ALTER region DROP DEFAULT;`,
	phases: "expand migrate wait backfill contract",
	want: []string{
		"expand: ALTER TABLE customers ADD region text NOT NULL DEFAULT 'eu'", "expand: ALTER TABLE public.customers ALTER COLUMN fax DROP NOT NULL",
		"backfill: public.customers", "contract: ALTER TABLE customers DROP fax", "contract: ALTER TABLE customers ALTER region DROP DEFAULT",
	},
}, {
	name: "types widen and narrow, and a check tightens",
	publisher: `ALTER TABLE orders ALTER qty TYPE bigint, ALTER total TYPE int;
		ALTER TABLE orders DROP CONSTRAINT few, ADD CONSTRAINT few CHECK (qty < 50000);`,
	phases: "expand migrate wait contract",
	want:   []string{"expand: ALTER TABLE orders ALTER qty TYPE bigint", "contract: ALTER TABLE orders ALTER total TYPE int", "contract: ALTER TABLE orders ADD CONSTRAINT few"},
}, {
	name: "a new table, a scratch table and a ledger row",
	publisher: `BEGIN;
		CREATE TABLE tiers (id int PRIMARY KEY, name text NOT NULL);
		CREATE TABLE scratch AS SELECT id FROM customers;
		DELETE FROM scratch WHERE id < 0;
		INSERT INTO tiers SELECT id, 'plain' FROM scratch;
		DROP TABLE scratch;
		INSERT INTO ledger VALUES ('V2');
		COMMIT;`,
	phases: "expand migrate wait contract refresh",
	want: []string{
		"expand: CREATE TABLE tiers", "migrate: ALTER TABLE public.scratch REPLICA IDENTITY FULL", "migrate: DELETE FROM scratch",
		"contract: DROP TABLE scratch", "REFRESH PUBLICATION\n", "omitted: INSERT INTO ledger",
	},
}, {
	name:       "a required column is filled before it is required",
	publisher:  "ALTER TABLE orders ADD paid bool NOT NULL DEFAULT false, ADD buyer int REFERENCES customers, ADD mine int;",
	subscriber: "ALTER TABLE orders ADD paid bool NOT NULL, ADD buyer int; UPDATE orders SET buyer = buyer; ALTER TABLE orders ADD FOREIGN KEY (buyer) REFERENCES customers;",
	deviates:   true,
	phases:     "expand migrate wait backfill contract",
	want: []string{
		"expand: ALTER TABLE orders ADD paid bool\n", "backfill: public.orders", "contract: ALTER TABLE orders ADD FOREIGN KEY", "contract: ALTER TABLE public.orders ALTER COLUMN paid SET NOT NULL",
		"the subscriber has the column public.orders.mine",
	},
}, {
	name:      "a renamed table takes a halt",
	publisher: "ALTER TABLE orders ADD memo text; ALTER TABLE orders RENAME TO purchases; ALTER TABLE purchases DROP total;",
	phases:    "expand migrate drain switch migrate wait contract",
	want:      []string{"switch: ALTER TABLE orders RENAME TO purchases", "contract: ALTER TABLE purchases DROP total", "cannot be avoided, since public.orders is renamed", "It takes a short halt."},
}, {
	name:       "a subscriber that ends stricter fails",
	publisher:  "ALTER TABLE orders ADD memo text;",
	subscriber: "ALTER TABLE orders ADD memo varchar(300); ALTER TABLE orders ADD CHECK (total > -5);",
	phases:     "expand migrate wait contract",
	want:       []string{"NOT SAFE", "stricter-check on public.orders"},
	fails:      true,
}, {
	name:       "a change of publications is not passed over as a refresh",
	publisher:  "ALTER TABLE orders ADD memo text;",
	subscriber: "ALTER TABLE orders ADD memo text; ALTER SUBSCRIPTION any_name ADD PUBLICATION more WITH (refresh = false);",
	want:       []string{"NOT SAFE", "changes which publications the subscription reads"},
	fails:      true,
}}

func TestMake(t *testing.T) {
	t.Parallel()
	plan := planner(t, "shop", pgtest.NewLink(t, shop))
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) { e.check(t, plan(t, e.publisher, e.subscriber)) })
	}
}
