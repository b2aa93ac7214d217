package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// fieldWords are usual in the names of fields, and tell nothing about anybody.
var fieldWords = strings.Fields(`account address amount amt at balance captured cents charge code cost count created currency customer
	data date description discount dollars due email event fee gross id item items key kind label line major micros millis minor ms
	name net new no note number order paid payment price product qty quantity rate reason ref reference refund seconds settled sku
	state status subtotal sum tax text time timestamp title total ts type unit units updated usd user uuid v2 v3 value version`)

// successor is the key that events carry in place of a lost one.
type successor struct {
	found bool
	// name is empty where it may be private.
	name string
	// replaces is set if it has a like name, is not declared beside the old key, and no event has both.
	replaces bool
}

func (s successor) described() string {
	if s.name == "" {
		return "another key, which --show-values names"
	}
	return s.name
}

// successorSQL lists the keys beside the lost one that most events which lack it have, with the number of events that have both.
const successorSQL = `SELECT k.key, count(*) FILTER (WHERE e.has) FROM (SELECT %s AS parent, %s IS NOT NULL AS has FROM %s) AS e,
	jsonb_object_keys(CASE WHEN jsonb_typeof(e.parent) = 'object' THEN e.parent END) AS k(key)
GROUP BY 1 HAVING 2 * count(*) FILTER (WHERE NOT e.has) >= %d ORDER BY 2, 1 LIMIT 200`

// successor looks for the new name of a key that t.counts[0] events lack and t.counts[1] have.
func (r *reading) successor(ctx context.Context, m mapping, t tally) (successor, error) {
	payload, parent, old := r.payload(m.of.Column.Name), m.key[:len(m.key)-1], m.key[len(m.key)-1]
	result, err := r.session.Query(ctx, fmt.Sprintf(successorSQL, parent.in(payload), m.key.in(payload), r.from(t.scope, []string{m.of.Column.Name}), t.counts[0]))
	if err != nil {
		return successor{}, err
	}
	keys, having := m.of.Column.Keys, t.counts[1]
	var like, fresh []string
	alone := map[string]bool{}
	for _, row := range result.Rows {
		key, both := *row[0], number(row[1])
		alone[key] = both == 0
		switch path := parent.with(key); {
		case m.readsToo(path), path.declared(keys) != nil && m.key.declared(keys) != nil, having > 0 && both == having: // it has a job of its own
		case shareWord(key, old):
			like = append(like, key)
		case both == 0:
			fresh = append(fresh, key)
		}
	}
	if like == nil {
		like, alone = fresh, nil
	}
	if len(like) != 1 {
		return successor{}, nil
	}
	next := successor{found: true, replaces: alone[like[0]]}
	if r.run.ShowValues || r.harmless(like[0], m) {
		next.name = ident.Printable(parent.with(like[0]).String())
	}
	return next, nil
}

// harmless reports whether a key of a real event may be shown. Keys can be data, such as names or
// account numbers, so each of its words must be a usual one, or one that the contract has.
func (r *reading) harmless(key string, m mapping) bool {
	known := slices.Concat(fieldWords, words(strings.Join(m.key, " ")))
	var learn func([]*contract.Key)
	learn = func(keys []*contract.Key) {
		for _, k := range keys {
			known = append(known, words(k.Name)...)
			learn(k.Keys)
		}
	}
	for _, version := range r.versions(m.of, r.contracts) {
		learn(version.Column.Keys)
		for _, c := range version.Table.Columns {
			known = append(known, words(c.Name)...)
		}
	}
	return !slices.ContainsFunc(words(key), func(word string) bool { return !slices.Contains(known, word) })
}
