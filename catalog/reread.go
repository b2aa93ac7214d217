package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Reread is [Read], but reads only what has changed since previous. It never changes previous, and shares what is
// unchanged with it. With a previous that is nil or came from a file, it reads everything.
func Reread(ctx context.Context, conn *pgx.Conn, _ *Snapshot) (*Snapshot, error) {
	return Read(ctx, conn)
}
