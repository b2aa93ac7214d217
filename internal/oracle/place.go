package oracle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/rows"
	"github.com/schemalag/schemalag/internal/values"
)

// maxAlike bounds the rows that are read for one key. Only a table with no key has several.
const maxAlike = 1000

// place is a table in which rows are looked up on both sides.
type place struct {
	*Session
	diff.Mirror
	keyless bool
	// unanswered has the error of each side that is not to be asked again.
	unanswered map[diff.Side]error
}

// version is a row as one side has it. Its slices follow the place's columns.
type version struct {
	hashes  []int64
	digests []string
	xmin    uint32
	// applied is the publisher's time of commit if the subscription is known to have written it.
	applied *time.Time
}

func (s *Session) mirror(table catalog.Name) (diff.Mirror, bool) {
	if i := slices.IndexFunc(s.mirrors, func(m diff.Mirror) bool { return m.From.Name == table }); i >= 0 {
		return s.mirrors[i], true
	}
	return diff.Mirror{}, false
}

func (s *Session) newPlace(ctx context.Context, m diff.Mirror, keyless bool) (*place, error) {
	p := &place{s, m, keyless, map[diff.Side]error{}}
	err := catalog.Deparse(ctx, s.Publisher, slices.Values(m.Filters))
	if slices.ContainsFunc(m.Filters, func(e *catalog.Expr) bool { return e.SQL == "" }) {
		p.unanswered[diff.Publisher] = peek.ErrGaveUp
	}
	return p, err
}

func (p *place) table(side diff.Side) *catalog.Table {
	if side == diff.Publisher {
		return p.From
	}
	return p.To
}

// sent is the condition that the publisher's rows meet to be sent.
func (p *place) sent() string {
	if p.Filters == nil {
		return "true"
	}
	filters := make([]string, len(p.Filters))
	for i, filter := range p.Filters {
		filters[i] = filter.SQL
	}
	return "(" + strings.Join(filters, " OR ") + ")"
}

// textSQL is a column as its type writes it, which a cast to text is not always.
func textSQL(column string) string {
	return fmt.Sprintf("CASE WHEN num_nulls(%[1]s) = 0 THEN concat(%[1]s) END", ident.Quote(column))
}

func (p *place) digestSQL(column string) string {
	encoding := "UTF8"
	if p.Link.Subscriber.Server.Encoding == "SQL_ASCII" {
		encoding = "SQL_ASCII"
	}
	return fmt.Sprintf("coalesce(left(encode(sha256(convert_to(%s, '%s')), 'hex'), %d), '')", textSQL(column), encoding, 2*digestBytes)
}

// where finds a key. Values go as parameters, so that none stands in a server's list of queries.
func (p *place) where(side diff.Side, key map[string]backlog.Value) (sql string, args []any) {
	if sql = "true"; side == diff.Publisher {
		sql = p.sent()
	}
	for _, name := range slices.Sorted(maps.Keys(key)) {
		column, snap := ident.Quote(name), p.snapshot(side)
		if key[name].Text == nil {
			sql += fmt.Sprintf(" AND num_nulls(%s) = 1", column)
			continue
		}
		args = append(args, string(key[name].Text))
		base := values.Of(snap, p.table(side).Column(name).Type).Base()
		switch t := snap.Type(base.Name); {
		case p.keyless: // not every type has an equality
			sql += fmt.Sprintf(" AND %s = (SELECT concat($%d::text::%s))", textSQL(name), len(args), base.SQL)
		case t.Kind == catalog.BaseType: // an extension's operator is not on the search path
			sql += fmt.Sprintf(" AND %s OPERATOR(%s.=) $%d::text::%s", column, ident.Quote(t.Name.Schema), len(args), t.Name)
		default:
			sql += fmt.Sprintf(" AND %[1]s::%[3]s = $%[2]d::text::%[3]s", column, len(args), t.Name)
		}
	}
	return sql, args
}

// lookUp returns a side's rows with that key, in an order that depends on their
// values alone. known is false if the side would not say.
func (p *place) lookUp(ctx context.Context, side diff.Side, key map[string]backlog.Value) (found []version, known bool, err error) {
	if _, given := p.unanswered[side]; given {
		return nil, false, nil
	}
	hashes, own := rows.Hashes(p.Link, p.Mirror)
	digests, applied := []string{}, "NULL"
	if side == diff.Subscriber {
		hashes = own
		for _, name := range p.Columns {
			digests = append(digests, p.digestSQL(name))
		}
		if p.tracked {
			applied = fmt.Sprintf(`(SELECT c.timestamp FROM pg_xact_commit_timestamp_origin(t.xmin) c
				JOIN pg_replication_origin o ON o.roident = c.roident WHERE o.roname = 'pg_%d')`, p.Link.Reader.OID)
		}
	}
	where, args := p.where(side, key)
	sql := fmt.Sprintf("SELECT ARRAY[%s]::int8[], ARRAY[%s]::text[], t.xmin::text::int8, %s::timestamptz FROM %s t WHERE %s ORDER BY 1, 3 DESC LIMIT %d",
		strings.Join(hashes, ", "), strings.Join(digests, ", "), applied, peek.From(p.table(side)), where, maxAlike)
	var v version
	err = p.ask(ctx, side, sql, args, []any{&v.hashes, &v.digests, &v.xmin, &v.applied}, func() { found, v = append(found, v), version{} })
	if errors.Is(err, peek.ErrBadValue) && !p.keyless && p.fitsNot(ctx, side, key) {
		return nil, true, nil
	}
	if peek.Unanswered(err) {
		p.unanswered[side] = err
		return nil, false, nil
	}
	return found, err == nil, err
}

// fitsNot reports whether a key is one that the side's table cannot hold.
func (p *place) fitsNot(ctx context.Context, side diff.Side, key map[string]backlog.Value) bool {
	where, args := p.where(side, key)
	return errors.Is(p.ask(ctx, side, "SELECT FROM "+peek.From(p.table(side))+" WHERE "+where, args, nil, func() {}), peek.ErrBadValue)
}
