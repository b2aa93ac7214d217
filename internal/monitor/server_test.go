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
	if err := s.use(t.Context(), time.Nanosecond, func(context.Context, *pgx.Conn) error { return nil }); err != nil {
		t.Error(err)
	}
}
