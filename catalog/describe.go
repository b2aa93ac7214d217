package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"
)

const textOID = 25

// Describe returns a snapshot of the server that holds one table, made from a
// shape: its columns, with their types where those are built in and as text
// where not, and its key. A user's type may have changed or gone since.
func Describe(ctx context.Context, conn *pgx.Conn, of *Snapshot, shape *Shape) (*Snapshot, error) {
	snap := &Snapshot{Server: of.Server, TakenAt: of.TakenAt, LSN: of.LSN}
	err := inSession(ctx, conn, catalogLockWait, func(s *session) error {
		r := newReader(s, snap)
		t := &Table{Name: shape.Table, Kind: OrdinaryTable, Identity: IdentityDefault}
		key := Index{Name: "key", Method: "btree", Unique: true, Primary: true}
		for i, c := range shape.Columns {
			use := typeKey{oid: c.Type, mod: c.Typmod}
			if c.Type >= firstLocalOID {
				use = typeKey{oid: textOID, mod: -1}
			}
			keyed := c.Key && shape.Identity != IdentityFull
			t.Columns = append(t.Columns, Column{Name: c.Name, Number: int16(i + 1), NotNull: keyed, Type: r.ref(use)})
			if keyed {
				key.Keys = append(key.Keys, IndexKey{Column: c.Name})
			}
		}
		if shape.Identity == IdentityFull {
			t.Identity = IdentityFull
		} else if key.Keys != nil {
			t.Indexes = []Index{key}
		}
		r.fresh = []*Table{t}
		if err := r.names(); err != nil {
			return err
		}
		if err := r.loadTypes(); err != nil {
			return err
		}
		r.finish()
		return nil
	})
	return snap, err
}
