package meaning_test

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
)

const (
	tables = `CREATE DOMAIN positive AS numeric(6,2) NOT NULL CHECK (VALUE > 0);
		CREATE TYPE stage AS ENUM ('pending', 'complete');
		CREATE TABLE payments (id bigserial PRIMARY KEY, amount bigint, fee positive DEFAULT 1, tip positive, currency varchar(3), status stage,
			merchant int, void boolean NOT NULL DEFAULT false, dollars numeric GENERATED ALWAYS AS (amount / 100.0) STORED,
			at timestamptz, event jsonb, tags text[], "Odd ""name""" text);
		INSERT INTO payments (amount, tip, currency) VALUES (777777, 1, 'XXX');
		CREATE TABLE secrets AS SELECT 'hunter2' AS word;
		CREATE FUNCTION peek() RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT word FROM public.secrets';`
	producer = tables + `
		CREATE FUNCTION to_cents(numeric) RETURNS bigint LANGUAGE sql AS 'SELECT $1 * 100';
		CREATE FUNCTION to_dollars(numeric) RETURNS bigint LANGUAGE sql AS 'SELECT $1';
		CREATE FUNCTION hundredfold(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 100';
		CREATE TABLE rates AS SELECT 'EUR' AS code, 2 AS rate;`
	consumer = tables + `
		CREATE TABLE merchants AS SELECT * FROM (VALUES (1, 5000), (2, 50000)) AS m (merchant, ceiling);
		CREATE SCHEMA reports;
		CREATE VIEW live AS SELECT * FROM ONLY payments WHERE NOT void;
		CREATE VIEW ceilings AS SELECT * FROM merchants;
		CREATE VIEW reports.payments AS SELECT p.amount >= 10000 AS large FROM live p;
		CREATE MATERIALIZED VIEW reports.totals AS SELECT sum(dollars) AS total FROM live;
		CREATE VIEW risky AS SELECT amount > ceiling AS over FROM payments JOIN ceilings USING (merchant);
		CREATE VIEW shadowed AS WITH payments AS (SELECT amount * 2 AS amount FROM payments) SELECT amount, 'public.payments' AS label FROM payments;
		CREATE VIEW everyone AS SELECT amount > ceiling AS over FROM payments, merchants;
		CREATE VIEW by_key AS SELECT amount FROM payments GROUP BY id;
		CREATE FUNCTION is_large(payments) RETURNS boolean LANGUAGE sql AS 'SELECT $1.amount >= 10000';
		CREATE VIEW whole AS SELECT is_large(p) FROM payments p;
		CREATE FUNCTION wipe(bigint) RETURNS int LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM public.payments RETURNING 1';
		CREATE FUNCTION shout(bigint) RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''%'', public.peek(); END';
		CREATE TABLE closed (); REVOKE ALL ON closed FROM app;`

	cents   = "writer: dollars * 100"
	large   = "reader: amount >= 10000"
	hundred = "examples: [{name: a hundred, input: {dollars: 100}, expect: true}]"
	stated  = "examples: [{name: a hundred, input: {dollars: 100}, stored: 10000, expect: true}]"
	several = "examples: [{input: {dollars: 1}, expect: 1}, {input: {dollars: 2}, expect: 1}, {input: {dollars: 3}, expect: 1}]"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	pub, sub := newDatabase(t, producer), newDatabase(t, consumer)
	play := func(t *testing.T, run *contract.Run, columns ...string) contract.Result {
		return meaning.Examples(t.Context(), run, []*contract.Contract{version{columns: columns}.parse(t)})
	}
	amount := func(custom ...string) []string { return []string{column("amount", custom...)} }
	// of has one example, for a column with these custom properties.
	of := func(name, example string, custom ...string) []string {
		return []string{column(name, append(custom, "examples: [{"+example+"}]")...)}
	}
	holds := []string{"held 1"}
	breaks := func(parts string) []string { return []string{"contract-example reproduced … " + parts, "held 0"} }
	open := func(parts string) []string { return []string{"contract-unchecked … " + parts, "held 0"} }

	both, producers, consumers := newRun(t, pub, sub, "app"), newRun(t, pub, nil, "app"), newRun(t, nil, sub, "app")
	for name, c := range map[string]struct {
		run           *contract.Run
		columns, want []string
	}{
		"expression":           {both, amount(cents, large, hundred), holds},
		"a list for an array":  {both, of("tags", `stored: ['a"b', null, 1], expect: ['a"b', null]`, "reader: tags[:2]"), holds},
		"a list as input":      {both, of("tags", "input: {tags: [x, y]}, expect: 2", "reader: cardinality(tags)"), holds},
		"a list from a writer": {both, of("tags", "input: {s: x y}, stored: [x, y], expect: y", "writer: string_to_array(s, ' ')", "reader: tags[2]"), holds},
		"cents to dollars": {both, amount("writer: dollars", large, hundred),
			breaks(`The example "a hundred" (dollars = 100) is stored as amount = 100, for which the reader gives false; expected true.`)},
		"stored otherwise": {both, amount("writer: to_dollars(dollars)", large, stated),
			breaks("is stored as amount = 100, where the contract promises amount = 10000. So the reader gives false; expected true.")},
		"function of an integer": {both, amount("writer: hundredfold(dollars)", large, stated), holds},
		"writer with a look-up":  {both, of("amount", "input: {cur: EUR, n: 4}, expect: 8", "writer: SELECT n * rate FROM rates WHERE code = cur", "reader: amount"), holds},
		"no integer division":    {both, of("fee", "input: {n: 1}, expect: 0.5", "writer: n / 2", "reader: fee"), holds},
		"rounded":                {both, of("fee", "input: {n: 1.005}, stored: 1.010, expect: '1.0100'", "writer: n", "reader: fee"), holds},
		"domain":                 {both, of("fee", "input: {n: -1}, expect: 1", "writer: n", "reader: fee"), breaks("the writer of fee fails … violates check constraint")},
		"too long":               {both, of("currency", "input: {c: EURO}, expect: EUR", "writer: c", "reader: currency"), breaks("value too long")},
		"enum":                   {both, of("status", "input: {status: complete}, expect: yes", "reader: status > 'pending'"), holds},
		"null":                   {both, of("amount", "input: {dollars: null}, stored: null, expect: null", cents, large), holds},
		"null is not false":      {both, of("amount", "input: {dollars: null}, expect: false", cents, large), breaks("gives NULL; expected false")},
		"time":                   {both, of("at", "input: {at: '2026-01-01 01:00+01'}, expect: '2026-01-01T00:00:00Z'", "reader: at"), holds},
		"json":                   {both, of("event", "input: {e: {b: 1, a: 2}}, expect: {b: 1.0, a: 2}", "writer: e", "reader: event::json"), holds},
		"not of the type":        {both, of("amount", "stored: 1, expect: lots", "reader: amount"), breaks("gives 1; expected 'lots'")},
		"values stay text":       {both, of(`'Odd "name"'`, `stored: "'); --", expect: 6`, `reader: length("Odd ""name""") -- why not`), holds},
		"other writers": {both, append(of("amount", "input: {dollars: 1, code: usd}, expect: 100 USD", cents, "reader: concat(amount, ' ', currency, status)"),
			column("currency", "writer: upper(code)"), column("status", "writer: stage")), holds},

		"nested views":      {both, amount(cents, "readerView: reports.payments.large", hundred), holds},
		"materialized view": {both, of("amount", "input: {dollars: 100}, expect: 100", cents, "readerView: reports.totals.total"), holds},
		"join":              {both, of("amount", "input: {dollars: 100, merchant: 1}, expect: true", cents, "readerView: risky.over"), holds},
		"WITH of that name": {both, of("amount", "stored: 4, expect: 8", "readerView: shadowed.amount"), holds},
		"strings stay":      {both, of("amount", "stored: 4, expect: public.payments", "readerView: shadowed.label"), holds},
		"whole row":         {both, amount(cents, "readerView: whole.is_large", hundred), holds},
		"SELECT of a view":  {both, of("amount", "stored: 4, expect: 4", "reader: SELECT max(amount) FROM live"), holds},
		"SELECT of a table": {both, of("amount", "stored: 4, expect: 8", "reader: SELECT public.payments.amount + (SELECT sum(amount) FROM payments) FROM public.payments"), holds},
		"left out":          {both, of("amount", "stored: {amount: 1, void: true}, expect: null", "readerView: reports.payments.large"), holds},
		"wrongly left out":  {both, amount(cents, "readerView: risky.over", hundred), breaks("the view public.risky.over gives no row; expected true")},
		"rows that agree":   {both, of("amount", "stored: 1, expect: false", "readerView: everyone.over"), holds},
		"rows that do not":  {both, amount(cents, "readerView: everyone.over", hundred), open("several rows that disagree")},
		"unrelated view":    {both, amount(cents, "readerView: ceilings.ceiling", hundred), open("does not read public.payments")},
		"needs its key":     {both, amount(cents, "readerView: by_key.amount", hundred), open("With one row in place of its table")},
		"view is gone":      {both, amount(cents, "readerView: gone.large", several), breaks("there is no such view")},

		"private result": {both, of("amount", "stored: 1, expect: x", "reader: peek()"), breaks("gives a value that --show-values shows")},
		"private table":  {both, of("amount", "stored: 1, expect: x", "reader: TABLE secrets"), breaks("gives a value that --show-values shows")},
		"private writer": {both, of(`'Odd "name"'`, "expect: x", "writer: peek()", `reader: upper("Odd ""name""")`), breaks(`" = a value that … gives a value that`)},
		"private error":  {both, of("amount", "stored: 1, expect: 1", "reader: shout(amount)"), breaks("a function raised an error")},
		"private cast":   {both, of("amount", "stored: 1, expect: 1", "reader: peek()::int"), breaks("for type integer: … (SQLSTATE")},

		"writes":         {both, amount(cents, "reader: wipe(amount)", several), open("it tried to write, and was stopped")},
		"denied":         {both, amount(cents, "reader: SELECT count(*) FROM closed", several), open("permission denied")},
		"no reader":      {both, amount(cents, several), open("has no reader")},
		"no value":       {both, amount(large, hundred), open("gives amount no value")},
		"no such column": {both, of("amount", "stored: {amount: 1, typo: 1}, expect: false", large), open("typo, which is no column")},
		"column is gone": {both, []string{column("gone", cents, "reader: gone > 1", hundred)}, []string{"note: … gone is missing", "held 0"}},
		"refused role": {newRun(t, pub, sub, "postgres"), append(amount(cents, large, several), of("fee", "stored: 1, expect: 1", "reader: fee")...),
			open("predicted payments: The role postgres has SUPERUSER")},

		"producer, whole": {producers, amount("writer: to_cents(dollars)", large, hundred), holds},
		"producer, half":  {producers, amount("writer: to_cents(dollars)", "readerView: risky.over", stated), []string{"note: … the consumer's build", "held 1"}},
		"producer, wrong": {producers, amount("writer: to_dollars(dollars)", "readerView: risky.over", stated),
			[]string{"contract-example reproduced … promises amount = 10000.", "note: … the consumer's build", "held 0"}},
		"producer, unstated": {producers, amount(cents, "readerView: risky.over", hundred), open("needs the subscriber")},
		"producer, own gone": {producers, amount("writer: gone(dollars)", large, stated), breaks("function gone(numeric) does not exist")},
		"consumer, half":     {consumers, amount("writer: to_cents(dollars)", "readerView: whole.is_large", stated), []string{"note: … the producer's build", "held 1"}},
		"consumer, unstated": {consumers, amount("writer: to_cents(dollars)", large, hundred), open("needs the publisher")},
		"consumer, own gone": {consumers, amount(cents, "readerView: risky.gone", stated), breaks("the view has no such column")},
		"nobody's half":      {producers, of("amount", "stored: 1, expect: false", "readerView: risky.over"), open("needs the subscriber")},
	} {
		t.Run(name, func(t *testing.T) { expect(t, play(t, c.run, c.columns...), c.want...) })
	}

	both.ShowValues = true
	expect(t, play(t, both, of("amount", "stored: 1, expect: x", "reader: peek()")...), breaks("gives 'hunter2'")...)
	if got := sub.Value(t, "SELECT count(*), (SELECT last_value FROM payments_id_seq) FROM payments"); got != "1|1" {
		t.Errorf("rows and sequence are now %s", got)
	}
}

func TestEndlessReaderIsTriedOnce(t *testing.T) {
	t.Parallel()
	// The second example would hold at once, if it were played.
	c := version{columns: []string{column("amount", "reader: pg_sleep(amount) IS NULL", "examples: [{stored: 600, expect: false}, {stored: 0, expect: false}]")}}.parse(t)
	run := newRun(t, nil, newDatabase(t, "CREATE TABLE payments (amount int)"), "app")
	run.Timeout = 300 * time.Millisecond
	expect(t, meaning.Examples(t.Context(), run, []*contract.Contract{c}), "contract-unchecked … did not end within 300ms", "held 0")
}
