package monitor

import (
	"context"
	"log/slog"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

// Service runs beside the daemon's loops until ctx ends. An error stops the daemon.
type Service func(ctx context.Context, d Daemon) error

// Daemon is what a [Service] may use of a running daemon.
type Daemon struct {
	// Config returns the settings as they were last loaded.
	Config func() *config.Config
	Store  *store.Store
	Board  *status.Board
	Outbox *outbox.Outbox
	Log    *slog.Logger
}
