package draft_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/audit"
	"github.com/schemalag/schemalag/internal/contract/draft"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const schema = `
	CREATE TYPE stage AS ENUM ('new', 'null', 'TODO');
	CREATE DOMAIN grade AS smallint CHECK (VALUE IN (-1, 2));
	CREATE TABLE payments (id bigint PRIMARY KEY, amount numeric(12,2) NOT NULL, stage stage, grade grade, ref uuid UNIQUE,
		kind varchar(9) CHECK (kind IS NULL OR kind IN ('card', 'no')), code char(3) CHECK (code IN ('a', 'bb')), old text, tags stage[], doc jsonb);
	COMMENT ON COLUMN payments.amount IS E'Net: "of" tax # \n\u00a0\u001b[2J';
	INSERT INTO payments VALUES (1, 2, 'null', -1, NULL, 'no', 'a', 'legacy', '{new}', '[1]'), (2, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'null');
	ALTER TABLE payments ADD CHECK (old IN ('x')) NOT VALID;
	CREATE UNIQUE INDEX ON payments (amount) WHERE id > 1;
	CREATE SCHEMA "A.b";
	CREATE TABLE "A.b"."Odd""" ("Id" int, " a.b " bytea, "null" interval day, "<<" "char", "é" money, PRIMARY KEY ("Id", " a.b "));
	CREATE TABLE log (day date) PARTITION BY RANGE (day);
	CREATE TABLE log_rest PARTITION OF log (PRIMARY KEY (day)) DEFAULT;
	CREATE TABLE private (id int PRIMARY KEY);
	CREATE TABLE heir () INHERITS (private);
	INSERT INTO private VALUES (1); INSERT INTO heir VALUES (1);
	CREATE PUBLICATION pub FOR TABLE payments, log, "A.b"."Odd""";
	GRANT USAGE ON SCHEMA "A.b" TO app; GRANT SELECT ON ALL TABLES IN SCHEMA public, "A.b" TO app`

func TestDraft(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, schema)
	login, err := dsn.Parse(db.DSN("app"))
	if err != nil {
		t.Fatal(err)
	}
	file, _, err := monitor.Take(t.Context(), config.Pair{Publisher: login})
	if err != nil {
		t.Fatal(err)
	}
	every, _ := pattern.Parse("*.*")
	load := func(file catalog.File, options draft.Options) (draft.Draft, *contract.Contract) {
		t.Helper()
		d, err := draft.New(file, options)
		if err != nil {
			t.Fatal(err)
		}
		c, err := contract.Parse("draft", d.Text)
		if err != nil || len(c.Doubts) > 0 {
			t.Fatalf("%v\n%s", err, d.Text)
		}
		return d, c
	}

	t.Run("holds where it came from", func(t *testing.T) {
		d, c := load(file, draft.Options{Tables: []pattern.Pattern{every}})
		run := contract.NewRun(contract.Site{File: file}, contract.Options{PublisherLogin: login, Timeout: time.Minute, Rows: 100})
		defer run.Close()
		result := audit.Structure(run.Site, []*contract.Contract{c})
		result.Add(audit.Rows(t.Context(), run, []*contract.Contract{c}))
		if len(result.Findings) > 0 || result.Held == 0 {
			t.Errorf("got %+v\n%s", result, d.Text)
		}
	})

	t.Run("says what the catalog guarantees", func(t *testing.T) {
		d, c := load(file, draft.Options{})
		var got []string
		for _, column := range c.Tables[2].Columns {
			line := fmt.Sprint(column.Name, " ", column.Logical, " ", column.Required, " ", column.Unique)
			if len(column.Rules) > 0 {
				line += fmt.Sprint(" ", column.Rules[0].Values)
			}
			got = append(got, line)
		}
		const want = `id integer true true
amount number true false
stage string false false [{text new} {text null} {text TODO}]
grade integer false false [{text -1} {number 2}]
ref string false true
kind string false false [{text card} {text no}]
code string false false [{text a} {text bb}]
old string false false
tags array false false
doc  false false`
		if strings.Join(got, "\n") != want {
			t.Errorf("got\n%s", strings.Join(got, "\n"))
		}
		if definition := c.Tables[2].Columns[1].Definition; definition != "Net: \"of\" tax # \n\u00a0\x1b[2J" || strings.Contains(d.Text, "\x1b") {
			t.Errorf("the comment became %q", definition)
		}
		if s := d.Suspects[1]; len(d.Suspects) != 3 || s.Object != "public.payments.amount" || !strings.Contains(strings.Split(d.Text, "\n")[s.Line-1], s.Reason) {
			t.Errorf("got %+v", d.Suspects)
		}
		if linted := contract.Lint([]*contract.Contract{c}, false); linted.Promising != 3 || len(linted.Gaps) == 0 {
			t.Errorf("got %+v", linted)
		}
	})

	t.Run("chooses tables", func(t *testing.T) {
		filter, _ := pattern.NewFilter(nil, []string{"log"})
		for want, c := range map[string]struct {
			file    catalog.File
			options draft.Options
		}{
			`"Odd""" log payments`:          {file, draft.Options{}},
			`"Odd""" payments`:              {file, draft.Options{Pair: config.Pair{Filter: filter}}},
			`"Odd""" heir payments private`: {catalog.File{Subscriber: file.Publisher}, draft.Options{Pair: config.Pair{Filter: filter}}},
		} {
			var got []string
			_, loaded := load(c.file, c.options)
			for _, table := range loaded.Tables {
				got = append(got, catalog.Name{Name: table.Name.Name}.String())
			}
			if strings.Join(got, " ") != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}
