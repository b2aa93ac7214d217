package catalog

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// denialSet holds denials by subscription and table.
type denialSet map[[2]OID]*Denial

func (s denialSet) of(key [2]OID, role string) *Denial {
	if s[key] == nil {
		s[key] = &Denial{Role: role}
	}
	return s[key]
}

func (r *reader) denials() (denialSet, error) {
	if len(r.snap.Subscriptions) == 0 || r.onlySuperusersApply() {
		return nil, nil
	}
	denials := denialSet{}
	if err := r.tableDenials(denials); err != nil {
		return nil, err
	}
	var key [2]OID
	var role string
	var number int16
	var sequence OID
	return denials, r.each("sequence_rights", []any{&key[0], &key[1], &role, &number, &sequence}, func() {
		if t := r.tables[key[1]]; t != nil && t.numbered(number) != nil {
			d := denials.of(key, role)
			d.Sequences = append(d.Sequences, SequenceDenial{t.numbered(number).Name, r.relationName(sequence)})
		}
	})
}

// onlySuperusersApply reports whether superusers own every subscription and every table.
func (r *reader) onlySuperusersApply() bool {
	for _, t := range r.tables {
		if !r.superusers[t.Owner] {
			return false
		}
	}
	return !slices.ContainsFunc(r.snap.Subscriptions, func(s *Subscription) bool { return !s.Owner.Superuser })
}

func (r *reader) tableDenials(denials denialSet) error {
	if r.Major < 15 { // 14 checks no rights on tables
		return nil
	}
	var key [2]OID
	var table OID
	var role string
	var may [7]pgtype.Bool // NULL for a table that was dropped just now
	var bound bool
	lacks := func(i int) bool { return may[i].Valid && !may[i].Bool }
	return r.each("rights", []any{&key[0], &key[1], &table, &role, &may[0], &may[1], &may[2], &may[3], &may[4], &may[5], &may[6], &bound}, func() {
		writes := Operations{lacks(3), lacks(4), lacks(5), lacks(6)}
		switch denied := lacks(2) || writes.Any() || bound; {
		case table == key[1] && (denied || lacks(0) || lacks(1)):
			d := denials.of(key, role)
			d.Schema, d.SetRole, d.Select, d.Writes, d.RowSecurity = lacks(0), lacks(1), lacks(2), writes, bound
		case denied && r.tables[table] != nil:
			d := denials.of(key, role)
			d.Partitions = append(d.Partitions, PartitionDenial{r.tables[table].Name, lacks(2), writes, bound})
		}
	})
}
