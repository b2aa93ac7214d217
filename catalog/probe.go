package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Mark stands for the state of a database's catalog. It is far cheaper to take
// than a snapshot. The zero Mark differs from every real one.
type Mark struct {
	activity, slots, digest string
}

// Differs reports whether a snapshot taken now might differ from one taken at
// the earlier mark. Temporary tables, TRUNCATE and VACUUM do not count.
func (m Mark) Differs(earlier Mark) bool {
	return m.digest != earlier.digest || m.slots != earlier.slots
}

// Probe returns the database's mark. If nothing has been written since the last
// one, it reads no catalog at all.
func Probe(ctx context.Context, conn *pgx.Conn, last Mark) (Mark, error) {
	row, err := glance(ctx, conn, "activity")
	if err != nil {
		return Mark{}, err
	}
	mark := Mark{activity: string(row[0]), slots: string(row[1]), digest: last.digest}
	if mark.activity == last.activity {
		return mark, nil
	}
	if row, err = glance(ctx, conn, "digest"); err != nil {
		return Mark{}, err
	}
	mark.digest = string(row[0])
	return mark, nil
}

// WithSlots returns a copy of the snapshot with the database's slots as they are
// now. The copy shares everything else.
func (s *Snapshot) WithSlots(ctx context.Context, conn *pgx.Conn) (*Snapshot, error) {
	fresh := *s
	fresh.Slots = nil
	err := inSession(ctx, conn, catalogLockWait, func(session *session) error {
		return (&reader{session: session, snap: &fresh}).slots()
	})
	return &fresh, err
}

// TypeSQL returns how DDL spells the type with that OID and typmod, or "" if
// there is none.
func TypeSQL(ctx context.Context, conn *pgx.Conn, oid OID, mod int32) (string, error) {
	var sql string
	err := inSession(ctx, conn, catalogLockWait, func(s *session) error {
		return s.each("type_names", []any{nil, nil, &sql}, func() {}, []OID{oid}, []int32{mod})
	})
	if sql == "???" {
		sql = ""
	}
	return sql, err
}
