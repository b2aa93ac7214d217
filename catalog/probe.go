package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Mark stands for the state of a database's catalog. It is far cheaper to take
// than a snapshot. The zero Mark differs from every real one.
type Mark struct {
	activity, slots, digest string
	// counted is empty where the server does not count writes to its catalogs.
	counted string
	took    time.Duration
}

// Differs reports whether a snapshot taken now might differ from one taken at
// the earlier mark. Temporary tables, TRUNCATE and VACUUM do not count.
func (m Mark) Differs(earlier Mark) bool {
	return m.digest != earlier.digest || m.slots != earlier.slots
}

// Took returns how long the server hashed its catalogs for the mark, by which a caller
// can space its probes. It is zero if there was no need. What [Follow] went on to read does not count.
func (m Mark) Took() time.Duration { return m.took }

// Sign is what [Glance] can tell.
type Sign int

const (
	// Still is certain: the mark stands.
	Still Sign = iota
	// Written says that there were writes, and nothing points to DDL. That is no proof: a session
	// may report its counts late, and does not at all with track_counts off.
	Written
	// Stirred says that the catalog may well have changed. Any write counts as
	// such on PostgreSQL 14, on a standby and without track_counts.
	Stirred
)

// Glance says whether a probe is worth its time. It reads no catalog.
func Glance(ctx context.Context, conn *pgx.Conn, last Mark) (Sign, error) {
	mark, err := activity(ctx, conn)
	switch {
	case err != nil || mark.slots != last.slots:
		return Stirred, err
	case mark.activity == last.activity:
		return Still, nil
	case mark.counted == last.counted && mark.counted != "":
		return Written, nil
	}
	return Stirred, nil
}

// activity returns a mark that lacks its digest.
func activity(ctx context.Context, conn *pgx.Conn) (Mark, error) {
	row, err := oneTrip(ctx, conn, "activity")
	if err != nil {
		return Mark{}, err
	}
	return Mark{activity: string(row[0]), slots: string(row[1]), counted: string(row[2])}, nil
}

// Probe returns the database's mark. If nothing has been written since the last
// one, it reads no catalog at all.
func Probe(ctx context.Context, conn *pgx.Conn, last Mark) (Mark, error) {
	mark, _, err := Follow(ctx, conn, last, nil)
	return mark, err
}

// Follow is [Probe], and if the catalog has changed since last, also [Reread] in
// the same transaction, which saves that a search of the catalogs. It returns no
// snapshot where it would have to read all tables, or where reading fails: the
// mark stands, and Reread will do it or say why not.
func Follow(ctx context.Context, conn *pgx.Conn, last Mark, previous *Snapshot) (Mark, *Snapshot, error) {
	mark, err := activity(ctx, conn)
	if err != nil {
		return Mark{}, nil, err
	}
	if mark.digest = last.digest; mark.activity == last.activity {
		return mark, nil, nil
	}
	var probed, updated bool
	snap, err := read(ctx, conn, func(r *reader) (err error) {
		began := time.Now()
		mark.digest, err = r.digest()
		mark.took = time.Since(began)
		if probed = err == nil; probed && previous != nil && mark.digest != last.digest {
			updated, err = r.update(previous)
		}
		return err
	})
	switch {
	case !probed:
		return Mark{}, nil, err
	case !updated:
		snap = nil
	}
	return mark, snap, nil
}

// bulk has something for each of the catalogs that hold most of a database's rows.
type bulk[T comparable] struct{ Attributes, Defaults, Constraints, Indexes T }

func same(a, b bulk[string]) bulk[bool] {
	return bulk[bool]{a.Attributes == b.Attributes, a.Defaults == b.Defaults, a.Constraints == b.Constraints, a.Indexes == b.Indexes}
}

// digest returns a text that changes with the catalog. It must be the session's first query.
func (r *reader) digest() (string, error) {
	row, err := r.texts("digest")
	if err != nil {
		return "", err
	}
	r.sums = bulk[string]{string(row[1]), string(row[2]), string(row[3]), string(row[4])}
	return string(row[5]), r.snap.LSN.UnmarshalText(row[0])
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
