package meaning

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/audit"
	"github.com/schemalag/schemalag/internal/ident"
)

// fewRows is how many differing rows are shown with their values.
const fewRows = 5

// Shadowed is the latest comparison of two versions' readers of one column. It holds no value of a row.
type Shadowed struct {
	Contract string `json:"contract"`
	// Title is that of the new version. It is not stored.
	Title  string      `json:"-"`
	Old    string      `json:"old_version"`
	New    string      `json:"new_version"`
	Object diff.Object `json:"object"`
	// Readers is a digest of the two readers as the contract has them. A change to either ends a quiet time.
	Readers   string    `json:"readers"`
	Rows      int       `json:"rows"`
	Differing int       `json:"differing"`
	At        time.Time `json:"at"`
	// QuietSince is the first of an unbroken series of comparisons that had rows and no difference, or zero.
	QuietSince time.Time `json:"quiet_since,omitzero"`
}

// among returns the record of the same comparison.
func (s Shadowed) among(records []Shadowed) (Shadowed, bool) {
	for _, r := range records {
		if r.Contract == s.Contract && r.Old == s.Old && r.New == s.New && r.Object == s.Object && r.Readers == s.Readers {
			return r, true
		}
	}
	return Shadowed{}, false
}

// readerPair is a column that has a reader in two versions.
type readerPair struct{ old, new contract.Subject }

func (p *player) readerPairs(older, newer *contract.Contract) (pairs []readerPair) {
	for _, of := range subjects(older) {
		if other := p.counterpart(of, newer); other.Column != nil && hasReader(of.Column) && hasReader(other.Column) {
			pairs = append(pairs, readerPair{of, other})
		}
	}
	return pairs
}

func (p *player) record(pair readerPair) Shadowed {
	before, _ := p.readerQuery(pair.old.Column)
	after, _ := p.readerQuery(pair.new.Column)
	sum := sha256.Sum256([]byte(asJSON([]string{before.SQL, after.SQL})))
	return Shadowed{
		Contract: pair.old.Contract.ID, Title: pair.new.Contract.Title(),
		Old: pair.old.Contract.Version, New: pair.new.Contract.Version,
		Object: p.Promise(pair.old).Object, Readers: hex.EncodeToString(sum[:6]),
	}
}

// Shadow compares the readers of consecutive versions that are not retired, and returns a record for
// each comparison. One that could not be made keeps its earlier record, unless a reader failed.
func Shadow(ctx context.Context, run *contract.Run, contracts []*contract.Contract, earlier []Shadowed, now time.Time) ([]Shadowed, contract.Result) {
	p := newPlayer(run)
	var records []Shadowed
	var result contract.Result
	for _, pair := range p.consecutive(contracts) {
		record := p.record(pair)
		last, compared := record.among(earlier)
		count, failed := p.compare(ctx, pair)
		if failed != nil {
			if failed.kind == elsewhere {
				failed.probe = "Pass --subscriber."
			}
			if result.Findings = append(result.Findings, p.unchecked(pair.old, failed)); compared && failed.kind != broken {
				records = append(records, last)
			}
			continue
		}
		record.Rows, record.Differing, record.At = count.rows, count.differing, now
		switch {
		case count.rows == 0:
			result.Findings = append(result.Findings, p.Unchecked(pair.old, contract.Place{},
				fmt.Sprintf("The table has no recent row for the readers of %s and %s to decide about.", record.Old, record.New), "Compare them again when it has rows."))
		case count.differing > 0:
			result.Findings = append(result.Findings, p.breach(pair.old, contract.Place{}, diff.Finding{
				Rule: "contract-shadow-differs", Status: diff.Reproduced, When: diff.SomeValues, Example: count.shown, Rerun: "schemalag contract shadow",
				Message: fmt.Sprintf("The readers of %s and %s decide differently about %s of %s.",
					record.Old, record.New, humanize.Comma(int64(count.differing)), english.Plural(count.rows, "recent row", "")),
			}, diff.Subscriber, "Mend the reader that is wrong, or acknowledge the difference if it is meant. --show-values shows some of the rows."))
		default:
			record.QuietSince = cmp.Or(last.QuietSince, now)
			result.Held++
		}
		if records = append(records, record); count.sample.By == nil {
			result.Notes = append(result.Notes, fmt.Sprintf("%s has no primary key, so the rows compared need not be recent. Set recentBy.", record.Object.Table()))
		}
	}
	return records, withoutRepeats(result)
}

