package rows

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
)

// suspect is an id whose rows may differ.
type suspect struct {
	id string
	// key has the key's values, where rows can be looked up by them.
	key []string
	// group and turn order the suspects so that those which may pair up are neighbours.
	group, turn int64
	// hash is that of its key, or of the row where there is none.
	hash int64
	// stale has the columns that stayed different while the stream wrote the row, in so many looks.
	stale []int
	looks int
}

// place names one version of one row: its table, ctid and xmin.
type place string

const placeOf = "concat(tableoid, ctid, xmin)"

// tids writes the places' ctids as an array.
func tids(places []place) string {
	quoted := make([]string, len(places))
	for i, p := range places {
		quoted[i] = `"` + string(p[strings.IndexByte(string(p), '('):strings.IndexByte(string(p), ')')+1]) + `"`
	}
	return "{" + strings.Join(quoted, ",") + "}"
}

// row is what is known of a row without its values.
type row struct {
	place place
	// columns has a hash for each, which is 0 for NULL, and size is that of the values as text.
	columns []int64
	size    int64
}

// holding is what one side has under an id. Of many twins, only some are listed.
type holding struct {
	state
	// stamp changes whenever one of the rows is written, comes or goes.
	stamp  int64
	listed []row
}

// suspects lists a chunk on both sides, and returns the ids that differ, be it for a moment.
func (m *mender) suspects(ctx context.Context, c chunk) ([]*suspect, error) {
	type tally struct {
		suspect
		states both[state]
	}
	tallies := map[string]*tally{}
	for side, conn := range m.conns {
		var s suspect
		var hash int64
		from, args := m.within(side, c)
		sql := fmt.Sprintf("SELECT %s, %s, %s, %s%s", m.id[side], m.keyTexts(), m.group[side], m.hash[side], from)
		err := peek.Query(ctx, conn, m.timeout(), sql, args, []any{&s.id, &s.key, &s.group, &hash}, func() {
			if s.hash = s.group; m.Key == nil {
				s.hash = hash
			}
			// Only pairing can put many ids into one bucket. What it leaves out is mended afterwards.
			if tallies[s.id] == nil && (!m.pairing || len(tallies) < (1+side)*chunkRows) {
				tallies[s.id] = &tally{suspect: s}
			}
			if t := tallies[s.id]; t != nil {
				t.states[side] = state{t.states[side].rows + 1, t.states[side].hash + hash}
			}
		})
		if err != nil {
			return nil, onSide(side, err)
		}
	}
	var suspects []*suspect
	var turns both[map[int64]int64]
	for _, t := range tallies {
		if !m.drifted(t.states[publisher], t.states[subscriber]) {
			continue
		}
		if suspects = append(suspects, &t.suspect); !m.pairing {
			t.group = 0
			continue
		}
		side := publisher
		if t.states[subscriber].rows > t.states[publisher].rows {
			side = subscriber
		}
		if turns[side] == nil {
			turns[side] = map[int64]int64{}
		}
		turns[side][t.group]++
		t.turn = turns[side][t.group]
	}
	// By length first, numbers come in their order, and so mostly in that of the pages.
	slices.SortFunc(suspects, func(a, b *suspect) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.turn, b.turn), cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
	})
	return suspects, nil
}

func onSide(side int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("on the %s: %w", both[string]{"publisher", "subscriber"}[side], err)
}

// find returns FROM and WHERE for the rows of some suspects. It looks past the row
// filter on the subscriber, where a stale value may hide a row that holds the key.
func (m *mender) find(side int, c chunk, suspects []*suspect) (string, []any) {
	from := m.sources[side]
	if side == subscriber && m.Key != nil {
		from = " FROM " + peek.From(m.To) + " WHERE true"
	}
	bounds, args := m.bounds(c)
	if m.keyTypes == nil {
		// This takes a scan, in which the hash spares most rows the writing of their id.
		ids, hashes, hash := make([]string, len(suspects)), make([]int64, len(suspects)), m.group[side]
		for i, s := range suspects {
			ids[i], hashes[i] = s.id, s.hash
		}
		if m.Key == nil {
			hash = m.hash[side]
		}
		return fmt.Sprintf("%s%s AND %s = ANY ($%d::int8[])%s", from, bounds, hash, len(args)+1, m.among(side, len(args)+2)), append(args, hashes, ids)
	}
	arrays := make([]string, len(m.Key))
	for k, keyType := range m.keyTypes {
		values := make([]string, len(suspects))
		for i, s := range suspects {
			values[i] = s.key[k]
		}
		args = append(args, values)
		arrays[k] = fmt.Sprintf("unnest($%d::text[])::%s", len(args), keyType)
	}
	return fmt.Sprintf("%s%s AND (%s) IN (SELECT %s)", from, bounds, ident.List(m.Key), strings.Join(arrays, ", ")), args
}

// look reads what one side holds under the suspects' ids.
func (m *mender) look(ctx context.Context, side int, c chunk, suspects []*suspect) (map[string]holding, error) {
	names := m.Columns
	if side == subscriber {
		names = columnNames(m.To, func(*catalog.Column) bool { return true })
	}
	from, args := m.find(side, c, suspects)
	sql := fmt.Sprintf("SELECT %s, %s, %s, %s, octet_length(ROW(%s)::text)%s", m.id[side], m.hash[side], placeOf, m.columnHashes(side), ident.List(names), from)
	holdings, most := make(map[string]holding, len(suspects)), max(2, m.roundSize()/len(suspects))
	var id string
	var hash int64
	var r row
	return holdings, onSide(side, peek.Query(ctx, m.conns[side], m.timeout(), sql, args, []any{&id, &hash, &r.place, &r.columns, &r.size}, func() {
		h := holdings[id]
		if h.rows, h.hash, h.stamp = h.rows+1, h.hash+hash, h.stamp+int64(crc32.ChecksumIEEE([]byte(r.place))); len(h.listed) < most {
			h.listed = append(h.listed, r)
		}
		holdings[id] = h
	}))
}

func columnNames(t *catalog.Table, wanted func(*catalog.Column) bool) []string {
	var names []string
	for i := range t.Columns {
		if wanted(&t.Columns[i]) {
			names = append(names, t.Columns[i].Name)
		}
	}
	return names
}

// spellings is an array of the publisher's values, with NULL for those that are not wanted.
func (m *mender) spellings(wanted func(column int) bool) string {
	texts := make([]string, len(m.Columns))
	for i, name := range m.Columns {
		if texts[i] = "NULL"; wanted(i) {
			texts[i] = m.canon.spelled(ident.Quote(name), both[*catalog.TypeRef]{m.From.Column(name).Type, m.To.Column(name).Type})
		}
	}
	return "ARRAY[" + strings.Join(texts, ", ") + "]::text[]"
}

// fetch reads the wanted values of those of the edits' sources that are still the current versions.
func (m *mender) fetch(ctx context.Context, edits []edit, wanted func(column int) bool) (map[place][]*string, error) {
	var places []place
	for _, e := range edits {
		if e.from != nil {
			places = append(places, e.from.place)
		}
	}
	current := make(map[place][]*string, len(places))
	if places == nil {
		return current, nil
	}
	var p place
	var values []*string
	sql := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s", placeOf, m.spellings(wanted), peek.From(m.From), atPlaces)
	return current, onSide(publisher, peek.Query(ctx, m.conns[publisher], idleLimit/2, sql, []any{tids(places), places}, []any{&p, &values}, func() { current[p] = values }))
}

// atPlaces takes the ctids, and the places.
const atPlaces = "ctid = ANY ($1::tid[]) AND " + placeOf + " IN (SELECT unnest($2::text[]))"
