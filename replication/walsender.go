package replication

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

//go:embed sql/settings.sql
var settingsSQL string

var (
	connectReasons = reasons{
		codeInsufficientPrivilege: ErrNotAllowed,
		codeInvalidAuthorization:  ErrNotAllowed,
		codeProtocolViolation:     ErrNotAllowed,
		codeFeatureNotSupported:   ErrNotAllowed,
		codeSyntaxError:           ErrNotAllowed, // a pooler dropped the start-up parameter
		codeTooManyConnections:    ErrNoRoom,
	}
	slotReasons = reasons{
		codeInsufficientPrivilege: ErrNotAllowed,
		codeFeatureNotSupported:   ErrNotAllowed, // a standby before 16
		codeConfigurationLimit:    ErrNoRoom,
		codeLockNotAvailable:      ErrBusy,
	}
	streamReasons = reasons{
		codeLockNotAvailable: ErrBusy,
		codeUndefinedObject:  ErrNoPublication,
	}
)

// walsender is a replication connection with one temporary slot, which the
// server drops when the connection ends or meets an error. No statement here
// drops a slot, and only the connection's own is ever advanced.
type walsender struct {
	*conn
	slot string
}

// openWalsender connects. slot, a plain identifier, is the name for the slot still to be made.
func openWalsender(ctx context.Context, config Config, application, slot string) (*walsender, error) {
	limits := config.Limits
	c, err := connect(ctx, config.Conn, application, true, limits.Timeout)
	if err != nil {
		return nil, connectReasons.explain("open a replication connection", err)
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Timeout)
	defer cancel()
	// Settings must not reach a pooled connection, so first make sure of what this is.
	if _, err = pglogrepl.IdentifySystem(ctx, c.PgConn); err == nil {
		_, err = c.query(ctx, fmt.Sprintf(settingsSQL, limits.Timeout.Milliseconds(), limits.LockTimeout.Milliseconds()))
	}
	if err != nil {
		c.close()
		return nil, connectReasons.explain("set up a replication connection", err)
	}
	return &walsender{conn: c, slot: slot}, nil
}

// create makes the slot at the end of the log, and returns that position.
func (w *walsender) create(ctx context.Context, patience time.Duration) (catalog.LSN, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	created, err := pglogrepl.CreateReplicationSlot(ctx, w.PgConn, w.slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{
		Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "NOEXPORT_SNAPSHOT",
	})
	if errors.Is(err, context.DeadlineExceeded) {
		// lock_timeout counts for each transaction anew, and not at all on a standby.
		return 0, fmt.Errorf("%w: create a slot: %w", ErrBusy, err)
	} else if err != nil {
		return 0, slotReasons.explain("create a slot", err)
	}
	var from catalog.LSN
	err = from.UnmarshalText([]byte(created.ConsistentPoint))
	return from, err
}

// copy makes the slot a copy of source, which stays as it is.
func (w *walsender) copy(ctx context.Context, source string) error {
	const temporary = true
	_, err := w.query(ctx, fmt.Sprintf("SELECT pg_catalog.pg_copy_logical_replication_slot(%s, %s, %t)",
		ident.Literal(source), ident.Literal(w.slot), temporary))
	if err != nil {
		return slotReasons.explain("copy the slot", err)
	}
	return nil
}

// advance lets the slot release what only commits before position need.
func (w *walsender) advance(ctx context.Context, position catalog.LSN) error {
	// The first pass confirms position, but moves restart_lsn one step at most.
	// Without a second, the stream would decode all the rest again, and spill it.
	pass := fmt.Sprintf("SELECT pg_catalog.pg_replication_slot_advance(%s, '%s');", ident.Literal(w.slot), position)
	if _, err := w.query(ctx, pass+pass); err != nil {
		return slotReasons.explain("advance the slot", err)
	}
	return nil
}

// start begins the stream. Large transactions come while in progress, so that
// the walsender need not spill them to disk.
func (w *walsender) start(ctx context.Context, from catalog.LSN, publications []string, localOnly bool) error {
	arguments := []string{"proto_version '2'", "streaming 'on'", "publication_names " + publicationNames(publications)}
	if localOnly {
		arguments = append(arguments, "origin 'none'")
	}
	err := pglogrepl.StartReplication(ctx, w.PgConn, w.slot, pglogrepl.LSN(from), pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: arguments,
	})
	if err != nil {
		return slotReasons.explain("start streaming", err)
	}
	return nil
}

// publicationNames writes a list of quoted names as a string of the replication
// grammar, in which a backslash is never special and E'…' does not exist.
func publicationNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(strings.Join(quoted, ","), "'", "''") + "'"
}
