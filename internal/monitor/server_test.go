package monitor

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// Hosts that are down before the right one in a DSN can take longer than a probe may.
func TestConnectingDoesNotUseUpTheTimeOfTheWork(t *testing.T) {
	address, err := dsn.Parse(pgtest.Publisher(t).NewDB(t).DSN("app") + "&connect_timeout=120")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{dsn: address}
	defer s.close()
	err = s.use(t.Context(), 2*time.Minute, func(ctx context.Context, _ *pgx.Conn) error {
		connected := s.renewAt.Add(-lifetime)
		if deadline, _ := ctx.Deadline(); deadline.Sub(connected) < firstTry {
			t.Errorf("the work has %s from the end of connecting, and not %s", deadline.Sub(connected), firstTry)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