// consecutive pairs each version with the next, and one in use also with the next in use, which is what retires it.
func (p *player) consecutive(contracts []*contract.Contract) (pairs []readerPair) {
	for _, family := range families(contract.Checked(contracts)) {
		for i, c := range family[:len(family)-1] {
			pairs = append(pairs, p.readerPairs(c, family[i+1])...)
			if next := successor(family[i+1:]); inUse(c) && next != nil && next != family[i+1] {
				pairs = append(pairs, p.readerPairs(c, next)...)
			}
		}
	}
	return pairs
}

type tally struct {
	sample          audit.Sample
	rows, differing int
	// shown has some differing rows, if values were asked for.
	shown string
}

// Decisions are compared as jsonb, which takes any two types, and in which 100 is 100.00.
const (
	decisionsSQL = `pg_catalog.jsonb_agg(DISTINCT pg_catalog.to_jsonb(decision)) FILTER (WHERE pg_catalog.to_jsonb(decision) IS NOT NULL)`
	shadowSQL    = `WITH schemalag_recent AS MATERIALIZED (%s),
		schemalag_differing AS MATERIALIZED (
			SELECT * FROM (SELECT %s AS key, (%s) AS older, (%s) AS newer FROM schemalag_recent OFFSET 0) AS decided WHERE older IS DISTINCT FROM newer)
		SELECT (SELECT pg_catalog.count(*) FROM schemalag_recent), (SELECT pg_catalog.count(*) FROM schemalag_differing),
			(SELECT pg_catalog.string_agg(key || ': old ' || %s || ', new ' || %s, '; ')
			 FROM (SELECT * FROM schemalag_differing LIMIT %d) AS few)`
)

// compare gives each recent row to both readers, as it would an example's, in one statement.
func (p *player) compare(ctx context.Context, pair readerPair) (tally, *setback) {
	if p.reading == "" {
		return tally{}, noDatabase
	}
	name, by := p.Find(pair.old.Table.Name), cmp.Or(pair.new.Table.RecentBy, pair.old.Table.RecentBy)
	l, failed := p.layout(ctx, p.reading, name)
	table := p.Snapshot(p.reading).Table(name)
	switch {
	case failed != nil:
		return tally{}, failed
	case table == nil:
		return tally{}, &setback{message: fmt.Sprintf("the %s has no %s to compare readers on", p.reading, name), probe: "Run schemalag contract check."}
	}
	older, failed := p.reader(ctx, pair.old, l)
	if failed != nil {
		return tally{}, failed
	}
	newer, failed := p.reader(ctx, pair.new, l)
	if failed != nil {
		return tally{}, failed
	}
	key, shown := []string(nil), 0
	if p.ShowValues {
		key, shown = audit.Recent(table, "", 0).By, fewRows
	}
	read, rowSQL := recentRow(l, func(column string) bool {
		return older.needs(column) || newer.needs(column) || slices.Contains(key, column)
	})
	count := tally{sample: audit.Recent(table, by, p.Rows, read...)}
	sql := fmt.Sprintf(shadowSQL, count.sample.SQL, keySQL(key), older.over(rowSQL, decisionsSQL), newer.over(rowSQL, decisionsSQL),
		decisionText("older"), decisionText("newer"), shown)
	result, err := p.query(ctx, p.reading, sql)
	if err != nil {
		both := part{fmt.Sprintf("the comparison of the readers of %s and %s", pair.old.Contract.Version, pair.new.Contract.Version), newer.at, diff.Subscriber, true}
		return tally{}, p.setback(both, err)
	}
	count.rows, _ = strconv.Atoi(*result.Rows[0][0])
	count.differing, _ = strconv.Atoi(*result.Rows[0][1])
	count.shown = *cmp.Or(result.Rows[0][2], new(""))
	return count, nil
}

// recentRow returns the columns to read, so that the role needs no right to
// the others, and a SELECT of the current recent row, in which those are NULL.
func recentRow(l layout, needs func(column string) bool) (read []string, sql string) {
	var columns []string
	for _, f := range l {
		if needs(f.name) {
			read, columns = append(read, f.name), append(columns, "schemalag_recent."+ident.Quote(f.name))
		} else {
			columns = append(columns, f.as(f.null()))
		}
	}
	return read, "SELECT " + strings.Join(columns, ", ")
}

// keySQL returns an expression that names a recent row.
func keySQL(key []string) string {
	if len(key) == 0 {
		return "'a row'"
	}
	return fmt.Sprintf("%s || ROW(%s)::pg_catalog.text", ident.Literal("("+ident.List(key)+")="), ident.List(key))
}

// decisionText returns an expression that spells a reader's decisions about one row.
func decisionText(column string) string {
	return fmt.Sprintf("COALESCE(pg_catalog.left(CASE WHEN %[1]s -> 1 IS NULL THEN %[1]s -> 0 ELSE %[1]s END::pg_catalog.text, %d), 'NULL')", column, longestValue)
}
